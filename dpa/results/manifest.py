"""The table `commits`: which batches count, and enough about each to tell if it is needed.

A commit lists new batches, and may retire older batches and the commits that listed them.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeVar

import pyarrow as pa

from dpa.results import parquet
from dpa.results.schema import ROW_COUNTS, Row

DAY_S = 86400.0
Ordered = TypeVar("Ordered", str, float)

_SUMMED_UP = ("uri", "camera", "find", "recorded_at", "duration_s", "path_time", "gone")


class Batch(NamedTuple):
    """The files of one writer and date. Without a date it stands for a commit's own file."""

    batch_id: str
    dt: str | None


@dataclass(frozen=True)
class Listing:
    """Counts and ranges of a batch's `videos` rows for one camera and class."""

    batch_id: str
    dt: str
    camera: str
    find: str
    videos: int
    markers: int
    event_rows: int
    detection_rows: int
    timeline_rows: int
    track_rows: int
    crossing_rows: int
    visit_rows: int
    crop_rows: int | None  # a commit from before that table has none
    first_uri: str
    last_uri: str
    first_name: str
    last_name: str
    # Seconds since 1970, or None for videos that lack such a time: those are listed apart.
    first_s: float | None
    last_s: float | None  # where the footage ends, a day on if its length is unknown
    first_path_s: float | None
    last_path_s: float | None

    @property
    def batch(self) -> Batch:
        return Batch(self.batch_id, self.dt)

    def may_hold(self, ordered_uris: Sequence[str]) -> bool:
        return any_between(ordered_uris, self.first_uri, self.last_uri)

    def overlaps(self, start_s: float, end_s: float) -> bool:
        return self.first_s is not None and self.first_s <= end_s and start_s <= (self.last_s or 0)


class Commit(NamedTuple):
    listings: list[Listing]
    retires: set[Batch]
    written_at: datetime


class Manifest:
    """A folder's commits at one moment."""

    def __init__(self, commits: Mapping[str, Commit]) -> None:
        self.commits = commits
        self.retired = {batch for commit in commits.values() for batch in commit.retires}
        self.listings: list[Listing] = []
        counted = set(self.retired)
        for commit in commits.values():  # a merged commit repeats what others list
            self.listings += [each for each in commit.listings if each.batch not in counted]
            counted.update(each.batch for each in commit.listings)
        self.by_date: dict[str, list[Listing]] = defaultdict(list)
        for listing in self.listings:
            self.by_date[listing.dt].append(listing)

    def batches(self, table: str, dates: Iterable[str]) -> list[Batch]:
        """Those of these dates that have a file in a table."""
        count = ROW_COUNTS.get(table, "videos")
        listings = (each for dt in dates for each in self.by_date.get(dt, ()))
        return sorted({each.batch for each in listings if getattr(each, count)})


def list_rows(batch: Batch, videos: pa.Table) -> list[Listing]:
    """The listings of a batch's `videos` rows."""
    groups = defaultdict(list)
    for row in parquet.to_rows(videos.select([*_SUMMED_UP, *ROW_COUNTS.values()])):
        groups[row["camera"], row["find"], not row["recorded_at"], not row["path_time"]].append(row)
    return [_listing(batch, rows) for rows in groups.values()]


def _listing(batch: Batch, rows: list[Row]) -> Listing:
    uris = [row["uri"] for row in rows]
    names = [uri.rpartition("/")[2] for uri in uris]
    dated = [(time.timestamp(), row["duration_s"]) for row in rows if (time := row["recorded_at"])]
    written = [time.timestamp() for row in rows if (time := row["path_time"])]
    return Listing(
        batch.batch_id,
        str(batch.dt),
        rows[0]["camera"],
        rows[0]["find"],
        videos=len(rows),
        markers=sum(bool(row["gone"]) for row in rows),
        **{count: sum(row[count] or 0 for row in rows) for count in ROW_COUNTS.values()},
        first_uri=min(uris),
        last_uri=max(uris),
        first_name=min(names),
        last_name=max(names),
        first_s=min((start_s for start_s, _ in dated), default=None),
        last_s=max((start_s + (length_s or DAY_S) for start_s, length_s in dated), default=None),
        first_path_s=min(written, default=None),
        last_path_s=max(written, default=None),
    )


def any_between(ordered: Sequence[Ordered], first: Ordered, last: Ordered) -> bool:
    place = bisect_left(ordered, first)
    return place < len(ordered) and ordered[place] <= last
