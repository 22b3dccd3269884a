"""A search: from words, a picture or an event to the events that look most like it."""

import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from dpa.archive.period import Period
from dpa.ask.crops import CROPS
from dpa.detectors import search_models
from dpa.engine.workers import available_cores
from dpa.errors import UsageError
from dpa.results import layout, parquet
from dpa.results.dismissals import EVENT_ID, events_by_id
from dpa.results.folder import ResultsFolder, in_threads
from dpa.results.manifest import Batch
from dpa.results.query import connect
from dpa.results.schema import STORED
from dpa.results.selection import dates_of, hold_videos, named, select
from dpa.results.text import counted, duration
from dpa.results.watched import Watched
from dpa.search.ranking import best_events, scoring
from dpa.settings import Settings
from dpa.storage.store import absolute
from dpa.storage.stores import store_for

_MODEL = """
SELECT any_value(search_model), search_model_id FROM shown_attempts WHERE crop_rows > 0 AND {named}
GROUP BY search_model_id ORDER BY sum(crop_rows) DESC, 2 LIMIT 1
"""
_BATCHES = "SELECT DISTINCT batch_id, dt FROM shown_attempts WHERE search_model_id = ? AND {named}"
_SEARCHED = """
CREATE TEMP TABLE searched AS SELECT uri, find, batch_id, video_id
FROM shown_attempts SEMI JOIN selected_videos USING (uri, find) WHERE search_model_id = ?
"""

_LACKING = """
CREATE TEMP TABLE lacking AS
SELECT uri, find FROM shown_attempts SEMI JOIN selected_videos USING (uri, find) LEFT JOIN (
  SELECT batch_id, uri, find, count(*) AS cropped FROM scores GROUP BY ALL
) USING (batch_id, uri, find)
WHERE event_rows > if(search_model_id = ?, coalesce(cropped, 0), 0)
"""
_UNSEARCHABLE = """
SELECT sum(events), sum(seconds) FROM (
  SELECT uri, count(*) AS events FROM selected_events SEMI JOIN lacking USING (uri, find)
  ANTI JOIN (FROM scores SEMI JOIN searched USING (batch_id, uri, find)) USING (uri, find, start_s)
  GROUP BY uri
) JOIN (SELECT uri, max(duration_s) AS seconds FROM selected_videos GROUP BY uri) USING (uri)
"""
_FOOTAGE = "SELECT sum(s) FROM (SELECT max(duration_s) AS s FROM selected_videos GROUP BY uri)"

_CROPS_OF = """
SELECT embedding, scale, search_model_id
FROM stored_crops JOIN shown_attempts USING (dt, batch_id, uri, find)
WHERE uri = $uri AND find = $find AND start_s = $start_s
"""


class Hits(NamedTuple):
    events: pa.Table  # best first, with a `score`
    pictures: list[bytes | None]  # each one's best crop, if those were asked for
    coverage: str
    watched: Watched


def search(
    out: str | os.PathLike[str],
    settings: Settings,
    period: Period,
    find: Sequence[str] = (),
    *,
    text: str | None = None,
    like: str | None = None,
    top: int = 20,
    with_pictures: bool = False,
) -> Hits:
    """`like` is a picture's path or an event's id, which is itself left out."""
    if bool(text and text.strip()) == bool(like):
        raise UsageError('give either a text, like "a white van", or --like PICTURE_OR_EVENT_ID')
    folder = ResultsFolder(out, settings.s3)
    like_id = like.lower() if like and EVENT_ID.fullmatch(like) else ""
    picture = _read_picture(like, settings) if like and not like_id else None
    with connect(out, settings.s3, partial(dates_of, period)) as connection:
        hold_videos(connection)
        chosen = named(period, find)
        if not (models := connection.sql(_MODEL.format(named=chosen)).fetchall()):
            return _nothing(connection, select(connection, period, find))
        name, model_id = models[0]
        if like_id:
            model_id, sought = _look_of(folder, settings, like_id)
        else:
            sought = _embedded(settings.search_model or name, model_id, text or "", picture)
        listed = connection.execute(_BATCHES.format(named=chosen), [model_id]).fetchall()
        with scoring(folder, batches := [Batch(*row) for row in listed], sought) as scored:
            watched = select(connection, period, find)
            connection.execute(_SEARCHED, [model_id])
            rows = best_events(connection, scored, top, like_id)
        coverage = _coverage(connection, model_id)
    pictures = _pictures(folder, batches, rows) if with_pictures else []
    return Hits(rows.drop_columns(["crop", "video_id"]), pictures, coverage, watched)


def _nothing(connection: duckdb.DuckDBPyConnection, watched: Watched) -> Hits:
    rows = connection.sql("SELECT *, NULL::DOUBLE AS score FROM selected_events")
    if count := len(rows):
        raise UsageError(
            f"none of the chosen footage is searchable ({counted(count, 'event')}): "
            "repeat its scan with --searchable"
        )
    return Hits(rows.to_arrow_table(), [], "The chosen footage has no events to search.", watched)


def _coverage(connection: duckdb.DuckDBPyConnection, model_id: str) -> str:
    footage, events = duration(connection.sql(_FOOTAGE).fetchall()[0][0]), 0
    connection.execute(_LACKING, [model_id])
    if len(connection.table("lacking")):
        [(events, seconds)] = connection.sql(_UNSEARCHABLE).fetchall()
    if not events:
        return f"Searched {footage} of footage, all of it searchable."
    return (
        f"Not searchable: {counted(events, 'event')} in {duration(seconds)} of the {footage} "
        "chosen; repeat their scan with --searchable."
    )


def _read_picture(name: str, settings: Settings) -> np.ndarray:
    import cv2

    if (data := store_for(uri := absolute(name), settings.s3).read(uri)) is None:
        raise UsageError(f"--like {name}: expected a picture's file, or an event's id")
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
    if picture is None:
        raise UsageError(f"--like {name}: it is not a picture such as a JPEG or PNG")
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _embedded(name: str, model_id: str, text: str, picture: np.ndarray | None) -> np.ndarray:
    model = search_models.prepare(name, "this search")
    if model.fingerprint != model_id:
        raise UsageError(
            f"{name} is not the model that made these crops: set search_model to that one, "
            "or scan again with --searchable"
        )
    embedder = search_models.load(model.folder, available_cores())
    return embedder.of_text(text) if picture is None else embedder.of_pictures([picture])[0]


def _look_of(folder: ResultsFolder, settings: Settings, event_id: str) -> tuple[str, np.ndarray]:
    """Its model, and the mean of its crops. This needs no model to run."""
    event = events_by_id(folder, settings.s3, [event_id])[0]
    with connect(folder.uri, settings.s3, lambda _: [event["dt"]]) as connection:
        key = {name: event[name] for name in ("uri", "find", "start_s")}
        crops = connection.execute(_CROPS_OF, key).fetchall()
    if not crops:
        raise UsageError(f"event {event_id} has no crops: repeat its scan with --searchable")
    total = sum(np.frombuffer(steps, np.int8) * np.float32(scale) for steps, scale, _ in crops)
    return crops[0][2], total / np.linalg.norm(total)


def _pictures(folder: ResultsFolder, batches: list[Batch], rows: pa.Table) -> list[bytes | None]:
    """They lie beside the index, which may have been deleted."""
    places = pa.schema([STORED["crops"].field(name) for name in ("file", "place")])
    listed = cache(lambda number: folder.read("crops", batches[number], places))
    crops = [listed(n >> 32).slice(n % 2**32, 1).to_pylist()[0] for n in rows["crop"].to_pylist()]

    def picture(pair: tuple[str, dict]) -> bytes | None:
        uri = folder.path(layout.index_folder(pair[0]) + Path(pair[1]["file"]).name)
        data = folder.store.read(uri)
        return data and parquet.decode(data, CROPS, uri)["picture"][pair[1]["place"]].as_py()

    return in_threads(picture, zip(rows["video_id"].to_pylist(), crops, strict=True))
