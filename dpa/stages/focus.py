"""Where to look in each event: the attention mixture on its best frames."""

from collections.abc import Sequence

import numpy as np

from dpa.attention.focus import find_focus
from dpa.detectors.counting import region_mask
from dpa.detectors.interface import Box
from dpa.stages.footage import Footage
from dpa.stages.records import Row, timed

Sighting = tuple[int, Box]  # a sample and its most prominent box

_TRIES = 2
_SURROUNDINGS = 0.25  # of the box's size
_FRAMES_WORTH_A_VIEW = 10


def focus_events(footage: Footage, events: Sequence[Sequence[Sighting]]) -> list[Row]:
    """The focus columns for each event, given its sightings."""
    candidates = [_candidates(footage, sightings) for sightings in events]
    rows = [_row(footage, sample, box[2:], "detector") for (sample, box), *_ in candidates]
    if not footage.scan.settings.attention:
        return rows
    frames, times_s = footage.survey.frames, footage.survey.index.times_s
    with timed(footage.tally, "attention_cpu_s"):
        for attempt in range(_TRIES):
            tries = [
                (event, *options[attempt])
                for event, options in enumerate(candidates)
                if rows[event]["focus_source"] == "detector" and attempt < len(options)
            ]
            for start in range(0, len(tries), 32):
                batch = tries[start : start + 32]
                own = frames[[sample for _, sample, _ in batch]]
                close = footage.neighbours(own)
                pictures = footage.pictures([*own, *close])
                for (event, sample, box), frame, other in zip(batch, own, close, strict=True):
                    apart_s = abs(float(times_s[other] - times_s[frame]))
                    if not apart_s or frame not in pictures or other not in pictures:
                        continue
                    allowed = _allowed(footage, box, *pictures[frame].shape[:2])
                    if focus := find_focus(pictures[frame], pictures[other], apart_s, allowed):
                        rows[event] = _row(footage, sample, focus, "attention")
    return rows


def _candidates(footage: Footage, sightings: Sequence[Sighting]) -> list[Sighting]:
    """The best view, then the best in which the box is somewhere else, so likely on the move."""

    def worth(sighting: Sighting) -> float:
        sample, box = sighting
        margin = min(box.x, box.y, 1 - box.x - box.w, 1 - box.y - box.h)
        in_view = 1.5 + margin if margin > 0.005 else 1
        cost = float(footage.notes.track.cost[sample])
        if cost > 1 and footage.is_at_hand(footage.neighbours(footage.survey.frames[[sample]])[0]):
            cost = 1
        size = (box.w * box.h) ** 0.25
        return box.score * size * in_view / (1 + cost / _FRAMES_WORTH_A_VIEW)

    best, *others = sorted(sightings, key=worth, reverse=True)
    elsewhere = [
        (sample, box)
        for sample, box in others
        if abs(box.x - best[1].x) > best[1].w / 2 or abs(box.y - best[1].y) > best[1].h / 2
    ]
    return [best, *(elsewhere or others)[:1]]


def _allowed(footage: Footage, box: Box, height: int, width: int) -> np.ndarray:
    """The watched pixels around the detector's box: the focus is on what the event is about."""
    margin_x, margin_y = box.w * _SURROUNDINGS + 0.02, box.h * _SURROUNDINGS + 0.02
    allowed = np.zeros((height, width), bool)
    rows = slice(
        max(0, int((box.y - margin_y) * height)), int((box.y + box.h + margin_y) * height) + 1
    )
    left, right = int((box.x - margin_x) * width), int((box.x + box.w + margin_x) * width) + 1
    allowed[rows, max(0, left) : right] = True
    region = region_mask(footage.camera, height, width)
    return allowed if region is None else allowed & region


def _row(footage: Footage, sample: int, box: Sequence[float], source: str) -> Row:
    return {
        **dict(zip(("focus_x", "focus_y", "focus_w", "focus_h"), map(float, box), strict=True)),
        "focus_source": source,
        "best_s": round(footage.part.offset_s + float(footage.notes.times_s[sample]), 3),
    }
