"""The order of the stages, for one wave of videos, on any engine."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from dpa.archive.clock import from_metadata
from dpa.archive.recording import Recording
from dpa.engine.guard import Failure
from dpa.engine.local import Engine
from dpa.errors import DpaError
from dpa.planners import planner_for
from dpa.stages.records import (
    Calibration,
    CameraJob,
    Inspected,
    Job,
    Part,
    Row,
    Scan,
    Split,
    Surveyed,
    Tally,
    run_task,
    timed,
)
from dpa.stages.rows import failed_rows, video_rows

_TRIAL_VIDEOS = 6
_SHARE_OF_WORK = {"survey": 0.7, "inspect": 0.3}
_CLOCKS = {"match": "survey_s"}
_PLANNING_WEIGHT = 10_000  # a part's planning takes about as long as this many bytes of video


class WaveResult(NamedTuple):
    rows: dict[str, list[Row]]
    calibrations: dict[str, Calibration]
    tally: Tally


class Wave:
    """A video that fails in any stage drops out with its reason, and the others go on."""

    def __init__(
        self,
        scan: Scan,
        engine: Engine,
        detector_works: bool = False,
        on_progress: Callable[[str, float], None] = lambda stage, share: None,
    ) -> None:
        self._scan, self._engine, self._on_progress = scan, engine, on_progress
        self.detector_works = detector_works
        self._failures: dict[str, Failure] = {}
        self._costs: dict[str, Tally] = defaultdict(Tally)  # by URI
        self._tally = Tally()

    def run(
        self,
        recordings: Sequence[Recording],
        carried: Mapping[str, Calibration],
        calls: int | None = None,
    ) -> WaveResult:
        """Scan the recordings. `calls` is the wave's share of a budget that is a count."""
        scan = self._scan
        surveyed = self._lend_backgrounds(self._survey(recordings))
        parts = list(surveyed)
        if scan.settings.cap and scan.settings.cap.share:
            samples = sum(found.samples for found in surveyed.values())
            calls = math.floor(scan.settings.cap.share * samples + 1e-9)
        calls_left = self._anchor(surveyed, calls)
        fitted = self._each_camera("calibrate", _by_camera(self._alive(parts)).values(), carried)
        calibrations = {own[0].recording.camera: calibration for own, calibration in fitted}
        jobs = [Job(scan, p, calibrations[p.recording.camera]) for p in self._alive(parts)]
        if calls_left is not None:
            bids = self._each("plan", jobs)
            jobs = [job for job in jobs if job.part in bids]
            grants = (
                planner_for(scan.settings).allocate(list(bids.values()), calls_left) if bids else []
            )
            jobs = [job._replace(grant=grant) for job, grant in zip(jobs, grants, strict=True)]
        inspected = self._each("inspect", jobs)
        return WaveResult(self._rows(recordings, surveyed, inspected), calibrations, self._tally)

    def _survey(self, recordings: Sequence[Recording]) -> dict[Part, Surveyed]:
        """Every part, placed on its video's and its camera's time axis."""
        asks = not self._scan.settings.budget
        found = self._each("survey", [Job(self._scan, Part(each)) for each in recordings], asks)
        pieces = []
        for part in [part for part, value in found.items() if isinstance(value, Split)]:
            count, size = found.pop(part).parts, part.recording.entry.size
            cuts = sorted({size * number // count for number in range(count + 1)})
            pieces += [part._replace(span=range(start, stop)) for start, stop in pairwise(cuts)]
        # The long videos were counted as done, but their survey has yet to begin.
        share = sum(map(_bytes, pieces)) / max(sum(each.entry.size for each in recordings), 1)
        self._on_progress("survey", -share * _SHARE_OF_WORK["survey"])
        found |= self._each("survey", [Job(self._scan, part) for part in pieces], share=share)

        placed, elapsed_s = {}, defaultdict[str, float](float)
        parts = [part for part in self._alive(list(found)) if found[part]]
        parts.sort(key=lambda part: part.key)
        for recording, own in groupby(parts, key=lambda part: part.recording):
            offset_s = 0.0
            for part in own:
                if not offset_s:
                    recording = self._timed(recording, found[part].creation_time)
                start = recording.recorded_at
                clock_s = start.timestamp() + offset_s if start else elapsed_s[recording.camera]
                placed[Part(recording, part.span, offset_s, clock_s)] = found[part]
                offset_s += found[part].duration_s
                elapsed_s[recording.camera] += found[part].duration_s
        return placed

    def _lend_backgrounds(self, surveyed: dict[Part, Surveyed]) -> dict[Part, Surveyed]:
        """Survey again the short videos that took a visitor for background, with a neighbour's."""
        short = [
            p for p, found in surveyed.items() if found.has_backdrop and p.recording.recorded_at
        ]
        series = _by_camera(sorted(short, key=lambda part: part.clock_s)).values()
        lenders = self._each_camera("match", [own for own in series if len(own) > 1], {})
        borrowers = {
            parts[number]: parts[number]._replace(lender=parts[lender].recording)
            for parts, found in lenders
            for number, lender in found.items()
        }
        again = self._each(
            "survey", [Job(self._scan, part) for part in borrowers.values()], share=0
        )
        parts = self._alive([borrowers.get(part, part) for part in surveyed])
        return {part: again[part] if part.lender else surveyed[part] for part in parts}

    def _timed(self, recording: Recording, creation_time: str | None) -> Recording:
        camera = self._scan.settings.camera(recording.camera)
        if recording.recorded_at or not (start := from_metadata(creation_time, camera)):
            return recording
        return recording._replace(recorded_at=start, time_source="metadata")

    def _anchor(self, surveyed: Mapping[Part, Surveyed], calls: int | None) -> int | None:
        """Ask the anchors that the survey has not; returns what is left of the budget."""
        jobs = [Job(self._scan, part) for part, found in surveyed.items() if not found.is_anchored]
        if calls is not None and jobs:
            planner = planner_for(self._scan.settings)
            bids = [found.anchor_bid for found in surveyed.values()]
            self._tally.update(budget=calls, calls_to_cover=planner.calls_to_cover(bids))
            allowances = planner.share_anchors(bids, calls)
            jobs = [job._replace(grant=own) for job, own in zip(jobs, allowances, strict=True)]
        answered = self._each("anchor", jobs, asks_first=True)
        if calls is None:
            return None
        unknown = sum(job.grant for job in jobs if job.part not in answered)
        return max(0, calls - self._tally["detector_calls"] - unknown)

    def _each_camera(
        self, stage: str, series: Iterable[list[Part]], carried: Mapping[str, Calibration]
    ) -> list[tuple[list[Part], Any]]:
        """A stage's value for each camera's parts that came through it."""
        jobs = [
            CameraJob(self._scan, parts, carried.get(parts[0].recording.camera, Calibration()))
            for parts in series
        ]
        results = self._map(stage, jobs, [_PLANNING_WEIGHT * len(job.parts) for job in jobs])
        values = []
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, Failure):
                self._failures |= {part.key[0]: result for part in job.parts}
            else:
                values.append((job.parts, result.value))
        return values

    def _each(
        self, stage: str, jobs: list[Job], asks_first: bool = False, share: float = 1
    ) -> dict[Part, Any]:
        """A stage's value for each part that came through it.

        An untried detector first meets a few videos from across the wave, so that one which
        fails on everything stops the scan early.
        """
        rounds = [jobs]
        if asks_first and not self.detector_works and self._scan.detector.name != "motion":
            stride = max(1, len(jobs) // _TRIAL_VIDEOS)
            rounds = [jobs[::stride], [job for n, job in enumerate(jobs) if n % stride]]
        values: dict[Part, Any] = {}
        for batch in rounds:
            weights = [_PLANNING_WEIGHT if stage == "plan" else _bytes(job.part) for job in batch]
            results = self._map(stage, batch, weights, share * len(batch) / max(len(jobs), 1))
            for job, result in zip(batch, results, strict=True):
                if isinstance(result, Failure):
                    self._failures.setdefault(job.part.key[0], result)
                else:
                    values[job.part] = result.value
                    self._costs[job.part.key[0]].update(result.tally)
            self._check_detector()
        return {job.part: values[job.part] for job in jobs if job.part in values}

    def _map(
        self, stage: str, jobs: Sequence[Any], weights: Sequence[float], share: float = 1
    ) -> Any:
        if not jobs:
            return []
        share *= _SHARE_OF_WORK.get(stage, 0)
        self._on_progress(stage, 0)
        with timed(self._tally, _CLOCKS.get(stage, f"{stage}_s"), time.perf_counter):
            results = self._engine.map(
                partial(run_task, stage),
                jobs,
                weights,
                lambda done: self._on_progress(stage, done * share),
            )
        for result in results:
            if not isinstance(result, Failure):
                self._tally.update(result.tally)
        return results

    def _check_detector(self) -> None:
        self.detector_works |= self._tally["detector_calls"] > 0
        reasons = [failure.reason for failure in self._failures.values() if failure.in_detector]
        if reasons and not self.detector_works and self._scan.detector.name != "motion":
            raise DpaError(f"stopped, since on every video tried ({len(reasons)}) {reasons[0]}")

    def _alive(self, parts: list[Part]) -> list[Part]:
        return [part for part in parts if part.key[0] not in self._failures]

    def _rows(
        self,
        recordings: Sequence[Recording],
        surveyed: Mapping[Part, Surveyed],
        inspected: Mapping[Part, Inspected],
    ) -> dict[str, list[Row]]:
        settings = self._scan.settings
        rows: dict[str, list[Row]] = {"videos": [], "events": [], "detections": [], "timeline": []}
        for recording, parts in groupby(self._alive(list(inspected)), key=lambda p: p.recording):
            pieces = [(surveyed[part], inspected[part]) for part in parts]
            costs = self._costs[recording.entry.uri]
            for table, own in video_rows(settings, recording, pieces, costs).items():
                rows[table] += own
        for recording in recordings:
            if failure := self._failures.get(recording.entry.uri):
                rows["videos"] += failed_rows(settings, recording, failure)
        return rows


def _by_camera(parts: list[Part]) -> dict[str, list[Part]]:
    cameras = defaultdict(list)
    for part in parts:
        cameras[part.recording.camera].append(part)
    return cameras


def _bytes(part: Part) -> int:
    return len(part.span) if part.span else part.recording.entry.size
