"""Where to look in each event: the attention mixture on its best frames."""

from collections.abc import Sequence

import numpy as np

from dpa.ask.evidence import Evidence
from dpa.ask.looks import Focus
from dpa.ask.showing import Footage
from dpa.attention.focus import find_focus
from dpa.detectors.counting import region_mask
from dpa.detectors.interface import Area, Box
from dpa.pieces import timed
from dpa.sheet import Sighting

_TRIES = 2
_BATCH = 32
_SURROUNDINGS = 0.25  # of the box's size
_FRAMES_WORTH_A_VIEW = 10


def attend(footage: Footage, events: Sequence[Sequence[Sighting]]) -> None:
    """Add a focus to each event that has none, unless enough of its sightings have been tried."""
    evidence, waiting = footage.evidence, []
    for sightings in events:
        untried = [each for each in sightings if _key(evidence, each) not in evidence.foci]
        failed = sum(evidence.foci.get(_key(evidence, each), ()) is None for each in sightings)
        if untried and not any(stored_focus(evidence, each) for each in sightings):
            waiting.append(_candidates(footage, untried)[: max(0, _TRIES - failed)])
    with timed(footage.costs, "attention_cpu_s"):
        while waiting := [options for options in waiting if options]:
            for start in range(0, len(waiting), _BATCH):
                _try(footage, [options[0] for options in waiting[start : start + _BATCH]])
            waiting = [rest for tried, *rest in waiting if not stored_focus(evidence, tried)]


def stored_focus(evidence: Evidence, sighting: Sighting) -> Area | None:
    area = evidence.foci.get(_key(evidence, sighting))
    return area if area and evidence.is_watched(area) else None


def worth(box: Box, cost: float) -> float:
    """How good a view is, given the frames to decode for it."""
    margin = min(box.x, box.y, 1 - box.x - box.w, 1 - box.y - box.h)
    in_view = 1.5 + margin if margin > 0.005 else 1
    return box.score * (box.w * box.h) ** 0.25 * in_view / (1 + cost / _FRAMES_WORTH_A_VIEW)


def _key(evidence: Evidence, sighting: Sighting) -> tuple[int, Area]:
    return int(evidence.packets[sighting[0]]), sighting[1][2:]


def _try(footage: Footage, sightings: Sequence[Sighting]) -> None:
    evidence, times_s = footage.evidence, footage.evidence.index.packets.times_s
    own = evidence.frames[[sample for sample, _ in sightings]]
    close = footage.neighbours(own)
    pictures = footage.pictures([*own, *close])
    for sighting, frame, other in zip(sightings, own, close, strict=True):
        apart_s, focus = abs(float(times_s[other] - times_s[frame])), None
        if apart_s and frame in pictures and other in pictures:
            allowed = _allowed(evidence, sighting[1], *pictures[frame].shape[:2])
            focus = find_focus(pictures[frame], pictures[other], apart_s, allowed)
        area = focus and (float(focus[0]), float(focus[1]), float(focus[2]), float(focus[3]))
        evidence.foci[_key(evidence, sighting)] = area
        footage.round.foci.append(Focus(*_key(evidence, sighting), area))


def _candidates(footage: Footage, sightings: Sequence[Sighting]) -> list[Sighting]:
    """The best view, then the best in which the box is somewhere else, so likely on the move."""

    def worth_now(sighting: Sighting) -> float:
        sample, box = sighting
        (neighbour,) = footage.neighbours(footage.evidence.frames[[sample]])
        cost = float(footage.evidence.sheet.track.cost[sample])
        return worth(box, 1 if footage.is_at_hand(neighbour) else cost)

    best, *others = sorted(sightings, key=worth_now, reverse=True)
    elsewhere = [
        (sample, box)
        for sample, box in others
        if abs(box.x - best[1].x) > best[1].w / 2 or abs(box.y - best[1].y) > best[1].h / 2
    ]
    return [best, *(elsewhere or others)[:1]]


def _allowed(evidence: Evidence, box: Box, height: int, width: int) -> np.ndarray:
    """The watched pixels around the detector's box: the focus is on what the event is about."""
    margin_x, margin_y = box.w * _SURROUNDINGS + 0.02, box.h * _SURROUNDINGS + 0.02
    allowed = np.zeros((height, width), bool)
    rows = slice(
        max(0, int((box.y - margin_y) * height)), int((box.y + box.h + margin_y) * height) + 1
    )
    left, right = int((box.x - margin_x) * width), int((box.x + box.w + margin_x) * width) + 1
    allowed[rows, max(0, left) : right] = True
    region = region_mask(evidence.camera, height, width)
    return allowed if region is None else allowed & region
