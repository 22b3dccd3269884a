"""Which videos a run has to scan: those whose content or relevant settings are new."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from dpa.archive.recording import Recording
from dpa.detectors.spec import DetectorSpec
from dpa.planners import cheap_feature_for
from dpa.results.folder import Known
from dpa.settings import Settings


def digest(*facts: Any) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:20]


class Fingerprints:
    """Hashes of the settings that can change a result, and of no others."""

    def __init__(self, settings: Settings, detector: DetectorSpec, fitted: Sequence[str]) -> None:
        self._settings = settings
        self._shared = [
            detector.fingerprint,
            cheap_feature_for(settings),
            settings.model_dump(include={"planner", "sample_rate", "min_event_s", "stationary_s"}),
        ]
        self._spending = [
            settings.cap,
            list(fitted),
            settings.section_size if settings.planner == "dpa" else None,
            settings.model_dump(include={"merge_gap_s", "attention", "part_s"}),
        ]
        self.camera = cache(self._camera)

    def _camera(self, name: str) -> str:
        """What a camera's calibration depends on."""
        return digest(name, self._shared, vars(self._settings.camera(name)))

    def video(self, recording: Recording) -> str:
        return digest(self.camera(recording.camera), self._spending, recording.recorded_at)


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
            return "new"
        if earlier.content_version != recording.entry.version:
            return "changed"
        if earlier.settings_hash != fingerprints.video(recording):
            return "settings changed"
        if earlier.will_retry:
            return "failed before"
    return None
