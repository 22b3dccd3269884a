"""A whole scan: run what is pending through the pipeline, and commit it wave by wave."""

import json
import math
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import dpa
from dpa import stages
from dpa.archive.recording import Recording
from dpa.ask.shipping import ship
from dpa.engine.stage import Engine, Headcount
from dpa.errors import Blame, DpaError, StorageError
from dpa.pieces import Coverage, Piece, Trouble, added, timed
from dpa.pipeline import OnProgress, Pipeline
from dpa.question import Question, Step
from dpa.results.folder import in_threads
from dpa.results.logs import Log
from dpa.results.memories import Memories
from dpa.results.schema import COLUMNS
from dpa.results.text import counted
from dpa.results.waiting import revise
from dpa.run.backlog import Backlog
from dpa.run.correcting import commit_corrections, retire
from dpa.run.history import History
from dpa.run.names import keep_inferred
from dpa.run.pending import FAILED_BEFORE
from dpa.run.recognising import commit_moves
from dpa.run.runbook import PlannedWave, Report, Run
from dpa.run.waves import into_tasks, into_waves, piece_of, share_calls, with_trials
from dpa.run.witnesses import doubted_among, witnesses_for

_ABANDONED_AFTER_S = 3 * 86400
_WORK_FILE = re.compile(r"[0-9a-f]{12}-[^/]+")

OpenEngine = Callable[[Backlog], AbstractContextManager[Engine]]


class Outcome(NamedTuple):
    """What a run did, before any interruption too."""

    scan_id: str
    totals: dict[str, float]  # as in its row of `scans`
    troubled: list[Trouble]  # the videos that were partial or failed
    resumed_videos: int  # committed before the interruption
    coverage: list[Coverage]  # by camera

    def shortfall(self) -> str | None:
        """A warning, if the budget could not cover the footage."""
        budget, needed = (int(self.totals.get(name, 0)) for name in ("budget", "calls_to_cover"))
        if not self.totals["samples"] or budget >= needed:
            return None
        share = math.ceil(1000 * needed / self.totals["samples"]) / 10
        return (
            f"the budget of {counted(budget, 'call')} is too small to cover this footage, "
            f"so events may be missing; that takes --budget {needed} ({share:g}%)"
        )


class _EveryVideoFailed(DpaError):
    pass


class Scan:
    def __init__(
        self, backlog: Backlog, on_progress: OnProgress = lambda stage, share: None
    ) -> None:
        self._backlog, self._on_progress = backlog, on_progress
        self._folder, self._question = backlog.folder, backlog.question
        self._pending = {each.entry.uri: (each, change) for each, change in backlog.pending.items()}
        # Once a video has come through, failures are those videos' own. So are those of a retry,
        # or of a single file in a sound archive.
        untried = sum(change.reason != FAILED_BEFORE for change in backlog.pending.values())
        self._has_worked = untried <= 1 and any(video.has_result for video in backlog.standing)

    def run(self, open_engine: OpenEngine) -> Outcome:
        """With nothing pending, no engine is opened."""
        backlog, engine_name = self._backlog, None
        self._folder.prepare()
        keep_inferred(self._folder, backlog.inferred)
        if backlog.corrections:
            commit_corrections(self._folder, backlog.corrections)
        if backlog.moves:
            commit_moves(self._folder, backlog.moves.values())
        self._mark_waiting(backlog.pending)
        run = self._open_run()
        resumed = int(run.totals().get("videos", 0))
        self._has_worked |= resumed > run.totals().get("failed", 0)
        if run.waves:
            with open_engine(backlog) as engine:
                engine_name = engine.name
                self._run_waves(engine, run)
        found = {
            "unchanged": max(0, len(backlog.standing) - resumed),
            "skipped": len(backlog.skipped),
        }
        if backlog.pending:
            self._mark_waiting(())
        found["retired"] = self._retire_strays(run)
        totals = self._close(run, added(backlog.costs, found), engine_name)
        return Outcome(run.scan_id, totals, run.troubled(), resumed, run.coverage())

    def _retire_strays(self, run: Run) -> int:
        """A second copy keeps its rows until its original has been read in full."""
        sound = {video.uri for video in self._backlog.standing if video.status == "ok"}
        sound |= self._pending.keys() - {video.uri for video in run.troubled()}
        strays = [video for video, needed in self._backlog.strays if not needed or needed in sound]
        if strays:
            retire(self._folder, strays)
        return len({video.uri for video in strays})

    def _mark_waiting(self, recordings: Iterable[Recording]) -> None:
        """What a killed run left outside this one's period stays marked."""
        listed = {each.entry.uri for each in self._backlog.discovery.recordings}
        rows = [
            {"uri": entry.uri, "camera": camera, "find": find, "recorded_at": recorded_at}
            for entry, camera, recorded_at, *_ in recordings
            for find in self._question.settings.find
        ]
        revise(self._folder, self._backlog.book.key, lambda row: row["uri"] not in listed, rows)

    def _open_run(self) -> Run:
        """This command's interrupted run, or a new one if that has not planned for every video."""
        backlog, settings = self._backlog, self._question.settings
        carried = backlog.carried
        if earlier := backlog.unfinished:
            earlier.drop_uncommitted_reports(backlog.known)
            if earlier.resume({uri: change.reason for uri, (_, change) in self._pending.items()}):
                return earlier
            if earlier.reports():
                self._close(earlier, {}, None)
                carried = carried | earlier.learned()
        waves = into_waves(backlog.pending, settings)
        calls: Sequence[int | None] = [None] * len(waves)
        if settings.cap and settings.cap.calls:
            asking = (each for each, change in backlog.pending.items() if change.step <= Step.ASK)
            calls = share_calls(
                waves,
                {each.entry.uri: backlog.stored_looks(each) for each in asking},
                settings.cap.calls,
            )
        planned = [
            PlannedWave(number=number, uris=[each.entry.uri for each in wave], calls=share)
            for number, (wave, share) in enumerate(zip(waves, calls, strict=True))
        ]
        cameras = {each.camera for each in backlog.pending}
        return Run.begin(planned, {name: carried[name] for name in cameras & carried.keys()})

    def _run_waves(self, engine: Engine, run: Run) -> None:
        work = f"_work/{secrets.token_hex(6)}"
        remaining = [wave for wave in run.waves if not wave.report]
        videos = sum(len(wave.uris) for wave in remaining)
        try:
            if not engine.shares_disk:
                self._equip(engine, work)
            # A wave in which every video fails waits, since the fault may be in that footage alone.
            postponed = []
            for wave in remaining:
                try:
                    self._run_wave(engine, run, wave, len(wave.uris) / videos)
                except _EveryVideoFailed:
                    if wave is remaining[-1]:
                        raise
                    postponed.append(wave)
            for wave in postponed:
                self._run_wave(engine, run, wave, 0)
        finally:
            with suppress(StorageError):
                self._clear_work(self._folder.path(work))

    def _equip(self, engine: Engine, work: str) -> None:
        """Stop now if the workers cannot share OUT, not after they have read the videos."""
        probe = Piece(f"{work}-probe", "")
        self._folder.store.write(self._folder.path(probe.uri), b"")
        engine.load([probe]).through(stages.REACH, self._question, lambda share: None)
        self._question = replace(
            self._question, shipped=ship(self._question, self._folder.path(work))
        )

    def _run_wave(self, engine: Engine, run: Run, wave: PlannedWave, share: float) -> None:
        question = replace(self._question, scan_id=run.scan_id, wave=wave.number, calls=wave.calls)
        models, pieces, asking = run.starting_models | run.learned(), list[Piece](), []
        for recording, change in map(self._pending.__getitem__, wave.uris):
            piece = piece_of(recording, self._backlog.known.get(recording.entry.uri, ()))
            asking += [len(pieces)] if change.step <= Step.ASK else []
            carried = models.get(piece.camera, [])
            pieces.append(replace(piece, is_fresh=change.step == Step.INDEX, models=carried))
        wave.fresh = [(p.video_id, p.camera, p.recorded_s) for p in pieces if not p.filed]
        self._backlog.book.save(run)
        # The driver has run an ONNX model already, which on one machine is trial enough.
        is_tried = question.detector.name == "onnx" and engine.shares_disk
        is_tried |= question.is_motion or question.is_change
        if not self._has_worked and not is_tried:
            pieces = with_trials(pieces, asking)
        pieces = self._with_memory(question, pieces)
        if question.settings.tracks:  # which run on into their neighbours, however they change
            asking = list(range(len(wave.uris)))
        if (question.can_park or question.settings.tracks) and asking:
            pieces += witnesses_for(question, History(self._folder), pieces, asking)

        pipeline = Pipeline(
            question,
            engine.load(into_tasks(pieces, question.settings.part_s, engine.cores)),
            lambda stage, done: self._on_progress(stage, done * share),
            self._check,
        )
        pipeline.index()
        pipeline.ask()
        receipts = pipeline.resolve(self._folder.new_id())

        totals = added({"videos": 0}, pipeline.seconds, *(receipt.totals for receipt in receipts))
        troubled = sorted(
            (video for each in receipts for video in each.troubled), key=lambda v: v.uri
        )
        if (
            not self._has_worked
            and troubled
            and all(video.is_ours for video in troubled)
            and len(troubled) == totals["videos"]
        ):
            raise _EveryVideoFailed(f"stopped, since on every video tried {troubled[0].error}")
        self._has_worked |= totals["videos"] > totals.get("failed", 0)
        learned = {each.camera: each.models for receipt in receipts for each in receipt.learned}
        coverage = Coverage.summed(each for receipt in receipts for each in receipt.coverage)
        wave.report = Report(models=learned, totals=totals, troubled=troubled, coverage=coverage)
        with timed(wave.report.totals, "commit_s", time.perf_counter):
            self._backlog.book.save(run)
            self._folder.commit(listing for receipt in receipts for listing in receipt.listings)
        wave.fresh = []

    def _with_memory(self, question: Question, pieces: list[Piece]) -> list[Piece]:
        """Name each camera's memory, and add the earlier clips that new ones may put right."""
        if not (cameras := sorted({piece.camera for piece in pieces if piece.is_fresh})):
            return pieces
        memories = Memories(self._folder.store, self._folder.uri)
        latest = memories.latest(question.scan_id if question.redo else "", question.wave_id)
        doubted: set[str] = set()
        if question.is_motion:
            records = in_threads(lambda camera: memories.record(camera, latest(camera)), cameras)
            doubted.update(*(record.doubted for record in records if record))
        pieces = [replace(p, memory=latest(p.camera), is_doubted=p.uri in doubted) for p in pieces]
        if doubted := doubted - {piece.uri for piece in pieces}:
            pieces += doubted_among(question, History(self._folder), doubted)
        return pieces

    def _check(self, census: Sequence[Headcount]) -> None:
        tried = [count for count in census if not count.is_witness]
        if self._has_worked or any(count.blame is None for count in tried):
            return
        # One file that cannot be reached says nothing of the others.
        faults = [c for c in tried if c.blame and (c.blame != Blame.STORAGE or c.pieces > 1)]
        if faults:
            count = sum(count.pieces for count in faults)
            raise _EveryVideoFailed(
                f"stopped, since on every video tried ({count}) {faults[0].reason}"
            )

    def _clear_work(self, work: str) -> None:
        """Remove this run's work files, and those of runs that were killed long ago."""
        folder, long_ago = self._folder.path("_work/"), time.time() - _ABANDONED_AFTER_S
        self._folder.store.delete(
            [
                entry.uri
                for entry in self._folder.store.list(folder)
                if _WORK_FILE.fullmatch(entry.uri.removeprefix(folder))
                and (entry.uri.startswith(work) or entry.modified < long_ago)
            ]
        )

    def _close(self, run: Run, more: dict[str, float], engine: str | None) -> dict[str, float]:
        totals = defaultdict(int, added(run.totals(), more))
        totals |= {
            name: int(totals[name]) for name, kind in COLUMNS["scans"].items() if kind == "int64"
        }
        Log(self._folder, "scans").add(
            {
                **{
                    name: totals[name]
                    for name, kind in COLUMNS["scans"].items()
                    if kind in ("int64", "double")
                },
                "scan_id": run.scan_id,
                "started_at": run.started_at,
                "ended_at": datetime.now(UTC),
                "dpa_version": dpa.__version__,
                "engine": engine,
                "sources": json.dumps(self._backlog.sources),
                # An endpoint's address can hold a password.
                "settings": self._question.settings.model_dump_json(exclude={"s3"}),
            }
        )
        self._backlog.book.close(run)
        return dict(totals)
