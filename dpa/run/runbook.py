"""A run's record: its waves, their shares of the budget and the models that it started from.

A run that was killed leaves its record behind, and the same command takes it up again, so that it
ends with the rows that it would have had.
"""

import secrets
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from dpa.identity import digest
from dpa.pieces import Coverage, Trouble, added
from dpa.question import Question
from dpa.results.folder import ResultsFolder, in_threads
from dpa.results.layout import CAMERAS_FOLDER, RUNS_FOLDER
from dpa.run.history import Known
from dpa.run.pending import CHANGED

Models = dict[str, list[str]]  # by camera, a ChainModel's JSON for each class

_HOW_IT_RUNS = {"engine", "workers", "stall_timeout_s", "silent_after_h", "s3"}


class _Stored(BaseModel):
    model_config = ConfigDict(defer_build=True)


_Record = TypeVar("_Record", bound=_Stored)


class Report(_Stored):
    """What a wave adds to its run. It is saved before the commit, so no crash can lose it."""

    models: Models
    totals: dict[str, float]
    troubled: list[Trouble]
    coverage: list[Coverage] = []


class PlannedWave(_Stored):
    number: int
    uris: list[str]
    calls: int | None  # its share of a budget that is a count
    # While it runs, each video's id, camera and time, by which `dpa forget` finds their indexes.
    fresh: list[tuple[str, str, float | None]] = []
    report: Report | None = None


class Run(_Stored):
    scan_id: str
    started_at: datetime
    waves: list[PlannedWave]
    starting_models: Models

    @classmethod
    def begin(cls, waves: list[PlannedWave], models: Models) -> Self:
        now = datetime.now(UTC)
        scan_id = f"{now:%Y%m%dT%H%M%S}-{now:%f}{secrets.token_hex(2)}"
        return cls(scan_id=scan_id, started_at=now, waves=waves, starting_models=models)

    def reports(self) -> list[Report]:
        return [wave.report for wave in self.waves if wave.report]

    def learned(self) -> Models:
        return {name: own for report in self.reports() for name, own in report.models.items()}

    def totals(self) -> dict[str, float]:
        return added(*(report.totals for report in self.reports()))

    def troubled(self) -> list[Trouble]:
        return [video for report in self.reports() for video in report.troubled]

    def coverage(self) -> list[Coverage]:
        return Coverage.summed(each for report in self.reports() for each in report.coverage)

    def drop_uncommitted_reports(self, known: Known) -> None:
        for wave in self.waves:
            attempts = (last for uri in wave.uris for _, last in known.get(uri, ()))
            if not any(attempt.scan_id == self.scan_id for attempt in attempts):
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


class _Memory(_Stored):
    camera: str  # by which dpa forget finds it
    models: list[str]


class RunBook:
    """The files under OUT/_runs and OUT/_cameras. One that is damaged counts as missing."""

    def __init__(self, folder: ResultsFolder, question: Question, command: object) -> None:
        self._folder, self._question = folder, question
        asked = question.settings.model_dump(exclude=_HOW_IT_RUNS), question.detector.fingerprint
        self.key = key = digest(command, asked, question.fitted, question.redo)
        self._uri = folder.path(f"{RUNS_FOLDER}/{key}.json")

    def unfinished(self) -> Run | None:
        return self._read(self._uri, Run)

    def save(self, run: Run) -> None:
        self._write(self._uri, run)

    def carried(self, cameras: Collection[str]) -> Models:
        """What earlier runs learned about these cameras, for this question."""
        found = in_threads(lambda name: self._read(self._memory_uri(name), _Memory), cameras)
        return {memory.camera: memory.models for memory in found if memory}

    def close(self, run: Run) -> None:
        """Hand the run's models on to later runs, and remove its record."""
        learned = [_Memory(camera=name, models=own) for name, own in run.learned().items()]
        in_threads(lambda memory: self._write(self._memory_uri(memory.camera), memory), learned)
        self._folder.store.delete([self._uri])

    def _memory_uri(self, camera: str) -> str:
        keys = {find: self._question.ask_key(camera, find) for find in self._question.settings.find}
        return self._folder.path(f"{CAMERAS_FOLDER}/{digest(camera, keys)}.json")

    def _read(self, uri: str, kind: type[_Record]) -> _Record | None:
        try:
            return kind.model_validate_json(self._folder.store.read(uri) or b"")
        except ValidationError:
            return None

    def _write(self, uri: str, record: _Stored) -> None:
        self._folder.store.write(uri, record.model_dump_json().encode())
