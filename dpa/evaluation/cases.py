"""What planners are tried on: tracks whose every answer has been recorded."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dpa.chain.track import UNASKED, Track
from dpa.detectors.interface import Box
from dpa.detectors.spec import DetectorSpec
from dpa.errors import UsageError
from dpa.planners.arrays import track_of
from dpa.planners.choices import cheap_feature_for
from dpa.planners.interface import Answers
from dpa.settings import Settings
from dpa.sheet import Replay, Sheet


class Seen(NamedTuple):
    """What the rules for parking and flicker need to know of real footage."""

    sheet: Sheet
    answers: Answers  # before any were flipped
    start_s: float | None  # since 1970
    detector: DetectorSpec


class Case(NamedTuple):
    """One video, or one part of a long one."""

    camera: str
    tracks: Mapping[str, Track]  # by cheap feature; "none" is always there
    answers: Answers  # what the detector said
    truth: np.ndarray  # (classes, samples) bool
    seen: Seen | None = None

    @property
    def readable(self) -> np.ndarray:
        return self.tracks["none"].readable

    def track(self, feature: str) -> Track:
        """A trace has no cheap feature, whichever is wanted."""
        return self.tracks.get(feature, self.tracks["none"])

    def replay(self, settings: Settings) -> Replay:
        track = self.track(cheap_feature_for(settings))
        if self.seen:
            sheet = replace(self.seen.sheet, track=track, boxes={}, anchors=set(), inferred={})
        else:
            step_s, count = 1 / settings.sample_rate, len(track.cheap)
            sheet = Sheet(track, np.arange(count) * step_s, np.zeros(count, bool), count * step_s)

        def boxes(sample: int) -> list[Box]:
            """An answer that no recorded box explains gets one that fills the picture."""
            found = self.seen.sheet.boxes.get(sample, []) if self.seen else []
            for row, name in enumerate(settings.find):
                said = self.answers[row, sample]
                if not self.seen or said != self.seen.answers[row, sample]:
                    found = [box for box in found if box.label != name]
                    found += [Box(name, 1.0, 0.0, 0.0, 1.0, 1.0)] if said == 1 else []
            return found

        return Replay(sheet, boxes)


def read_trace(path: str | Path) -> np.ndarray:
    """Presence per sample, from a text file of 0s and 1s. Spaces and commas are ignored."""
    try:
        text = Path(path).expanduser().read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise UsageError(f"cannot read the trace {path}: {error.strerror}") from None
    if stray := re.search(rb"[^01,\s]", text):
        raise UsageError(
            f"{path} is not a trace: expected only 0 and 1, "
            f"but byte {stray.start() + 1} is {stray.group().decode('latin-1')!a}"
        )
    digits = re.sub(rb"[,\s]", b"", text)
    if not digits:
        raise UsageError(f"the trace {path} is empty")
    return np.frombuffer(digits, np.uint8) == ord("1")


def trace_cases(present: np.ndarray, settings: Settings) -> list[Case]:
    """A trace as one camera with a faultless detector, in parts as a scan would cut it."""
    if present.ndim != 1 or present.dtype != bool:
        raise ValueError(f"expected one row of booleans, not {present.dtype} {present.shape}")
    size = max(round(settings.part_s * settings.sample_rate), 1)
    parts = [present[None, first : first + size] for first in range(0, len(present), size)]
    return [
        Case("trace", {"none": track_of(np.full(part.size, np.nan), seed)}, part.astype("i1"), part)
        for seed, part in enumerate(parts)
    ]


def with_flips(cases: list[Case], share: float, seed: int = 0) -> list[Case]:
    """This share of the answers reversed. A smaller share flips a subset of a larger one's."""
    if not 0 <= share <= 1:
        raise ValueError(f"the share to flip must lie between 0 and 1, not {share}")
    rng = np.random.default_rng(seed)
    flipped = []
    for case in cases:
        flip = (rng.random(case.answers.shape) < share) & (case.answers != UNASKED)
        flipped.append(case._replace(answers=case.answers ^ flip))
    return flipped
