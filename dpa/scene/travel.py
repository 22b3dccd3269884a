"""Whether a thing goes somewhere. Leaves, lamps and clocks do not (Wixson, 2000)."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dpa.scene.appearance import CELL, Appearance, widened
from dpa.scene.glance import FEWEST_PICTURES
from dpa.scene.view import ALIKE, Mark, View

SAME_THING = 6.0  # by which a mass may change in a step: what a visitor leaves behind is less


class Footage(NamedTuple):
    """A piece's RGB pictures, by their position in the survey."""

    times_s: np.ndarray
    picture: Callable[[int], np.ndarray]
    # The frames after a picture (for 1) or before it (for -1), a few a second, as far as the next.
    beside: Callable[[int, int], Iterable[np.ndarray]]


class Trail(NamedTuple):
    """Marks that follow on from one another."""

    marks: dict[int, Mark]  # by picture, in order
    cells: np.ndarray
    mass: float  # of the heaviest

    @property
    def contrast(self) -> float:
        return max(mark.contrast for mark in self.marks.values())

    def among(self, others: Sequence["Trail"]) -> bool:
        """Trails are formed anew as the tolerance grows, so they are matched by their cells."""
        return any(
            (self.marks[n].cells & other.marks[n].cells).any()
            for other in others
            for n in self.marks.keys() & other.marks.keys()
        )

    @property
    def is_rigid(self) -> bool:
        """Whether it keeps one shape in one place, as nothing alive does."""
        sizes = [np.count_nonzero(mark.cells) for mark in self.marks.values()]
        return len(sizes) > 1 and bool(np.median(sizes) > ALIKE * self.cells.sum())


def trails(marks: dict[int, list[Mark]]) -> list[Trail]:
    """Heaviest first. A mark continues the latest like it within reach, if that was just now."""
    found: list[dict[int, Mark]] = []
    recent: list[tuple[int, dict[int, Mark]]] = []
    for position, own in sorted(marks.items()):
        recent = [(last, trail) for last, trail in recent if position - last <= FEWEST_PICTURES]
        for mark in own:
            for number, (last, trail) in enumerate(recent):
                end = trail[last]
                if (
                    last < position
                    and 1 / SAME_THING < mark.mass / end.mass < SAME_THING
                    and 1 / SAME_THING < (mark.contrast / end.contrast) ** 2 < SAME_THING
                    and (widened(mark.cells, 1 + position - last) & end.cells).any()
                ):
                    del recent[number]
                    break
            else:
                found.append(trail := {})
            trail[position] = mark
            recent.insert(0, (position, trail))
    whole = (
        Trail(t, np.any([m.cells for m in t.values()], axis=0), max(m.mass for m in t.values()))
        for t in found
    )
    return sorted(whole, key=lambda trail: -trail.mass)


def travels(view: View, trail: Trail, footage: Footage) -> bool:
    """Tried on the frames around its ends, since a visitor who stands still also came and went."""
    middles = CELL * np.array([np.argwhere(m.cells).mean(axis=0) for m in trail.marks.values()])
    steps = np.hypot(*np.diff(middles, axis=0).T)
    if (
        len(steps) > FEWEST_PICTURES
        and _is_away(view, middles[1:] - middles[0], steps.cumsum() + 2 * steps.max()).any()
    ):
        return True  # slowly enough for the survey to follow
    first, last = min(trail.marks), max(trail.marks)
    ways = dict.fromkeys([(first, 1), (last, 1), (first, -1), (last, -1)])
    return any(
        _gets_away(view, trail.marks[end], footage.picture(end), footage.beside(end, way))
        for end, way in ways
    )


def _is_away(view: View, moves: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Whether each has gone a tenth of the picture's height. Steps that cancel count against it."""
    return 2 * np.hypot(*moves.T) - paths > min(view.background.luma.shape) / 10


def _gets_away(view: View, mark: Mark, picture: np.ndarray, frames: Iterable[np.ndarray]) -> bool:
    """Carry points of a mark along the optical flow.

    A point counts only while it still stands out: water flows too, but a ripple does not last.
    """

    def standing_out(seen: Appearance) -> np.ndarray:
        return view.excess(seen.differences(view.background))

    before = Appearance(picture)
    excess = standing_out(before) * mark.cells
    cells = np.argwhere(excess >= np.median(excess[mark.cells]))
    start = points = CELL * cells + np.float32(CELL / 2)
    path, is_kept = np.zeros(len(points)), np.ones(len(points), bool)
    for after in map(Appearance, frames):
        step = before.flow_to(after, is_fine=True)[*points.astype(int).T, ::-1]
        points = (points + step).clip(0, np.subtract(after.luma.shape, 1))
        path += np.hypot(*step.T)
        is_kept &= widened(standing_out(after) > 1, 1)[*(points.astype(int) // CELL).T]
        if (_is_away(view, points - start, path) & is_kept).mean() > 1 - ALIKE:
            return True
        if is_kept.mean() <= 1 - ALIKE:
            break
        before = after
    return False
