"""The typed rows that pass from stage to stage. None holds pixels or results."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum
from typing import Self

from dpa.detectors.stationary import Parked
from dpa.errors import Failure
from dpa.results.filing import Filed
from dpa.results.manifest import Listing


class Need(IntEnum):
    """What a piece waits for, in order."""

    INDEX = 0
    ANCHORS = 1
    FIT = 2
    PLAN = 3
    RESOLVE = 4


@dataclass(frozen=True)
class Piece:
    """A video, or one part of a long one: the GOPs that start in an even share of its bytes."""

    uri: str
    camera: str
    size: int = 0
    version: str = ""
    unreadable: str | None = None
    recorded_s: float | None = None  # since 1970
    time_source: str | None = None
    path_time_s: float | None = None  # as its path writes it, before any clock setting
    ended_s: float | None = None  # if that is its end, from which recorded_s follows
    video_id: str = ""  # names the folder of its index and looks
    content: str = ""  # names the files there that are about these bytes
    filed: list[Filed] = field(default_factory=list)

    stretch: int = 0  # the consecutive files of its camera that one call works through
    task: int = 0  # the stretches that share a Spark task
    shard: int = 0  # the videos that are resolved and written together
    is_fresh: bool = False  # no committed result rests on its index
    is_trial: bool = False  # an untried detector meets it first
    is_witness: bool = False  # already scanned, and here for what is parked in it or as doubted
    is_pending: bool = True  # false for one that came as a witness, even once it is revised
    is_doubted: bool = False  # it may have taken a visitor for background
    is_revisable: bool = True  # false for a witness whose results are of other settings
    needs: Need = Need.INDEX
    failure: Failure | None = None

    part: int = 0
    parts: int = 0  # 0 until its length is known
    is_placed: bool = True  # it knows its offset, and has met its camera's memory
    offset_s: float = 0.0
    duration_s: float = 0.0
    memory: str | None = None  # the wave that last wrote its camera's memory
    borrows: str | None = None  # the name of the file with the views that memory lends it
    index: str = ""  # this and the next three are names of its files
    crops: list[str] = field(default_factory=list)
    rounds: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)

    samples: int = 0
    share: float = 1.0  # of its camera's samples in the wave
    stored_looks: int = 0
    bid: list[float] = field(default_factory=list)
    following: float = 0.0  # the calls that its tracks are expected to need
    purse: int = 0  # its share of the calls that a budget has left; once priced, those for tracks
    grant: int = 0  # the calls that its next stage may make
    price: float = 0.0
    models: list[str] = field(default_factory=list)  # a ChainModel's JSON for each class
    is_fitted: bool = False  # those are this wave's, and no longer the ones that it came with
    parked: list[Parked] = field(default_factory=list)  # timed from its first frame
    is_near_miss: bool = False  # around its time, the detector found what motion did not
    inherited: dict[str, str] = field(default_factory=dict)  # by class, the tracks that run on
    costs: dict[str, float] = field(default_factory=dict)  # by column of `scans`

    @property
    def order(self) -> tuple[str, float, str, int]:
        start_s = math.inf if self.recorded_s is None else self.recorded_s
        return self.camera, start_s, self.uri, self.part

    @property
    def is_for_memory(self) -> bool:
        return self.is_fresh or self.is_doubted

    @property
    def span(self) -> range | None:
        if self.parts < 2:
            return None
        return range(self.size * self.part // self.parts, self.size * (self.part + 1) // self.parts)

    def lasting(self, video_s: float) -> Self:
        """Once its whole video's length is known."""
        return self if self.ended_s is None else replace(self, recorded_s=self.ended_s - video_s)

    def costing(self, costs: Mapping[str, float]) -> Self:
        return replace(self, costs=added(self.costs, costs))

    def failing(self, failure: Failure) -> Self:
        return replace(self, failure=failure, needs=Need.RESOLVE)


@dataclass(frozen=True)
class Trouble:
    """A partial or failed video."""

    uri: str
    status: str
    error: str
    is_ours: bool  # the program is at fault


@dataclass(frozen=True)
class Learned:
    camera: str
    models: list[str]


@dataclass(frozen=True)
class Coverage:
    """What was seen of some of a camera's footage."""

    camera: str
    first_s: float | None  # since 1970; None if no time is known
    last_s: float | None
    seconds: dict[str, float]  # `duration`, `covered`, and each kind of outage

    @classmethod
    def of(
        cls, camera: str, start: datetime | None, duration_s: float | None, **seconds: float | None
    ) -> Self:
        first_s = start.timestamp() if start else None
        own = {name: amount or 0.0 for name, amount in {"duration": duration_s, **seconds}.items()}
        return cls(camera, first_s, first_s and first_s + own["duration"], own)

    @classmethod
    def summed(cls, parts: Iterable[Self]) -> list[Self]:
        """One for each camera's footage of known time, and one for the rest."""
        groups = defaultdict(list)
        for part in parts:
            groups[part.camera, part.first_s is None].append(part)
        return [
            cls(
                camera,
                None if is_undated else min(part.first_s or 0 for part in own),
                None if is_undated else max(part.last_s or 0 for part in own),
                added(*(part.seconds for part in own)),
            )
            for (camera, is_undated), own in sorted(groups.items())
        ]


@dataclass(frozen=True)
class Receipt:
    """What a task wrote, for the driver to commit."""

    listings: list[Listing]
    totals: dict[str, float]
    troubled: list[Trouble]
    learned: list[Learned]
    coverage: list[Coverage] = field(default_factory=list)


def added(*tallies: Mapping[str, float]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for tally in tallies:
        for key, amount in tally.items():
            totals[key] = totals.get(key, 0) + amount
    return totals


def new_tally() -> dict[str, float]:
    return defaultdict(float)


@contextmanager
def timed(
    tally: dict[str, float], key: str, clock: Callable[[], float] = time.process_time
) -> Iterator[None]:
    start = clock()
    try:
        yield
    finally:
        tally[key] = tally.get(key, 0) + clock() - start
