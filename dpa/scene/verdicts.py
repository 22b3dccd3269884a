"""Which of a view's marks are visitors, and what the others teach about the camera."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dpa.heartbeat import beat
from dpa.scene.appearance import CELL, EDGES, FLOOR, SWAY, inner_rows, spread, widened
from dpa.scene.glance import FEWEST_PICTURES
from dpa.scene.travel import SAME_THING, Footage, Trail, trails, travels
from dpa.scene.unrest import BLOCK, MARGIN, Differences, Marks, absorb
from dpa.scene.view import ALIKE, LEAST_MASS, STARK, View

_NEAR = 2 * SWAY // CELL  # cells: how far a strong gust or a jolt reaches


class Trials:
    """A trial of travel decodes frames, so only a view's heaviest doubtful trails get one.

    The others, where the scene is restless, are held to the mass that scenery reached in those
    trials. That is the camera's threshold.
    """

    def __init__(self, view: View, differences: Differences, marks: Marks) -> None:
        self._view, self._differences, self._marks = view, differences, marks
        self._positions = spread(np.array(list(differences)), FEWEST_PICTURES * BLOCK)
        self._stirs = np.stack([differences[n][EDGES] > FLOOR[EDGES] for n in self._positions])
        self._went: list[Trail] = []
        self._stayed: list[Trail] = []

    def hold(self, footage: Footage) -> list[tuple[Trail, float]]:
        """Each trail with the odds that it is a visitor. The view learns from the others."""
        view, every, idle = self._view, trails(self._marks), []
        for _ in range(BLOCK):
            beat()
            visitors = self._went + [trail for trail in every if self._is_sure(trail)]
            if not (trail := next((t for t in every if self._is_doubtful(t, visitors)), None)):
                break
            has_gone = travels(view, trail, footage)
            (self._went if has_gone else self._stayed).append(trail)
            if has_gone:
                continue
            is_fixture = self._is_fixture(trail, [t for t in every if not t.among(visitors)])
            if is_fixture or self._is_gust(trail):
                idle += [] if is_fixture else [trail.mass]
                steps = np.inf if is_fixture else 1  # a wrong verdict must not blind the place
                self._marks = absorb(view, trail.marks, steps, self._differences, self._marks)
                every = trails(self._marks)
        if len(idle) >= FEWEST_PICTURES:
            view.threshold = max(
                view.threshold, min(MARGIN * float(np.median(idle)), self._view.sure_mass)
            )
        visitors = self._went + [trail for trail in every if self._is_sure(trail)]
        return [(trail, self._odds(trail, visitors)) for trail in every]

    def _odds(self, trail: Trail, visitors: Sequence[Trail]) -> float:
        bar = self._view.threshold if self._is_in_unrest(trail, _NEAR) else LEAST_MASS
        if trail.among(self._went):
            return trail.mass / (bar / MARGIN if bar > LEAST_MASS else bar / SAME_THING)
        is_glint = len(trail.marks) < FEWEST_PICTURES and trail.among(self._stayed)
        is_part = not self._is_sure(trail) and _is_glimpse_of(trail, visitors)
        needs_more = is_glint or is_part or _is_at_border(trail)
        return trail.mass / (self._view.sure_mass if needs_more else bar)

    def _is_sure(self, trail: Trail) -> bool:
        is_plain = trail.contrast > STARK or not self._is_in_unrest(trail, 2)
        return trail.mass >= self._view.sure_mass and is_plain and not trail.is_rigid

    def _is_doubtful(self, trail: Trail, visitors: Sequence[Trail]) -> bool:
        return not (
            trail.mass < LEAST_MASS
            or _is_at_border(trail)
            or trail.among([*visitors, *self._stayed])
            or _is_glimpse_of(trail, visitors)
        )

    def _is_gust(self, trail: Trail) -> bool:
        """For a thing that went nowhere. One that lingers in a calm place may be somebody."""
        return self._is_in_unrest(trail, _NEAR if len(trail.marks) < BLOCK / 2 else 2)

    def _is_fixture(self, trail: Trail, others: Sequence[Trail]) -> bool:
        """For a thing that went nowhere: a lamp comes back the same, and a digit stays the same."""

        def is_same(a: int, b: int) -> bool:
            ours, theirs = (self._differences[n][EDGES][trail.marks[a].cells] for n in (a, b))
            return bool(
                np.minimum(ours, theirs).sum() > ALIKE**0.5 * np.maximum(ours, theirs).sum()
            )

        first = min(trail.marks)
        returns = [min(other.marks) for other in others if (other.cells & trail.cells).any()]
        if sum(is_same(first, n) for n in returns) >= FEWEST_PICTURES:
            return True
        kept = [is_same(a, b) for a, b in pairwise(trail.marks)]
        if trail.mass >= self._view.sure_mass or 2 * sum(kept) <= len(kept) or not trail.is_rigid:
            return False
        # An animal may stand as still, but then something like it was close by, before or after.
        reach = widened(trail.cells, _NEAR)
        return not widened(trail.cells, -1)[inner_rows(reach)].any() or not any(
            1 / SAME_THING < mark.mass / trail.mass < SAME_THING and (mark.cells & reach).any()
            for n in (first - 1, max(trail.marks) + 1)
            for mark in self._marks.get(n, ())
        )

    def _is_in_unrest(self, trail: Trail, reach: int) -> bool:
        """Whether it is by a place that often stirs without it too, or it never leaves for long."""
        first, last = min(trail.marks) - 1, max(trail.marks) + 1
        others = self._stirs[(self._positions < first) | (self._positions > last)]
        if len(others) < FEWEST_PICTURES:
            return len(trail.marks) > FEWEST_PICTURES * BLOCK
        is_restless = widened(others.sum(axis=0) > max(len(others) / 5, 1), reach)
        inside = sum(np.count_nonzero(is_restless & mark.cells) for mark in trail.marks.values())
        return bool(inside > ALIKE * sum(mark.cells.sum() for mark in trail.marks.values()))


def _is_at_border(trail: Trail) -> bool:
    """Such a sliver may have swayed in from outside the view."""
    inside = slice(_NEAR, -_NEAR)
    return not trail.cells[inside, inside].any()


def _is_glimpse_of(trail: Trail, visitors: Sequence[Trail]) -> bool:
    """Whether it is brief, and where a visitor was a moment before or after."""
    if len(trail.marks) >= FEWEST_PICTURES:
        return False
    reach, moments = widened(trail.cells, 2), range(min(trail.marks) - 1, max(trail.marks) + 2)
    marks = (visitor.marks[n] for visitor in visitors for n in moments if n in visitor.marks)
    return any((mark.cells & reach).any() for mark in marks)
