"""What a scan has to do. Working it out writes nothing, and reads next to no video."""

import difflib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from dpa.archive.discover import Discovery, discover
from dpa.archive.period import Period
from dpa.archive.recording import Recording
from dpa.detectors import search_models
from dpa.detectors.catalog import prepare_detector
from dpa.engine.kernel_cache import make_room_for_kernels
from dpa.identity import digest
from dpa.planners.fitted import fitted_models
from dpa.question import Question
from dpa.results.attempts import Attempt, Standing
from dpa.results.folder import ResultsFolder
from dpa.run.correcting import corrected, former_cameras, opened_folders
from dpa.run.history import History
from dpa.run.names import read_inferred
from dpa.run.pending import CHANGED, NEW, Change, Comparison
from dpa.run.recognising import Recogniser
from dpa.run.runbook import RunBook
from dpa.run.silence import LastSeen
from dpa.settings import Settings
from dpa.storage.store import absolute

_TOLD_OF_REDO = "_told-of-redo"


class Backlog:
    def __init__(
        self,
        sources: Sequence[str],
        out: str,
        settings: Settings,
        period: Period,
        redo: bool = False,
    ) -> None:
        started = time.perf_counter()
        make_room_for_kernels()
        self.sources, self.period = [absolute(source) for source in sources], period
        self._folders = tuple(f"{source.rstrip('/')}/" for source in self.sources)
        self.folder, fitted = ResultsFolder(out, settings.s3), fitted_models(settings)
        self.inferred = read_inferred(self.folder)
        self.discovery = self._discover(settings)
        settings = self.discovery.settings
        listed = {each.entry.uri: each for each in self.discovery.recordings}
        detector = prepare_detector(settings, listed)
        embedding = (
            search_models.prepare(settings.search_model, "--searchable")
            if settings.searchable
            else None
        )
        self.question = Question(
            settings, detector, self.folder.uri, fitted, redo, search_model=embedding
        )
        command = sorted(self.sources), sorted(period.cameras), period.hours
        self.book = RunBook(self.folder, self.question, command)
        # Read first: a scan beside this one may commit, and no video is to be learned from twice.
        self.carried = {} if redo else self.book.carried({each.camera for each in listed.values()})
        self.unfinished = self.book.unfinished()

        history, recogniser = History(self.folder), Recogniser(self.folder, settings)
        self.known = history.of([*listed, *self.discovery.not_footage])
        # Rows that are of no footage, each with the footage that must have a result first.
        self.strays = [
            (shown, original)
            for uri, original in self.discovery.not_footage.items()
            for shown, _ in self.known.pop(uri, ())
        ] + [(shown, None) for shown, _ in opened_folders(history, listed, self._folders)]
        stored = (e for e in history.manifest.listings if e.last_uri.startswith(self._folders))
        earlier = {each.camera for each in stored if each.videos > each.markers}
        new = [each for uri, each in listed.items() if not self._has_result(uri)]
        self.forgotten = recogniser.forgotten(new)
        new = [each for each in new if each.entry.uri not in self.forgotten]
        self.moves, copies = recogniser.moved(history, new, listed)
        for uri, move in self.moves.items():
            self.known.setdefault(uri, []).extend(Standing(video, video) for video in move.after)
        self.skipped = self.discovery.skipped + [
            (uri, f"a copy of {old}") for uri, old in copies.items()
        ]

        self.comparison = Comparison(
            self.question, self.unfinished.scan_id if self.unfinished else ""
        )
        self.corrections = {} if redo else self._correct(listed)
        self.pending: dict[Recording, Change] = {}
        self.standing: list[Attempt] = []  # the last of each video that is not scanned again
        for uri, recording in listed.items():
            if uri in self.forgotten or uri in copies:
                continue
            if change := self.comparison.change(recording, self.known.get(uri, ())):
                self.pending[recording] = change
            else:
                own = (last for _, last in self.known[uri] if last.find == settings.find[0])
                self.standing.append(next(own))
        if "tracks" not in settings.model_fields_set and not redo and self._would_lose_tracks():
            settings = settings.model_copy(update={"tracks": True})
            self.question = replace(self.question, settings=settings)
        # Cameras that these sources have had, and of which they now list nothing.
        renamed = {shown.camera for own in self.known.values() for shown, _ in own}
        renamed |= {video.camera for video in (*self.corrections, *dict(self.strays))}
        missing = filter(period.has_camera, earlier - renamed - set(self.discovery.newest))
        self.absent = sorted(filter(history.has_camera, missing))
        self.warnings = [*self.discovery.warnings, *_stray_thresholds(settings)]
        cameras = map(settings.camera, {each.camera for each in listed.values()})
        if not settings.tracks and any(camera.lines or camera.zones for camera in cameras):
            self.warnings.append("lines and zones are counted only with --tracks")
        self.costs = {
            "discover_s": time.perf_counter() - started,
            "bytes_read": recogniser.bytes_read,
        }

    def stored_looks(self, recording: Recording) -> int:
        """How many frames of a video this detector has seen, as far as its results tell."""
        attempts = (shown for shown, _ in self.known.get(recording.entry.uri, ()))
        own = (video for video in attempts if self.comparison.shares_looks(recording, video))
        return max((video.detector_calls or 0 for video in own), default=0)

    def without_index(self, remember: bool) -> int:
        """The number of standing results from release 1.0, or 0 once that has been told."""
        count = sum(video.question is None and video.has_result for video in self.standing)
        if not count or self.folder.store.read(self.folder.path(_TOLD_OF_REDO)) is not None:
            return 0
        if remember:
            self.folder.store.write(self.folder.path(_TOLD_OF_REDO), b"")
        return count

    def silent_cameras(self) -> dict[str, datetime]:
        """Stored results count too, so that a camera whose footage has expired is still missed."""
        newest, last_seen = self.discovery.newest, LastSeen(self.discovery.newest)
        history = History(self.folder)
        for video in history.newest(
            lambda each: each.camera in newest or each.last_uri.startswith(self._folders)
        ):
            last_seen.add(video.camera, video.recorded_at, video.duration_s)
        arrived = any(change.reason in (NEW, CHANGED) for change in self.pending.values())
        silent = last_seen.silent(self.question.settings.silent_after_h, arrived)
        return {name: end for name, end in silent.items() if self.period.has_camera(name)}

    def _discover(self, settings: Settings) -> Discovery:
        """Twice, on the night that a camera with a table of its own gets another name."""
        found = discover(self.sources, self.folder.uri, settings, self.period, self.inferred)
        if not (unmatched := settings.cameras.keys() - found.newest.keys()):
            return found
        listed = {each.entry.uri: each for each in found.recordings}
        former = former_cameras(History(self.folder), listed, unmatched)
        former = {new: old for new, old in former.items() if new not in found.settings.cameras}
        if not former:
            return found
        self.inferred.formerly |= {digest(new): digest(old) for new, old in former.items()}
        return discover(self.sources, self.folder.uri, settings, self.period, self.inferred)

    def _correct(self, listed: Mapping[str, Recording]) -> dict[Attempt, Attempt]:
        """From here on, results of release 1.0 count as what they will have become."""
        corrections = {}
        for uri, standings in self.known.items():
            for place, (shown, last) in enumerate(standings):
                is_plain = not shown.question and shown == last and uri not in self.moves
                if is_plain and (new := corrected(self.comparison, listed[uri], shown)):
                    corrections[shown], standings[place] = new, Standing(new, new)
        return corrections

    def _would_lose_tracks(self) -> bool:
        stored = (shown for each in self.pending for shown, _ in self.known.get(each.entry.uri, ()))
        return any(map(self.comparison.has_tracks, stored))

    def _has_result(self, uri: str) -> bool:
        return any(shown.has_result for shown, _ in self.known.get(uri, ()))


def _stray_thresholds(settings: Settings) -> Iterator[str]:
    """A table may name other scans' classes, but one that is nearly this scan's is a slip."""
    tables = (camera.threshold for camera in (settings, *settings.cameras.values()))
    named = {name for table in tables if isinstance(table, dict) for name in table}
    for name in sorted(named.difference(settings.find)):
        for meant in difflib.get_close_matches(name, settings.find, n=1, cutoff=0.8):
            yield f"there is a threshold for {name}, which is not sought; did you mean {meant}?"
