"""The moving things of the survey's pictures, and what a detector's boxes have to do with them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise

import numpy as np

from dpa.detectors.interface import Area, Box
from dpa.scene.scene import STRIDE
from dpa.scene.travel import SAME_THING

Thing = dict[int, Area]  # by sample

_APART = 0.02  # of the picture: about a cell, by which a figure's blobs may part
_RIVAL = 2.0  # times as far off as its partner must any other be, or the two may have swapped


def merged(areas: Iterable[Area]) -> list[Area]:
    """Those that touch, as one."""
    left = list(areas)
    while pair := next((p for p in combinations(left, 2) if _gap(*p) < _APART), None):
        left = [*(area for area in left if area not in pair), around(pair)]
    return left


def around(areas: Sequence[Area]) -> Area:
    x, y = np.min(areas, axis=0)[:2].tolist()
    right, bottom = (max(area[n] + area[n + 2] for area in areas) for n in (0, 1))
    return x, y, right - x, bottom - y


def things_in(moving: Mapping[int, list[Area]]) -> dict[int, list[Thing]]:
    """The things at each surveyed sample. Where paths meet they end, and new ones begin."""
    things = {sample: [{sample: area} for area in areas] for sample, areas in moving.items()}
    for before, now in pairwise(sorted(moving)):
        for place, area in enumerate(moving[now]):
            found = partner(area, moving[before])
            if found is not None and partner(moving[before][found], moving[now]) == place:
                things[now][place] = things[before][found]
                things[now][place][now] = area
    return things


def partner(area: Area, others: Sequence[Area]) -> int | None:
    """The one of a nearby picture's that is clearly the same thing."""
    alike = sorted(
        (np.hypot(*np.subtract(_middle(area), _middle(other))), number)
        for number, other in enumerate(others)
        if _gap(area, other) < max(STRIDE, *area[2:], *other[2:]) and _is_alike(area, other)
    )
    is_clear = len(alike) == 1 or (alike and _RIVAL * alike[0][0] < alike[1][0])
    return alike[0][1] if is_clear else None


def boxes_on(area: Area, boxes: Iterable[Box]) -> list[Box] | None:
    """The boxes that make up a moving area, or None if some touch it and yet do not.

    A face is too small a part of what moves, and a waving hand of a person who sits still.
    """
    touching = [box for box in boxes if shared(area, box[2:]) > 0]
    own = [box for box in touching if 2 * shared(area, box[2:]) > box.w * box.h]
    fills = 4 * sum(shared(area, box[2:]) for box in own) > area[2] * area[3]
    return own if fills or not touching else None


def carried(box: Box, before: Area, now: Area) -> Box:
    """Where a box is once its thing has moved."""
    across, down = now[2] / before[2], now[3] / before[3]
    x, y = now[0] + (box.x - before[0]) * across, now[1] + (box.y - before[1]) * down
    return box._replace(x=x, y=y, w=box.w * across, h=box.h * down)


def is_at_border(area: Area) -> bool:
    x, y, w, h = area
    return min(x, y, 1 - x - w, 1 - y - h) < _APART


def shared(a: Area, b: Area) -> float:
    return max(_overlap(a, b, 0), 0) * max(_overlap(a, b, 1), 0)


def _overlap(a: Area, b: Area, axis: int) -> float:
    return min(a[axis] + a[axis + 2], b[axis] + b[axis + 2]) - max(a[axis], b[axis])


def _gap(a: Area, b: Area) -> float:
    return -min(_overlap(a, b, 0), _overlap(a, b, 1))


def _middle(area: Area) -> tuple[float, float]:
    return area[0] + area[2] / 2, area[1] + area[3] / 2


def _is_alike(a: Area, b: Area) -> bool:
    small, large = sorted((a, b), key=lambda area: area[2] * area[3])
    return SAME_THING * small[2] * small[3] > large[2] * large[3] or is_at_border(small)
