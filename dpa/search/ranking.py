"""Scoring every stored crop against what is sought, and ranking the events by their best."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dpa.results import layout, parquet
from dpa.results.folder import ResultsFolder
from dpa.results.manifest import Batch
from dpa.results.schema import STORED
from dpa.results.text import one_of

_THREADS = 2  # each holds a file
_CHUNK = 128  # crops, whose numbers then stay in the processor's cache
_EVENT = ("batch_id", "uri", "find", "start_s")
_SCORES = pa.schema(
    {"batch_id": pa.string(), "uri": pa.string(), "find": pa.string(), "start_s": pa.float64()}
    | {"score": pa.float64(), "crop": pa.int64()}
)

# Most scores are of no interest, and to join them all to their events would take seconds.
_LEADING = """
CREATE OR REPLACE TEMP TABLE ahead AS
SELECT uri, find, start_s, video_id, max(score) AS score, arg_max(crop, score) AS crop
FROM (FROM scores WHERE score >= ?) JOIN searched USING (batch_id, uri, find) GROUP BY ALL
"""
_BEST = """
SELECT e.*, score, crop, video_id
FROM ahead JOIN (FROM selected_events WHERE {near}) AS e USING (uri, find, start_s)
WHERE event_id <> ? ORDER BY score DESC, event_id LIMIT ?
"""
_MOST_NAMED = 1000  # videos in a condition, which lets the others' rows be passed over


@contextmanager
def scoring(
    folder: ResultsFolder, batches: Sequence[Batch], sought: np.ndarray
) -> Iterator[Iterator[pa.Table]]:
    """Each event's best `score` and `crop`, which are worked out while the block runs.

    A crop is its batch's number times 2**32, plus its row.
    """
    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            yield pool.map(partial(_scored, folder, sought), range(len(batches)), batches)
        finally:
            pool.shutdown(cancel_futures=True)


def best_events(
    connection: duckdb.DuckDBPyConnection, scored: Iterator[pa.Table], top: int, besides: str
) -> pa.Table:
    """Of `selected_events` in the videos of `searched`. It leaves the table `scores`."""
    scores = pa.concat_tables([_SCORES.empty_table(), *scored])
    connection.register("scores", scores)
    ordered, wanted = np.sort(scores["score"].to_numpy())[::-1], 5 * top
    while True:
        least = float(ordered[wanted]) if wanted < len(ordered) else -np.inf
        connection.execute(_LEADING, [least])
        uris = [uri for (uri,) in connection.sql("SELECT DISTINCT uri FROM ahead").fetchall()]
        near = one_of("uri", uris or [""]) if len(uris) <= _MOST_NAMED else "true"
        rows = connection.sql(_BEST.format(near=near), params=[besides, top]).to_arrow_table()
        if len(rows) == top or wanted >= len(ordered):
            return rows
        wanted *= 30


def _scored(folder: ResultsFolder, sought: np.ndarray, number: int, batch: Batch) -> pa.Table:
    path = layout.file_path("crops", *batch)
    data, uri = folder.map_file(path), folder.path(path)
    rows = parquet.decode(data, pa.schema(map(STORED["crops"].field, (*_EVENT, "scale"))), uri)
    products = [_products(own[0], sought) for own in parquet.stream(data, ["embedding"], uri)]
    scores = np.concatenate(products) * rows["scale"].to_numpy()
    # An event's crops lie together.
    changes = [pc.not_equal(rows[name][1:], rows[name][:-1]).to_numpy() for name in _EVENT[1:]]
    events = np.append(0, np.cumsum(np.any(changes, axis=0)))
    best = np.lexsort((scores, events))[np.diff(events, append=-1) != 0]
    columns = [*rows.select(_EVENT).take(best).columns, scores[best], (number << 32) + best]
    return pa.table(columns, schema=_SCORES)


def _products(embeddings: pa.Array, sought: np.ndarray) -> np.ndarray:
    """A batch may also hold another model's crops, whose scores only keep the rows in step."""
    width, count = len(sought), len(embeddings)
    if pc.any(pc.not_equal(pc.binary_length(embeddings), width)).as_py():
        embeddings = pa.array([own.ljust(width, b"\0")[:width] for own in embeddings.to_pylist()])
    steps = np.frombuffer(embeddings.buffers()[2], np.int8, count * width).reshape(count, width)
    chunks = (steps[start : start + _CHUNK] for start in range(0, count, _CHUNK))
    return np.concatenate([chunk.astype(np.float32) @ sought for chunk in chunks])
