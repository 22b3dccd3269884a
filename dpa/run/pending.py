"""Why a video has to be scanned, and from which step."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from dpa.archive.recording import Recording
from dpa.identity import digest
from dpa.planners.choices import cheap_feature_for
from dpa.question import CLOCK, Question, Step, covers
from dpa.results.attempts import Attempt, Standing

NEW, CHANGED, MOVED, REDO = "new", "changed", "moved", "redo"
SETTINGS_CHANGED, FAILED_BEFORE = "settings changed", "failed before"
CORRECTED = "corrected"  # its camera or time is read differently, though no setting says so

_NAMING = (*CLOCK, "path_pattern")
_UNSET = digest(None)[:10]  # for a result from before a setting existed


class Change(NamedTuple):
    reason: str
    step: Step  # the first that has to run
    settings: tuple[str, ...] = ()  # those that differ


class Comparison:
    """Holds a question against stored results. `scan_id` is a stopped run's, which may resume."""

    def __init__(self, question: Question, scan_id: str = "") -> None:
        self._question, self._scan_id = question, scan_id
        self._terms, self._differences = cache(question.terms), cache(self._compare_terms)
        self._index_terms = ("sampling", "stationary_s") if question.is_motion else ("sampling",)
        self._view_of_1_0 = cache(self._digests_of_1_0)

    def change(self, recording: Recording, standings: Sequence[Standing]) -> Change | None:
        """None if the video's results stand."""
        changes = []
        for find in self._question.settings.find:
            own = sorted(
                (s for s in standings if s.last.find == find), key=lambda s: s.last.attempt_id
            )
            if not own:
                changes.append(self._new(recording, find, standings))
            elif change := self._against(recording, own[-1].last):
                changes.append(change)
            elif len(own) > 1:  # two scans at once filed it under two dates
                changes.append(Change(SETTINGS_CHANGED, Step.RESOLVE))
        if not changes:
            return None
        names = sorted({name for change in changes for name in change.settings})
        return Change(changes[0].reason, min(change.step for change in changes), tuple(names))

    def is_over_budget(self, video: Attempt) -> bool:
        """Whether a result that stands was made under a larger budget."""
        return (
            bool(video.question)
            and _stored(video.question)["budget"] != self._question.settings.budget
        )

    def has_tracks(self, video: Attempt) -> bool:
        is_sought = video.find in self._question.settings.find
        return is_sought and "tracks" in _stored(video.question or "{}")

    def shares_looks(self, recording: Recording, video: Attempt) -> bool:
        """Whether the looks behind a result are free answers to this question."""
        if not video.question or video.content_version != recording.entry.version:
            return False
        terms = self._terms(recording.camera, self._question.settings.find[0])
        names = ["detector", *(self._index_terms if self._question.is_motion else ())]
        return not self._question.redo and all(
            _stored(video.question)[n] == terms[n] for n in names
        )

    def is_only_misnamed(self, recording: Recording, video: Attempt) -> bool:
        """Whether a result of release 1.0 would stand, but for its camera or time."""
        is_sought = video.find in self._question.settings.find and video.has_result
        if video.question or not is_sought or video.content_version != recording.entry.version:
            return False
        from_path = video.recorded_at if video.path_time else None
        then = self.hash_of_1_0(recording._replace(recorded_at=from_path), video.camera)
        return video.settings_hash == then != self.hash_of_1_0(recording)

    def _new(self, recording: Recording, find: str, standings: Sequence[Standing]) -> Change:
        """Another class's scan may have left an index."""
        terms = self._terms(recording.camera, find)
        others = [
            _stored(video.question)
            for video, _ in standings
            if video.question
            and video.has_result
            and video.content_version == recording.entry.version
        ]
        if self._question.redo or not any(
            all(other[name] == terms[name] for name in self._index_terms) for other in others
        ):
            return Change(NEW, Step.INDEX)
        is_known = any(other["detector"] == terms["detector"] for other in others)
        return Change(NEW, Step.ASK, ("find",) if is_known else ("detector", "find"))

    def _against(self, recording: Recording, last: Attempt) -> Change | None:
        if last.content_version != recording.entry.version:
            return Change(CHANGED, Step.INDEX)
        if self._question.redo and last.scan_id != self._scan_id:
            return Change(REDO, Step.INDEX)
        if last.question is None:
            needs_index = self._question.settings.tracks or self._question.settings.searchable
            if needs_index or last.settings_hash != self.hash_of_1_0(recording):
                return Change(SETTINGS_CHANGED, Step.INDEX)
        else:
            steps = dict(self._differences(last.question, recording.camera, last.find))
            naming = {name: steps.pop(name) for name in _NAMING if name in steps}
            is_renamed = recording.camera != last.camera
            is_misnamed = is_renamed or _is_retimed(recording, last, bool(naming))
            steps |= naming if is_misnamed else {}
            if steps or is_misnamed:
                step = min(steps.values(), default=Step.RESOLVE) if last.has_result else Step.INDEX
                names = tuple(sorted(steps.keys() - {"sampling"}))
                return Change(SETTINGS_CHANGED if steps else CORRECTED, step, names)
        return Change(FAILED_BEFORE, Step.INDEX) if last.will_retry else None

    def _compare_terms(self, stored: str, camera: str, find: str) -> dict[str, Step]:
        old, new = _stored(stored), self._terms(camera, find)
        facts = self._question.facts(camera, find)
        steps = {name: step for name, (step, _) in facts.items()} | {"sampling": Step.INDEX}
        differing = {
            name: step for name, step in steps.items() if old.get(name, _UNSET) != new[name]
        }
        if "tracks" in differing:  # which says it all
            differing = {n: step for n, step in differing.items() if n not in ("lines", "zones")}
        return differing | ({} if covers(old["budget"], new["budget"]) else {"budget": Step.ASK})

    def hash_of_1_0(self, recording: Recording, called: str | None = None) -> str:
        """Release 1.0 stored one hash of all the settings. Its results stand while that matches."""
        view, spending, clock = self._view_of_1_0(recording.camera, called or recording.camera)
        ending = ["end"] * (recording.is_end and not called)
        return digest(view, spending, recording.recorded_at or clock, *ending)

    def _digests_of_1_0(self, camera: str, called: str) -> tuple[str, str, str]:
        settings = self._question.settings
        evidence = digest(
            self._question.detector.fingerprint,
            cheap_feature_for(settings),
            settings.model_dump(include={"planner", "sample_rate", "min_event_s", "stationary_s"}),
        )
        spending = digest(
            settings.cap,
            self._question.fitted,
            (settings.section_size, settings.allocation) if settings.planner == "dpa" else None,
            settings.model_dump(include={"merge_gap_s", "attention", "part_s"}),
        )
        own = settings.camera(camera)
        view = {
            n: getattr(own, n) for n in ("include", "exclude", "min_size", "max_size", "threshold")
        }
        clock = own.timezone, own.clock_offset_s, *["local"] * (own.metadata_clock == "local")
        return digest(called, evidence, view), spending, digest(clock)


def start_of(recording: Recording, stored: Attempt) -> datetime | None:
    length = timedelta(seconds=(stored.duration_s or 0) * recording.is_end)
    return recording.recorded_at and recording.recorded_at - length


@lru_cache(maxsize=1024)
def _stored(question: str) -> dict[str, str | None]:
    return json.loads(question)


def _is_retimed(recording: Recording, last: Attempt, clock_differs: bool) -> bool:
    """A clock setting counts only for videos whose time it may move."""
    if (start := start_of(recording, last)) and last.recorded_at:
        return abs((start - last.recorded_at).total_seconds()) >= 0.002
    if last.time_source == "metadata":
        return clock_differs
    return bool(recording.recorded_at or last.recorded_at)
