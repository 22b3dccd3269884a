"""A whole scan: discover what is pending, then run and commit it wave by wave."""

import json
import re
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import dpa
from dpa.archive.discover import discover
from dpa.archive.period import Period
from dpa.archive.recording import Recording
from dpa.detectors.catalog import prepare_detector
from dpa.engine.kernel_cache import make_room_for_kernels
from dpa.engine.local import Engine
from dpa.errors import StorageError
from dpa.results.folder import ResultsFolder
from dpa.results.schema import COLUMNS
from dpa.settings import Settings
from dpa.stages.pending import CHANGED, FAILED_BEFORE, NEW, Fingerprints, why_pending
from dpa.stages.records import Calibration, Scan, Tally, fitted_models, timed
from dpa.stages.runs import PlannedWave, Report, Run, RunBook, Trouble
from dpa.stages.shipping import check_reach, ship
from dpa.stages.silence import LastSeen
from dpa.stages.wave import Wave, WaveResult
from dpa.storage.store import absolute

_ABANDONED_AFTER_S = 3 * 86400
_YEAR_S = 365 * 86400
_WORK_FILE = re.compile(r"[0-9a-f]{12}-[^/]+")

OpenEngine = Callable[[Sequence[Recording]], AbstractContextManager[Engine]]
OnProgress = Callable[[str, float], None]  # hears a stage's name and a further share of the work


class Outcome(NamedTuple):
    """What the run did, before any interruption too."""

    totals: Tally
    troubled: list[Trouble]
    resumed_videos: int  # committed before the interruption


class ArchiveScan:
    """Making one checks the settings and lists the archive. It writes nothing, reads no video."""

    def __init__(
        self, sources: Sequence[str], out: str, settings: Settings, period: Period
    ) -> None:
        started = time.perf_counter()
        make_room_for_kernels()
        self._settings, self._sources = settings, [absolute(source) for source in sources]
        self._folder = ResultsFolder(out, settings.s3)
        self._fitted = fitted_models(settings)
        self.discovery = discover(sources, self._folder.uri, settings, period)
        recordings = self.discovery.recordings
        self._detector = prepare_detector(settings, (each.entry.uri for each in recordings))
        self._fingerprints = Fingerprints(settings, self._detector, self._fitted)
        command = sorted(self._sources), sorted(period.cameras), period.hours
        self._book = RunBook(self._folder, command, self._fingerprints)
        # Read first: a scan beside this one may commit, and no video is to be learned from twice.
        self._carried = self._book.carried({each.camera for each in recordings})
        self._known = self._folder.known()
        why = partial(
            why_pending, classes=settings.find, known=self._known, fingerprints=self._fingerprints
        )
        self.pending = {each: reason for each in recordings if (reason := why(each))}
        self._by_uri = {each.entry.uri: each for each in self.pending}
        self._last_seen = self._stored_last_seen()
        self._found = {
            "discover_s": time.perf_counter() - started,
            "unchanged": len(recordings) - len(self.pending),
            "skipped": len(self.discovery.skipped),
        }

    def standing_statuses(self) -> list[str]:
        """The status of each video that is not scanned again."""
        find = self._settings.find[0]
        unchanged = (each for each in self.discovery.recordings if each not in self.pending)
        return [self._known[each.entry.uri, find].status for each in unchanged]

    def silent_cameras(self, period: Period) -> dict[str, datetime]:
        arrived = not {NEW, CHANGED}.isdisjoint(self.pending.values())
        silent = self._last_seen.silent(self._settings.silent_after_h, arrived)
        return {name: end for name, end in silent.items() if period.has_camera(name)}

    def run(self, open_engine: OpenEngine, on_progress: OnProgress) -> Outcome:
        """Scan what is pending. With nothing pending, no engine is opened."""
        self._folder.prepare()
        run, engine_name = self._open_run(), None
        resumed_videos = run.totals()["videos"]
        if run.waves:
            self._book.save(run)
            with open_engine(list(self.pending)) as engine:
                engine_name = engine.name
                self._run_waves(engine, run, on_progress)
        unchanged = max(0, self._found["unchanged"] - resumed_videos)
        self._close(run, {**self._found, "unchanged": unchanged, "engine": engine_name})
        return Outcome(run.totals(), run.troubled(), resumed_videos)

    def _stored_last_seen(self) -> LastSeen:
        """Stored results count too, so that a camera whose footage has expired is still missed."""
        last_seen = LastSeen(self.discovery.newest)
        folders = tuple(f"{source.rstrip('/')}/" for source in self._sources)
        for (uri, _), video in self._known.items():
            if video.camera in self.discovery.newest or uri.startswith(folders):
                last_seen.add(video.camera, video.recorded_at, video.duration_s)
        return last_seen

    def _open_run(self) -> Run:
        """This command's interrupted run, or a new one if that has not planned for every video."""
        if earlier := self._book.unfinished():
            earlier.drop_uncommitted_reports(self._known)
            if earlier.resume({each.entry.uri: why for each, why in self.pending.items()}):
                return earlier
            if earlier.reports():
                self._close(earlier, {})
                self._carried |= earlier.learned()
        return Run.plan(self.pending, self._settings, self._carried)

    def _run_waves(self, engine: Engine, run: Run, on_progress: OnProgress) -> None:
        work = self._folder.path(f"_work/{secrets.token_hex(6)}-")
        scan = Scan(self._settings, self._detector, work)
        remaining = [planned for planned in run.waves if not planned.report]
        videos = sum(len(planned.uris) for planned in remaining)
        detector_works = self._detector_has_worked(run)
        try:
            if not engine.shares_disk:
                check_reach(scan, engine)
                scan = ship(scan)
            for planned in remaining:
                progress = partial(_scaled, on_progress, len(planned.uris) / videos)
                wave = Wave(scan, engine, detector_works, progress)
                recordings = [self._by_uri[uri] for uri in planned.uris]
                result = wave.run(recordings, self._calibrations(run, recordings), planned.calls)
                detector_works = wave.detector_works
                self._commit(run, planned, result)
                self._clear_work(work, keep=scan.shipped)
        finally:
            with suppress(StorageError):
                self._clear_work(work)

    def _calibrations(self, run: Run, recordings: Sequence[Recording]) -> dict[str, Calibration]:
        latest = run.starting_calibrations | run.learned()
        carried = {each.camera: latest.get(each.camera, Calibration()) for each in recordings}
        if self._fitted:
            return {name: own._replace(models=self._fitted) for name, own in carried.items()}
        return carried

    def _commit(self, run: Run, planned: PlannedWave, result: WaveResult) -> None:
        for row in result.rows["videos"]:
            row["settings_hash"] = self._fingerprints.video(self._by_uri[row["uri"]])
            row["scan_id"] = run.scan_id
            self._last_seen.add(row["camera"], row["recorded_at"], row.get("duration_s"))
        planned.report = _report(result, self._settings.find[0])
        with timed(planned.report.totals, "commit_s", time.perf_counter):
            self._book.save(run)
            self._folder.commit(result.rows)

    def _detector_has_worked(self, run: Run) -> bool:
        """Then meeting only the videos that it fails on does not look like a broken detector."""
        only_retries = set(self.pending.values()) == {FAILED_BEFORE}
        return run.totals()["detector_calls"] > 0 or (
            only_retries and any(status != "failed" for status in self.standing_statuses())
        )

    def _clear_work(self, work: str, keep: Sequence[str] = ()) -> None:
        """Remove this run's work files, and those of runs that were killed long ago."""
        folder, long_ago = self._folder.path("_work/"), time.time() - _ABANDONED_AFTER_S
        self._folder.store.delete(
            [
                entry.uri
                for entry in self._folder.store.list(folder)
                if entry.uri not in keep
                and _WORK_FILE.fullmatch(entry.uri.removeprefix(folder))
                and (entry.uri.startswith(work) or entry.modified < long_ago)
            ]
        )

    def _close(self, run: Run, facts: Mapping[str, object]) -> None:
        totals = run.totals()
        numbers = [name for name, kind in COLUMNS["scans"].items() if kind in ("int64", "double")]
        self._folder.record_scan(
            {
                **{name: totals[name] for name in numbers},
                **facts,
                "scan_id": run.scan_id,
                "started_at": run.started_at,
                "ended_at": datetime.now(UTC),
                "dpa_version": dpa.__version__,
                "sources": json.dumps(self._sources),
                # An endpoint's address can hold a password.
                "settings": self._settings.model_dump_json(exclude={"s3"}),
            }
        )
        self._book.close(run)


def _scaled(on_progress: OnProgress, share: float, stage: str, done: float) -> None:
    on_progress(stage, done * share)


def _report(result: WaveResult, first_class: str) -> Report:
    rows = result.rows["videos"]
    videos = [row for row in rows if row["find"] == first_class]
    counts = {
        "videos": len(videos),
        "partial": sum(row["status"] == "partial" for row in videos),
        "failed": sum(row["status"] == "failed" for row in videos),
        "events": len(result.rows["events"]),
        "samples": sum(row["samples"] for row in videos),
        "duration_s": sum(row.get("duration_s", 0) for row in videos),
        "expected_missed_events": sum(row.get("expected_missed_events", 0) for row in rows),
        "commit_s": 0.0,
    }
    # A camera whose videos all failed keeps its calibration, so that their retry starts afresh.
    cameras = {row["camera"] for row in videos if row["status"] != "failed"}
    return Report(
        # Footage of unknown time has an axis of its own, which starts again with each wave.
        calibrations={
            name: own._replace(parked=tuple(box for box in own.parked if box.first_s > _YEAR_S))
            for name, own in result.calibrations.items()
            if name in cameras
        },
        totals={**result.tally, **counts},
        troubled=[Trouble.model_validate(row) for row in videos if row["status"] != "ok"],
    )
