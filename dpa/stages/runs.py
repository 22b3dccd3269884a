"""A run's record: its waves, their shares of the budget and the calibration it started from.

A run that was killed leaves its record behind, and the same command takes it up again, so that it
ends with the rows that it would have had.
"""

import json
import secrets
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from dpa.archive.recording import Recording
from dpa.results.folder import Known, ResultsFolder
from dpa.results.layout import CAMERAS_FOLDER
from dpa.settings import Settings
from dpa.stages.pending import CHANGED, Fingerprints
from dpa.stages.records import Calibration, Tally

_THREADS = 16


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


_Record = TypeVar("_Record", bound=_Stored)


class Trouble(_Stored):
    """A partial or failed video."""

    uri: str
    status: str
    error: str


class Report(_Stored):
    """What a wave adds to its run. It is saved before the commit, so no crash can lose it."""

    calibrations: dict[str, Calibration]
    totals: dict[str, int | float]
    troubled: list[Trouble]


class PlannedWave(_Stored):
    uris: list[str]
    calls: int | None  # its share of a budget that is a count
    report: Report | None = None


class Run(_Stored):
    scan_id: str
    started_at: datetime
    waves: list[PlannedWave]
    starting_calibrations: dict[str, Calibration]

    @classmethod
    def plan(
        cls, pending: Iterable[Recording], settings: Settings, carried: Mapping[str, Calibration]
    ) -> Self:
        now, waves = datetime.now(UTC), _into_waves(pending, settings)
        cameras = {recording.camera for wave in waves for recording in wave}
        return cls(
            scan_id=f"{now:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}",
            started_at=now,
            waves=[
                PlannedWave(uris=[recording.entry.uri for recording in wave], calls=calls)
                for wave, calls in zip(waves, _shares(waves, settings), strict=True)
            ],
            starting_calibrations={name: carried[name] for name in cameras & carried.keys()},
        )

    def reports(self) -> list[Report]:
        return [wave.report for wave in self.waves if wave.report]

    def learned(self) -> dict[str, Calibration]:
        return {name: own for report in self.reports() for name, own in report.calibrations.items()}

    def totals(self) -> Tally:
        totals = Tally()
        for report in self.reports():
            totals.update(report.totals)
        return totals

    def troubled(self) -> list[Trouble]:
        return [video for report in self.reports() for video in report.troubled]

    def drop_uncommitted_reports(self, known: Mapping[tuple[str, str], Known]) -> None:
        committed = {uri for (uri, _), video in known.items() if video.scan_id == self.scan_id}
        for wave in self.waves:
            if committed.isdisjoint(wave.uris):
                wave.report = None

    def resume(self, pending: Mapping[str, str]) -> bool:
        """Narrow the remaining waves to the pending URIs, unless the plan lacks some of those.

        The run's own failures wait for the next run, since their share of the budget is spent.
        """
        remaining = [wave for wave in self.waves if not wave.report]
        planned = {uri for wave in remaining for uri in wave.uris}
        tried = {video.uri for video in self.troubled() if pending.get(video.uri) != CHANGED}
        if planned.isdisjoint(pending) or not pending.keys() <= planned | tried:
            return False
        for wave in remaining:
            wave.uris = [uri for uri in wave.uris if uri in pending]
        self.waves = [wave for wave in self.waves if wave.uris]
        return True


class _CameraFile(_Stored):
    camera: str  # by which dpa forget finds it
    calibration: Calibration


class RunBook:
    """The files under OUT/_runs and OUT/_cameras. One that is damaged counts as missing."""

    def __init__(self, folder: ResultsFolder, command: Any, fingerprints: Fingerprints) -> None:
        self._folder, self._fingerprints = folder, fingerprints
        self._uri = folder.path(f"_runs/{fingerprints.run(command)}.json")

    def unfinished(self) -> Run | None:
        return self._read(self._uri, Run)

    def save(self, run: Run) -> None:
        self._write(self._uri, run)

    def carried(self, cameras: Collection[str]) -> dict[str, Calibration]:
        """What earlier runs learned about these cameras."""
        with ThreadPoolExecutor(_THREADS) as pool:
            files = pool.map(lambda name: self._read(self._camera_uri(name), _CameraFile), cameras)
            return {file.camera: file.calibration for file in files if file}

    def close(self, run: Run) -> None:
        """Hand the run's calibrations on to later runs, and remove its record."""
        files = [_CameraFile(camera=name, calibration=own) for name, own in run.learned().items()]
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(lambda file: self._write(self._camera_uri(file.camera), file), files))
        self._folder.store.delete([self._uri])

    def _camera_uri(self, camera: str) -> str:
        return self._folder.path(f"{CAMERAS_FOLDER}/{self._fingerprints.calibration(camera)}.json")

    def _read(self, uri: str, kind: type[_Record]) -> _Record | None:
        try:
            return kind.model_validate_json(self._folder.store.read(uri) or b"")
        except ValidationError:
            return None

    def _write(self, uri: str, record: _Stored) -> None:
        # The standard library keeps infinities, which pydantic would write as null.
        self._folder.store.write(uri, json.dumps(record.model_dump(), default=str).encode())


def _into_waves(recordings: Iterable[Recording], settings: Settings) -> list[list[Recording]]:
    waves: list[list[Recording]] = []
    size = 0
    for recording in recordings:
        size += recording.entry.size
        if not waves or len(waves[-1]) >= settings.wave_videos or size > settings.wave_gb * 1e9:
            waves.append([])
            size = recording.entry.size
        waves[-1].append(recording)
    return waves


def _shares(waves: list[list[Recording]], settings: Settings) -> list[int | None]:
    """A counted budget, divided half by bytes and half by videos: lengths are not known yet."""
    if not waves or not settings.cap or not settings.cap.calls:
        return [None] * len(waves)
    sizes = [[recording.entry.size for recording in wave] for wave in waves]
    mean = 1 + sum(map(sum, sizes)) // sum(map(len, sizes))
    reached = [0, *accumulate(sum(wave) + mean * len(wave) for wave in sizes)]
    cuts = [settings.cap.calls * weight // reached[-1] for weight in reached]
    return [stop - start for start, stop in pairwise(cuts)]
