"""The selected videos and their boxes, and the folder that an export goes to."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from mmap import mmap
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import NamedTuple, cast

import duckdb

from dpa.archive.period import Period
from dpa.dossier import using_out
from dpa.engine.guard import Result
from dpa.engine.workers import Job, in_workers
from dpa.errors import Blame, Failure
from dpa.identity import digest
from dpa.results.text import counted, one_of
from dpa.review.scanned import Scanned, scanned_videos
from dpa.settings import Settings
from dpa.storage.store import Store, absolute, is_s3
from dpa.storage.stores import store_for

# One row for each video, whose classes may have been scanned apart.
_VIDEOS = """
SELECT uri, any_value(camera), max(width), max(height),
  (SELECT max(frames_total) FROM videos WHERE uri = v.uri), max(duration_s),
  any_value(coalesce(error, if(covered_s < duration_s - 0.5, 'part of it was not seen', NULL))),
  bool_or(tracking IS NOT NULL), bool_or(tracking = 'incomplete')
FROM selected_videos AS v GROUP BY uri ORDER BY any_value(camera), min(recorded_at), uri
"""

_BOXES = """
SELECT uri, d.find, time_s, frame, track_id, coalesce(stationary, false), score, x, y, w, h
FROM detections AS d JOIN selected_videos AS v USING (uri, find) JOIN exported USING (uri)
WHERE {dates} AND {timely} AND {sure} ORDER BY place, time_s, d.find, x, y
"""
_TIMELY = """EXISTS (
  FROM windows WHERE epoch_us(recorded_at) + time_s * 1e6 >= opens_us
    AND epoch_us(recorded_at) + time_s * 1e6 < closes_us
)"""
_SURE = """EXISTS (
  FROM selected_events AS e
  WHERE e.uri = d.uri AND e.find = d.find AND d.time_s BETWEEN e.start_s AND e.end_s
)"""


class Written(NamedTuple):
    summary: str
    warnings: list[str]


class Video(NamedTuple):
    uri: str
    camera: str
    width: int | None  # this and the height are unknown in results of release 1.0
    height: int | None
    frames: int | None
    duration_s: float | None
    doubt: str | None  # why it may hold more than was found
    is_tracked: bool
    is_thin: bool | None

    @property
    def frame_rate(self) -> float:
        return self.frames / self.duration_s if self.frames and self.duration_s else 0.0


class Detection(NamedTuple):
    find: str
    time_s: float
    frame: int  # from 0
    track_id: str | None
    is_parked: bool
    score: float
    area: tuple[float, ...]


class Source:
    """It needs the tables that `select` makes."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, out: str, period: Period) -> None:
        self.connection, self._out, self.period = connection, out, period
        self.videos = [Video(*row) for row in connection.sql(_VIDEOS).fetchall()]
        self.classes = self.column("SELECT DISTINCT find FROM selected_videos ORDER BY 1")
        plain = [_plain_name(video) for video in self.videos]
        times = Counter(name.lower() for name in plain)
        # CAMERA/STEM, with a digest where files in several folders have one name.
        self.names = {
            video.uri: name if times[name.lower()] == 1 else f"{name}-{digest(video.uri)[:8]}"
            for video, name in zip(self.videos, plain, strict=True)
        }

    @cached_property
    def scanned(self) -> dict[tuple[str, str], Scanned]:
        """The cameras' videos of the dates that are open, selected or not."""
        return scanned_videos(self.connection, self._out, one_of("camera", self.period.cameras))

    def column(self, sql: str) -> list[str]:
        return [value for (value,) in self.connection.sql(sql).fetchall()]

    def boxes(self) -> Iterator[tuple[Video, list[Detection]]]:
        """Each video with its boxes in the period, by camera and time."""
        self.connection.execute(
            "CREATE OR REPLACE TEMP TABLE exported AS "
            "SELECT * FROM unnest(CAST(? AS VARCHAR[])) WITH ORDINALITY AS given(uri, place)",
            [[video.uri for video in self.videos]],
        )
        dates = one_of("d.dt", self.column("SELECT DISTINCT dt FROM selected_videos") or [""])
        result = self.connection.execute(
            _BOXES.format(
                dates=dates,
                timely=_TIMELY if self.period.is_timed else "true",
                sure=_SURE if self.period.min_confidence else "true",
            )
        )
        rows = (row for batch in iter(lambda: result.fetchmany(10_000), []) for row in batch)
        groups = groupby(rows, lambda row: row[0])
        uri, own = next(groups, (None, ()))
        for video in self.videos:
            yield video, [_detection(video, *row[1:]) for row in own] if uri == video.uri else []
            if uri == video.uri:
                uri, own = next(groups, (None, ()))


class Target:
    def __init__(self, to: str | os.PathLike[str], settings: Settings) -> None:
        self.uri, self.settings = absolute(to).rstrip("/"), settings

    @property
    def _store(self) -> Store:
        return store_for(self.uri, self.settings.s3)

    def has(self, name: str) -> bool:
        return self._store.stat(f"{self.uri}/{name}") is not None

    def read(self, name: str) -> bytes | None:
        return self._store.read(f"{self.uri}/{name}")

    def write(self, name: str, data: bytes) -> None:
        """A folder that takes no files is the fault of no one video."""
        with using_out():
            self._store.write(f"{self.uri}/{name}", data)

    @contextmanager
    def drafting(self, name: str) -> Iterator[Path]:
        """A local file to write, which gets the name once it is whole."""
        with NamedTemporaryFile(prefix="dpa-") as draft:
            yield Path(draft.name)
            with mmap(draft.fileno(), 0) as data:
                self.write(name, bytes(data) if is_s3(self.uri) else cast(bytes, data))

    def guarded(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result | Failure]:
        results = in_workers(work, jobs, self.settings)
        for result in results:
            if isinstance(result, Failure) and result.blame == Blame.MACHINE:
                raise result.error()
        return results


def tallied(problems: Iterable[str], noun: str) -> list[str]:
    return [f"{why} ({counted(count, noun)})" for why, count in Counter(problems).most_common()]


def _detection(
    video: Video, find: str, time_s: float, frame: int | None, track_id: str | None, *rest: float
) -> Detection:
    number = round(time_s * video.frame_rate) if frame is None else frame  # from release 1.0
    return Detection(find, time_s, number, track_id, bool(rest[0]), rest[1], rest[2:])


def _plain_name(video: Video) -> str:
    """No name leads out of the folder."""
    parts = *video.camera.split("/"), PurePosixPath(video.uri).stem
    return "/".join(re.sub(r"^\.*$|[\x00-\x1f\\]", "_", part) for part in parts)
