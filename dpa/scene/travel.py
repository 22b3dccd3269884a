"""Whether a thing goes somewhere. Leaves, lamps and clocks do not (Wixson, 2000)."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dpa.scene.appearance import CELL, Appearance, widened
from dpa.scene.glance import FEWEST
from dpa.scene.view import ALIKE, Mark, View

SAME_THING = 6.0  # by which a mass may change in a step: what a visitor leaves behind is less


class Footage(NamedTuple):
    """A piece's RGB pictures, by their position in the survey."""

    times_s: np.ndarray
    picture: Callable[[int], np.ndarray]
    # The frames after a picture (for 1) or before it (for -1), a few a second, as far as the next.
    beside: Callable[[int, int], Iterable[np.ndarray]]


class Trail:
    """Marks that follow on from one another, by picture."""

    def __init__(self, marks: dict[int, Mark]) -> None:
        masses, contrasts, cells = zip(*marks.values(), strict=True)
        self.marks, self.first, self.last = marks, min(marks), max(marks)
        self.mass, self.contrast, self.visits = max(masses), max(contrasts), np.sum(cells, axis=0)
        self.cells = self.visits > 0
        # It keeps one shape in one place, as nothing alive does.
        self.is_rigid = len(marks) > 1 and self.visits[self.cells].mean() > ALIKE * len(marks)

    def meets(self, others: Sequence["Trail"], reach: int = 0) -> bool:
        """Whether it shares cells with one, give or take so many pictures and twice the cells."""
        moments = [(n + k, m) for n, m in self.marks.items() for k in range(-reach, reach + 1)]
        pairs = ((m, other.marks[n]) for other in others for n, m in moments if n in other.marks)
        return any((widened(ours.cells, 2 * reach) & theirs.cells).any() for ours, theirs in pairs)


def trails(marks: dict[int, list[Mark]]) -> list[Trail]:
    """Heaviest first. A mark continues the latest like it within reach, if that was just now."""
    found: list[dict[int, Mark]] = []
    ends: dict[int, list[dict[int, Mark]]] = {}
    for now, mark in ((n, mark) for n, own in sorted(marks.items()) for mark in own):
        recent = ((n, t) for n in range(now - 1, now - FEWEST - 1, -1) for t in ends.get(n, ()))
        fitting = (t for n, t in recent if n == max(t) and _follows(mark, t[n], now - n))
        if (trail := next(fitting, None)) is None:
            found.append(trail := {})
        trail[now] = mark
        ends.setdefault(now, []).append(trail)
    parts = (Trail(part) for own in found for part in _parted(own))
    return sorted(parts, key=lambda trail: -trail.mass)


def _parted(marks: dict[int, Mark]) -> list[dict[int, Mark]]:
    """Cut where it jumps to or from a fixed shape: a passer-by is not the lamp that they passed."""
    shapes = [mark.cells for mark in marks.values()]
    kept = [0, *((a & b).sum() / (a | b).sum() for a, b in pairwise(shapes)), 0]
    is_cut = (
        kept[n] < 1 - ALIKE and max(kept[n - 1 : n + 2]) > ALIKE**0.5 for n in range(1, len(marks))
    )
    parts = np.split(list(marks), 1 + np.flatnonzero(list(is_cut)))
    return [{n: marks[n] for n in part.tolist()} for part in parts]


def _follows(mark: Mark, end: Mark, steps: int) -> bool:
    ratios = mark.mass / end.mass, (mark.contrast / end.contrast) ** 2
    is_like = all(1 / SAME_THING < ratio < SAME_THING for ratio in ratios)
    return is_like and bool((widened(mark.cells, 1 + steps) & end.cells).any())


def creeps(view: View, trail: Trail) -> bool:
    """Whether it goes somewhere slowly enough for the survey's own pictures to show that."""
    if len(trail.marks) <= FEWEST:
        return False
    middles = CELL * np.array([np.argwhere(m.cells).mean(axis=0) for m in trail.marks.values()])
    steps = np.hypot(*np.diff(middles, axis=0).T)
    paths = steps.cumsum() + steps.max()  # one jump may be another thing
    return bool(_is_away(view, middles[1:] - middles[0], paths).any())


def travels(view: View, trail: Trail, footage: Footage) -> bool:
    """Tried on the frames around its ends, since a visitor who stands still also came and went."""
    ways = dict.fromkeys((end, way) for way in (1, -1) for end in (trail.first, trail.last))
    return any(_gets_away(view, trail.marks[end], footage, end, way) for end, way in ways)


def _gets_away(view: View, mark: Mark, footage: Footage, position: int, way: int) -> bool:
    """Carry a mark's points along the optical flow while they stand out, as a ripple's cease to."""
    before = Appearance(footage.picture(position))
    excess = view.excess(before.differences(view.background)).max(axis=0) * mark.cells
    start = points = CELL * (np.argwhere(excess >= np.median(excess[mark.cells])) + 0.5)
    paths, is_kept = np.zeros(len(points)), np.ones(len(points), bool)
    for after in map(Appearance, footage.beside(position, way)):
        flow = before.flow_to(after, shrink=1 + (mark.cells.mean() > 1 / 20))
        step = flow[*points.astype(int).T, ::-1]
        points = (points + step).clip(0, np.subtract(after.luma.shape, 1))
        paths, before = paths + np.hypot(*step.T), after
        stands_out = view.excess(after.differences(view.background)).max(axis=0) > 1
        is_kept &= widened(stands_out, 1)[*(points.astype(int) // CELL).T]
        if (_is_away(view, points - start, paths) & is_kept).mean() > 1 - ALIKE:
            return True
        if is_kept.mean() <= 1 - ALIKE:
            break
    return False


def _is_away(view: View, moves: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Whether each has gone a tenth of the picture's height. Steps that cancel count against it."""
    return 2 * np.hypot(*moves.T) - paths > min(view.background.luma.shape) / 10
