"""Cases from video: each chosen frame is shown to the detector once, and the answer kept."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from dpa.archive.recording import Recording
from dpa.chain.track import UNASKED
from dpa.detectors.labels import Labels
from dpa.evaluation.cases import Case
from dpa.planners.batches import ask_in_batches
from dpa.planners.choices import cheap_feature_for
from dpa.settings import Settings
from dpa.stages.replay import replay


def record_cases(
    sources: Sequence[str],
    settings: Settings,
    features: Collection[str],
    labels: Labels | None = None,
    minutes: float | None = None,
    on_unreadable: Callable[[str, str], None] | None = None,
    samples_to_ask: Callable[[int], np.ndarray] = np.arange,
) -> Iterator[Case]:
    """Cases until `minutes` of footage are reached. Without labels the answers are the truth."""
    if labels:
        labels.require_classes(settings.find)

    def keep(recordings: list[Recording]) -> list[Recording]:
        if labels:
            labels.require_match(recording.entry.uri for recording in recordings)
        return recordings if minutes is None else camera_by_camera(recordings)

    seconds = 0.0
    for clip in replay(list(sources), settings, keep, on_unreadable):
        count = len(clip.times_s)
        answers = np.full((len(settings.find), count), UNASKED, np.int8)
        tracks = {feature: clip.track(feature) for feature in features}
        own = clip.track(cheap_feature_for(settings))
        tracks["none"] = replace(own, cheap=np.full_like(own.cheap, np.nan))
        ask_in_batches(samples_to_ask(count), own, answers, clip.ask)
        truth = answers == 1
        if labels:
            truth = np.array(
                [_within(labels.spans(clip.uri, name), clip.times_s) for name in settings.find]
            )
        yield Case(clip.camera, tracks, answers, truth & tracks["none"].readable)
        seconds += count / settings.sample_rate
        if minutes is not None and seconds >= 60 * minutes:
            return


def camera_by_camera(recordings: Sequence[Recording]) -> list[Recording]:
    """An order whose every beginning is a fair sample: cameras in turn, each one's files mixed."""
    cameras = defaultdict(list)
    for recording in sorted(recordings, key=_mixed):
        cameras[recording.camera].append(recording)
    return [recording for turn in zip_longest(*cameras.values()) for recording in turn if recording]


def _mixed(recording: Recording) -> int:
    name = recording.entry.uri.rsplit("/", 1)[-1]
    return zlib.crc32(f"{recording.camera}/{name}".encode(errors="replace"))


def _within(spans: Sequence[tuple[float, float]], times_s: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.ravel(spans), times_s, "right") % 2 == 1
