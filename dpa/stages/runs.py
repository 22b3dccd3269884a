"""A run's record: its waves, their shares of the budget and the calibration it started from.

A run that was killed leaves its record behind, and the same command takes it up again, so that it
ends with the rows that it would have had.
"""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from typing import Any

from dpa.archive.recording import Recording
from dpa.detectors.stationary import Parked
from dpa.results.folder import ResultsFolder
from dpa.settings import Settings
from dpa.stages.pending import Fingerprints, digest
from dpa.stages.records import Calibration


@dataclass
class Run:
    scan_id: str
    started_at: str
    waves: list[list[str]] = field(default_factory=list)  # URIs
    calls: list[int | None] = field(default_factory=list)  # for each wave, under a counted budget
    cameras: dict[str, Any] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=dict)  # of the committed waves

    def calibrations(self) -> dict[str, Calibration]:
        return {
            name: Calibration(tuple(models), tuple(Parked(*place) for place in parked))
            for name, (models, parked) in self.cameras.items()
        }


class RunBook:
    """The files under OUT/_runs and OUT/_cameras."""

    def __init__(
        self,
        folder: ResultsFolder,
        sources: Sequence[str],
        settings: Settings,
        fingerprints: Fingerprints,
    ) -> None:
        self._folder, self._settings, self._fingerprints = folder, settings, fingerprints
        relevant = settings.model_dump(exclude={"engine", "workers", "stall_timeout_s", "s3"})
        self._uri = folder.path(f"_runs/{digest(sorted(sources), relevant)}.json")

    def open(self) -> Run:
        """The unfinished run of this command, or a new one."""
        if recorded := self._folder.store.read(self._uri):
            return Run(**json.loads(recorded))
        now = datetime.now(UTC)
        return Run(f"{now:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}", now.isoformat())

    def schedule(self, run: Run, pending: Mapping[str, Recording], tried: set[str]) -> None:
        """Keep the waves that remain, and add waves for videos that the run did not know of.

        `tried` are the videos that this run has committed; its failures wait for the next run.
        """
        kept = [
            ([uri for uri in uris if uri in pending and uri not in tried], calls)
            for uris, calls in zip(run.waves, run.calls, strict=True)
        ]
        run.waves = [uris for uris, _ in kept if uris]
        run.calls = [calls for uris, calls in kept if uris]
        planned = {uri for uris in run.waves for uri in uris}
        if not planned:
            tried = set()
        if fresh := [
            each for uri, each in pending.items() if uri not in planned and uri not in tried
        ]:
            run.waves += _into_waves(fresh, self._settings)
            run.calls = _shares(
                [[pending[uri] for uri in uris] for uris in run.waves], self._settings
            )
        cameras = sorted({recording.camera for recording in fresh}.difference(run.cameras))
        with ThreadPoolExecutor(16) as pool:
            stored = pool.map(self._folder.store.read, map(self._camera_uri, cameras))
            for camera, text in zip(cameras, stored, strict=True):
                run.cameras[camera] = json.loads(text)["calibration"] if text else [[], []]

    def save(self, run: Run) -> None:
        self._folder.store.write(self._uri, json.dumps(asdict(run)).encode())

    def finish(self) -> None:
        self._folder.store.delete([self._uri])

    def carry_over(self, calibrations: Mapping[str, Calibration]) -> None:
        def write(camera: str) -> None:
            models, parked = calibrations[camera]
            # Footage of unknown time has an axis of its own, which starts again with each run.
            dated = [place for place in parked if place.first_s > _YEAR_S]
            content = json.dumps({"camera": camera, "calibration": [models, dated]})
            self._folder.store.write(self._camera_uri(camera), content.encode())

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(write, calibrations))

    def _camera_uri(self, camera: str) -> str:
        name = digest(self._fingerprints.camera(camera), self._settings.find, self._settings.chain)
        return self._folder.path(f"_cameras/{name}.json")


_YEAR_S = 365 * 86400


def _into_waves(recordings: Iterable[Recording], settings: Settings) -> list[list[str]]:
    waves: list[list[str]] = []
    size = 0
    for recording in recordings:
        size += recording.entry.size
        if not waves or len(waves[-1]) >= settings.wave_videos or size > settings.wave_gb * 1e9:
            waves.append([])
            size = recording.entry.size
        waves[-1].append(recording.entry.uri)
    return waves


def _shares(waves: list[list[Recording]], settings: Settings) -> list[int | None]:
    """A counted budget, divided half by bytes and half by videos: lengths are not known yet."""
    if not settings.cap or not settings.cap.calls:
        return [None] * len(waves)
    sizes = [[recording.entry.size for recording in wave] for wave in waves]
    mean = 1 + sum(map(sum, sizes)) // sum(map(len, sizes))
    reached = [0, *accumulate(sum(wave) + mean * len(wave) for wave in sizes)]
    cuts = [settings.cap.calls * weight // reached[-1] for weight in reached]
    return [stop - start for start, stop in pairwise(cuts)]
