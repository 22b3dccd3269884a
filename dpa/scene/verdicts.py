"""Which of a view's marks are visitors, and what the others teach about the camera."""

from itertools import pairwise

import numpy as np

from dpa.heartbeat import beat
from dpa.scene.appearance import CELL, EDGES, FLOOR, SWAY, inner_rows, spread, widened
from dpa.scene.glance import FEWEST
from dpa.scene.travel import SAME_THING, Footage, Trail, creeps, trails, travels
from dpa.scene.unrest import BLOCK, MARGIN, Differences, Marks, around, tolerate
from dpa.scene.view import ALIKE, LEAST_MASS, STARK, View

_NEAR = 2 * SWAY // CELL  # cells: how far a strong gust or a jolt reaches


class Trials:
    """A trial of travel decodes frames, so only a view's heaviest doubtful trails get one.

    The others, where the scene is restless, are held to the mass that scenery reached in those
    trials. That is the camera's threshold.
    """

    def __init__(self, view: View, differences: Differences, marks: Marks) -> None:
        self._view, self._differences, self._marks = view, differences, marks
        self._positions = spread(np.array(list(differences)), FEWEST * BLOCK)
        self._stirs = np.stack([differences[n][EDGES] > FLOOR[EDGES] for n in self._positions])
        self._trails = trails(marks)
        self._visitors = list(filter(self._is_sure, self._trails))
        self._stayed: list[Trail] = []
        self._fixed: list[Trail] = []  # those of them that are scenery

    def hold(self, footage: Footage) -> list[tuple[Trail, float]]:
        """Each trail with the odds that it is a visitor. The view learns from the others."""
        view, gusts = self._view, []
        for _ in range(BLOCK):
            beat()
            if not (trail := next(filter(self._is_doubtful, self._trails), None)):
                break
            blinks, is_fixed = self._blinks(trail), self._is_fixed(trail)
            # One that lingers in a calm place may be somebody who waits.
            sways = self._is_in_unrest(trail, _NEAR if len(trail.marks) < BLOCK / 2 else 2)
            is_plain = trail.mass >= view.sure_mass and not (blinks or is_fixed or sways)
            if is_plain or (not self._is_by_degrees(trail) and travels(view, trail, footage)):
                self._visitors.append(trail)
                continue
            self._stayed.append(trail)
            if blinks or (is_fixed and trail.mass < view.sure_mass):
                self._absorb(trail, None)
            elif is_fixed:  # to take in so much would blind its place for the rest of the time
                self._fixed.append(trail)
            elif sways:
                self._absorb(trail, view.tolerance)  # one step: a wrong verdict must not blind it
                gusts.append(trail.mass)
        if len(gusts) >= FEWEST:
            view.threshold = max(view.threshold, min(MARGIN * np.median(gusts), view.sure_mass))
        return [(trail, trail.mass / self._least_mass(trail)) for trail in self._trails]

    def _absorb(self, trail: Trail, most: np.ndarray | None) -> None:
        own = [self._differences[n] * widened(mark.cells, 1) for n, mark in trail.marks.items()]
        seen = around(np.max(own, axis=0)).clip(0, most)
        self._marks = tolerate(self._view, seen, self._differences, self._marks)
        self._trails = trails(self._marks)

    def _least_mass(self, trail: Trail) -> float:
        if trail.meets(self._fixed):
            return SAME_THING * max(trail.mass, self._view.sure_mass)
        is_near = self._is_in_unrest(trail, _NEAR)  # where travel says less, since blinds swing far
        least = self._view.threshold if is_near else LEAST_MASS
        if trail.meets(self._visitors):
            return least / (MARGIN if is_near else SAME_THING)
        is_brief = len(trail.marks) < FEWEST and trail.meets(self._stayed)
        is_glint = is_brief and not self._lingers(trail)
        return self._view.sure_mass if is_glint or _is_scrap(trail, self._visitors) else least

    def _is_doubtful(self, trail: Trail) -> bool:
        is_open = trail.mass >= LEAST_MASS and not trail.meets(self._visitors + self._stayed)
        return is_open and not _is_scrap(trail, self._visitors)

    def _is_sure(self, trail: Trail) -> bool:
        if creeps(self._view, trail) and not self._is_in_unrest(trail, 2):
            return True
        is_heavy = trail.mass >= self._view.sure_mass and not trail.is_rigid
        return is_heavy and (trail.contrast > STARK or not self._is_in_unrest(trail, 2))

    def _is_by_degrees(self, trail: Trail) -> bool:
        """Whether it is only a little more than a restless place always does. Blinds travel too."""
        unrest = self._view.tolerance[EDGES][trail.cells].mean() / FLOOR[EDGES, 0, 0]
        return bool(unrest > MARGIN and trail.contrast < STARK / 3)

    def _lingers(self, trail: Trail) -> bool:
        """Whether a calm place has such marks for a while, too far or unlike to form one trail."""
        reach, least = widened(trail.cells, 2 * _NEAR), trail.mass / SAME_THING
        moments = range(trail.first - FEWEST, trail.last + FEWEST + 1)
        like = ((n, m) for n in moments for m in self._marks.get(n, ()) if m.mass > least)
        seen = {n for n, mark in like if (mark.cells & reach).any()}
        return len(seen) >= FEWEST and not self._is_in_unrest(trail, 2)

    def _is_same(self, trail: Trail, own: int, other: int) -> bool:
        """Whether another picture has the same new edges where one of the trail's has its mark."""
        pair = [self._differences[n][EDGES][trail.marks[own].cells] for n in (own, other)]
        return bool(np.minimum(*pair).sum() > ALIKE**0.5 * np.maximum(*pair).sum())

    def _blinks(self, trail: Trail) -> bool:
        """Whether it comes back the same again and again, like a lamp."""
        starts = {each.first for each in self._trails if not each.meets(self._visitors)}
        returns = sum(self._is_same(trail, trail.first, n) for n in starts - trail.marks.keys())
        gaps = sum(b - a > 1 and self._is_same(trail, a, b) for a, b in pairwise(trail.marks))
        return returns + gaps >= FEWEST - 1

    def _is_fixed(self, trail: Trail) -> bool:
        """Whether it appeared and stayed the same, like a digit or a patch of light."""
        kept = [self._is_same(trail, a, b) for a, b in pairwise(trail.marks)]
        if not trail.is_rigid or 2 * sum(kept) <= len(kept):
            return False
        if trail.mass >= self._view.sure_mass:  # only light fills so much and is not seen to come
            return bool(trail.cells.mean() > 1 / 8) and len(trail.marks) < len(self._differences)
        # An animal may stand as still, but then something like it was close by, before or after.
        beside = (m for n in (trail.first - 1, trail.last + 1) for m in self._marks.get(n, ()))
        like = [mark for mark in beside if 1 / SAME_THING < mark.mass / trail.mass < SAME_THING]
        inner = widened(trail.cells, -1) & self._view.covered(like, _NEAR)
        return not inner[inner_rows(inner)].any()

    def _is_in_unrest(self, trail: Trail, reach: int) -> bool:
        """Whether it is by a place that often stirs without it too, or it never leaves for long."""
        is_apart = (self._positions < trail.first - 1) | (self._positions > trail.last + 1)
        if len(others := self._stirs[is_apart]) < FEWEST:
            return len(trail.marks) > FEWEST * BLOCK
        # Over a few pictures, only a broad unrest cannot be its own.
        narrow = BLOCK // 2 * (len(self._stirs) < BLOCK)
        is_restless = widened(others.sum(axis=0) > max(2 * len(others) / BLOCK, 1), -narrow)
        is_restless = widened(is_restless, narrow + reach)
        return bool(trail.visits[is_restless].sum() > ALIKE * trail.visits.sum())


def _is_scrap(trail: Trail, visitors: list[Trail]) -> bool:
    """A sliver that may have swayed in from outside, or a glimpse of a visitor close by."""
    is_at_border = not trail.cells[_NEAR:-_NEAR, _NEAR:-_NEAR].any()
    return is_at_border or (len(trail.marks) < FEWEST and trail.meets(visitors, 1))
