"""A whole scan: discover what is pending, then run and commit it wave by wave."""

import json
import re
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import dpa
from dpa.archive.discover import discover
from dpa.archive.period import Period
from dpa.archive.recording import Recording
from dpa.detectors.catalog import prepare_detector
from dpa.engine.local import Engine
from dpa.errors import StorageError
from dpa.results.folder import ResultsFolder
from dpa.results.schema import COLUMNS
from dpa.settings import Settings
from dpa.stages.pending import Fingerprints, why_pending
from dpa.stages.records import Calibration, Row, Scan, Tally, fitted_models, timed
from dpa.stages.runs import Run, RunBook
from dpa.stages.shipping import ship
from dpa.stages.wave import Wave
from dpa.storage.store import absolute

_ABANDONED_AFTER_S = 3 * 86400
_WORK_FILE = re.compile(r"[0-9a-f]{12}-[^/]+")

OpenEngine = Callable[[Sequence[Recording]], AbstractContextManager[Engine]]


class Outcome(NamedTuple):
    """What this invocation did."""

    totals: Tally
    troubled: list[Row]  # the `videos` row of each partial or failed video


class ArchiveScan:
    """Making one checks the settings and lists the archive; it writes nothing and reads no video."""

    def __init__(
        self, sources: Sequence[str], out: str, settings: Settings, period: Period
    ) -> None:
        self._totals = Tally()
        with timed(self._totals, "discover_s", time.perf_counter):
            self._settings, self._sources = settings, [absolute(source) for source in sources]
            self.folder = ResultsFolder(out, settings.s3)
            self._fitted = fitted_models(settings)
            self.discovery = discover(sources, self.folder.uri, settings, period)
            recordings = self.discovery.recordings
            self._detector = prepare_detector(settings, (each.entry.uri for each in recordings))
            self._fingerprints = Fingerprints(settings, self._detector, self._fitted)
            self._known = self.folder.known()
            why = partial(
                why_pending,
                classes=settings.find,
                known=self._known,
                fingerprints=self._fingerprints,
            )
            self.pending = {each: reason for each in recordings if (reason := why(each))}
        self._totals.update(
            unchanged=len(recordings) - len(self.pending), skipped=len(self.discovery.skipped)
        )

    def unread_before(self) -> int:
        """Videos that stay partial or failed from earlier runs."""
        find = self._settings.find[0]
        unchanged = (each for each in self.discovery.recordings if each not in self.pending)
        return sum(self._known[each.entry.uri, find].status != "ok" for each in unchanged)

    def last_seen(self) -> dict[str, datetime]:
        """The latest stored recording of each camera under the sources, even if it has expired."""
        latest: dict[str, datetime] = {}
        folders = tuple(f"{source.rstrip('/')}/" for source in self._sources)
        for (uri, _), known in self._known.items():
            if known.recorded_at and uri.startswith(folders):
                latest[known.camera] = max(
                    known.recorded_at, latest.get(known.camera, known.recorded_at)
                )
        return latest

    def run(self, open_engine: OpenEngine, on_progress: Callable[[str, float], None]) -> Outcome:
        """Scan what is pending. on_progress hears a stage's name and a further share of the work."""
        self.folder.prepare()
        book = RunBook(self.folder, self._sources, self._settings, self._fingerprints)
        run = book.open()
        pending = {recording.entry.uri: recording for recording in self.pending}
        tried = {uri for (uri, _), known in self._known.items() if known.scan_id == run.scan_id}
        retries = {each.entry.uri for each, why in self.pending.items() if why == "failed before"}
        book.schedule(run, pending, tried & retries)
        outcome, engine_name = Outcome(self._totals, []), None
        if run.waves:
            book.save(run)
            with open_engine(list(self.pending)) as engine:
                engine_name = engine.name
                self._run_waves(engine, book, run, outcome, on_progress)
        self._record(run, engine_name)
        book.finish()
        return outcome

    def _run_waves(
        self,
        engine: Engine,
        book: RunBook,
        run: Run,
        outcome: Outcome,
        on_progress: Callable[[str, float], None],
    ) -> None:
        pending = {recording.entry.uri: recording for recording in self.pending}
        carried = run.calibrations()
        if self._fitted:
            carried = {name: Calibration(self._fitted, own.parked) for name, own in carried.items()}
        scan = Scan(
            self._settings, self._detector, self.folder.path(f"_work/{secrets.token_hex(6)}-")
        )
        detector_works = self._detector_has_worked()
        try:
            scan = scan if engine.shares_disk else ship(scan)
            for uris, calls in zip(run.waves, run.calls, strict=True):
                share = len(uris) / sum(map(len, run.waves))
                wave = Wave(
                    scan,
                    engine,
                    detector_works,
                    lambda stage, done, share=share: on_progress(stage, done * share),  # type: ignore[misc]
                )
                rows, calibrations, tally = wave.run([pending[uri] for uri in uris], carried, calls)
                detector_works = wave.detector_works
                with timed(tally, "commit_s", time.perf_counter):
                    for row in rows["videos"]:
                        row["settings_hash"] = self._fingerprints.video(pending[row["uri"]])
                        row["scan_id"] = run.scan_id
                    book.carry_over(calibrations)
                    self.folder.commit(rows)
                    self._clear_work(scan, keep=scan.shipped)
                videos = [row for row in rows["videos"] if row["find"] == self._settings.find[0]]
                tally.update(_counts(videos, rows))
                outcome.totals.update(tally)
                outcome.troubled.extend(row for row in videos if row["status"] != "ok")
                tally.update(run.totals)
                run.totals = dict(tally)
                book.save(run)
        finally:
            with suppress(StorageError):
                self._clear_work(scan)

    def _detector_has_worked(self) -> bool:
        """Then a rerun of only the videos that it failed on does not look like a broken detector."""
        find = self._settings.find[0]
        return any(
            each not in self.pending and self._known[each.entry.uri, find].status != "failed"
            for each in self.discovery.recordings
        ) and all(why == "failed before" for why in self.pending.values())

    def _clear_work(self, scan: Scan, keep: Sequence[str] = ()) -> None:
        """Remove this run's work files, and those of runs that were killed long ago."""
        self.folder.store.delete(
            [
                entry.uri
                for entry in self.folder.store.list(self.folder.path("_work/"))
                if entry.uri not in keep
                and _WORK_FILE.fullmatch(entry.uri.removeprefix(self.folder.path("_work/")))
                and (
                    entry.uri.startswith(scan.work)
                    or entry.modified < time.time() - _ABANDONED_AFTER_S
                )
            ]
        )

    def _record(self, run: Run, engine: str | None) -> None:
        totals = {**self._totals, **run.totals}
        numbers = [name for name, kind in COLUMNS["scans"].items() if kind in ("int64", "double")]
        self.folder.record_scan(
            {
                **{name: totals.get(name, 0) for name in numbers},
                "scan_id": run.scan_id,
                "started_at": datetime.fromisoformat(run.started_at),
                "ended_at": datetime.now(UTC),
                "dpa_version": dpa.__version__,
                "engine": engine,
                "sources": json.dumps(self._sources),
                # An endpoint's address can hold a password.
                "settings": self._settings.model_dump_json(exclude={"s3"}),
            }
        )


def _counts(videos: list[Row], rows: dict[str, list[Row]]) -> dict[str, float]:
    return {
        "videos": len(videos),
        "partial": sum(row["status"] == "partial" for row in videos),
        "failed": sum(row["status"] == "failed" for row in videos),
        "events": len(rows["events"]),
        "samples": sum(row["samples"] for row in videos),
        "duration_s": sum(row.get("duration_s", 0) for row in videos),
        "expected_missed_events": sum(
            row.get("expected_missed_events", 0) for row in rows["videos"]
        ),
    }
