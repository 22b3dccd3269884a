"""Which videos a run has to scan: those whose content or relevant settings are new."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from dpa.archive.recording import Recording
from dpa.detectors.spec import DetectorSpec
from dpa.planners.choices import cheap_feature_for
from dpa.results.folder import Known
from dpa.settings import Settings

NEW, CHANGED = "new", "changed"
SETTINGS_CHANGED, FAILED_BEFORE = "settings changed", "failed before"


def _digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:20]


class Fingerprints:
    """Hashes of the settings that can change a result, and of no others."""

    def __init__(self, settings: Settings, detector: DetectorSpec, fitted: Sequence[str]) -> None:
        self._settings, self._fitted = settings, fitted
        self._evidence = _digest(
            detector.fingerprint,
            cheap_feature_for(settings),
            settings.model_dump(include={"planner", "sample_rate", "min_event_s", "stationary_s"}),
        )
        self._spending = _digest(
            settings.cap,
            fitted,
            (settings.section_size, settings.allocation) if settings.planner == "dpa" else None,
            settings.model_dump(include={"merge_gap_s", "attention", "part_s"}),
        )
        self._camera = cache(self._view_and_clock)

    def video(self, recording: Recording) -> str:
        view, clock = self._camera(recording.camera)
        # A time in the path already holds all that the camera's clock settings do to this video.
        return _digest(view, self._spending, recording.recorded_at or clock)

    def calibration(self, camera: str) -> str:
        return _digest(self._camera(camera), self._settings.find, self._fitted)

    def run(self, command: Any) -> str:
        """Equal for two commands if one may resume the other's run, on whatever engine."""
        how_it_runs = {"engine", "workers", "stall_timeout_s", "silent_after_h", "s3"}
        settings = self._settings.model_dump(exclude=how_it_runs)
        return _digest(command, self._evidence, self._spending, settings)

    def _view_and_clock(self, name: str) -> tuple[str, str]:
        view = dict(vars(self._settings.camera(name)))
        clock = view.pop("timezone"), view.pop("clock_offset_s")
        return _digest(name, self._evidence, view), _digest(clock)


def why_pending(
    recording: Recording,
    classes: Sequence[str],
    known: Mapping[tuple[str, str], Known],
    fingerprints: Fingerprints,
) -> str | None:
    """The reason to scan a video, or None if its results stand."""
    for find in classes:
        earlier = known.get((recording.entry.uri, find))
        if earlier is None:
            return NEW
        if earlier.content_version != recording.entry.version:
            return CHANGED
        if earlier.settings_hash != fingerprints.video(recording):
            return SETTINGS_CHANGED
        if earlier.will_retry:
            return FAILED_BEFORE
    return None
