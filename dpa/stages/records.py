"""The small records that travel between the driver and the workers. None holds pixels."""

import importlib
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from dpa import heartbeat
from dpa.archive.recording import Recording
from dpa.detectors.spec import DetectorSpec
from dpa.detectors.stationary import Parked
from dpa.settings import Settings

Row = dict[str, Any]
Tally = Counter[str]  # keyed by columns of `scans`; it holds seconds as well as counts


class Scan(NamedTuple):
    """What every job of a run needs."""

    settings: Settings
    detector: DetectorSpec
    work: str  # the prefix of this run's files under OUT/_work
    shipped: tuple[
        str, ...
    ] = ()  # copies of the detector's files, for workers with their own disks


class Part(NamedTuple):
    """A video, or the GOPs of a long one that start in a range of its bytes."""

    recording: Recording
    span: range | None = None
    offset_s: float = 0.0  # from the video's first frame
    clock_s: float = 0.0  # on an axis that runs across the camera's files
    lender: Recording | None = None  # the neighbouring video whose background this one uses

    @property
    def key(self) -> tuple[str, int]:
        return self.recording.entry.uri, self.span.start if self.span else 0


class Calibration(NamedTuple):
    """What is known of one camera."""

    models: tuple[str, ...] = ()  # a ChainModel's JSON for each class
    parked: tuple[Parked, ...] = ()


class Job(NamedTuple):
    scan: Scan
    part: Part
    calibration: Calibration = Calibration()
    grant: Any = None  # the anchors' allowance, or the planner's Grant


class CameraJob(NamedTuple):
    scan: Scan
    parts: list[Part]
    carried: Calibration


class Split(NamedTuple):
    """The survey's answer for a video that should be shared out."""

    parts: int


class Surveyed(NamedTuple):
    duration_s: float
    samples: int
    creation_time: str | None
    is_anchored: bool
    has_backdrop: bool  # it is short enough to lend or borrow a background
    anchor_bid: Any


class Inspected(NamedTuple):
    rows: dict[str, list[Row]]  # by table, timed from the video's first frame
    covered_s: float
    expected_missed_events: list[float]  # for each class
    damage: list[str]


class Done(NamedTuple):
    value: Any
    tally: Tally


def run_task(name: str, job: Any) -> Done:
    """Call a function of dpa.stages.tasks by name, so that only workers import OpenCV and numba."""
    with heartbeat.doing(heartbeat.LOADING):
        tasks = importlib.import_module("dpa.stages.tasks")
    tally = Tally()
    with timed(tally, "cpu_s"):
        value = getattr(tasks, name)(job, tally)
    return Done(value, tally)


def fitted_models(settings: Settings) -> tuple[str, ...]:
    if not settings.chain:
        return ()
    from dpa.planners.fitted import load_fitted

    return tuple(model.to_json() for model in load_fitted(settings.chain, settings).values())


@contextmanager
def timed(tally: Any, key: str, clock: Any = time.process_time) -> Iterator[None]:
    start = clock()
    try:
        yield
    finally:
        tally[key] += clock() - start
