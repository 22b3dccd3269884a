"""What a camera has looked like with nothing there, in each kind of light."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from dpa.scene.appearance import EDGES, widened
from dpa.scene.background import ghosts, patch
from dpa.scene.blobs import Blob
from dpa.scene.unrest import BLOCK, MARGIN
from dpa.scene.view import View

_SETTLED_S = 120.0  # of footage, after which a piece knows its unrest better than memory does


class Kept(NamedTuple):
    view: View
    until_s: float  # since 1970, or NaN for footage of unknown time
    held_s: float  # for how long a visitor has been kept out of it, without a break


@dataclass
class Memory:
    kept: list[Kept] = field(default_factory=list)  # one for each light, the latest last

    @property
    def views(self) -> list[View]:
        return [each.view for each in self.kept]

    def take(
        self, view: View, blobs: Sequence[Blob], span_s: tuple[float, float], stationary_s: float
    ) -> list[View]:
        """Learn from a view, which loses any visitor that it holds.

        Returns what its piece should be surveyed again with, if memory would change its blobs.
        """
        length_s, known, lent, held_s = view.length_s, recall(self.views, view), [], 0.0
        if known:
            _, until_s, held_s = next(each for each in self.kept if each.view is known)
            is_unbroken = 0 <= span_s[0] - until_s + BLOCK <= stationary_s
            held_s = (held_s + span_s[1] - until_s) if is_unbroken else length_s
            # After a break, only what stirs is a visitor: the rest is furniture that has come.
            may_hold = length_s <= stationary_s / 2 and held_s <= stationary_s
            is_held = may_hold and cleared(view, known, view.stirring | is_unbroken).any()
            held_s = held_s if is_held else 0.0
            weight = min(max(length_s / _SETTLED_S, 1 / 4), 1)
            calmed = _merged(view, view.tolerance, known, weight)
            if is_held or (length_s < 2 * stationary_s and _explains(calmed, known, view, blobs)):
                lent = [calmed, known]
            own = np.where(view.visited & (view.unproven == 0), known.tolerance, view.tolerance)
            view = _merged(view, own + view.unproven, known, weight)
        if not (self.kept and span_s[1] < self.kept[-1].until_s):  # older footage teaches nothing
            others = [
                each for each in self.kept if not each.view.glance.is_like(view.glance, 1 / 2)
            ]
            self.kept = [*others, Kept(view, span_s[1], held_s)][-BLOCK:]
        return lent


def recall(known: Sequence[View], view: View) -> View | None:
    """The known view that is nearest in light, of those that show the same place."""
    same = (
        other
        for other in known
        if other.tolerance.shape == view.tolerance.shape
        and other.glance.is_grey == view.glance.is_grey
        and view.glance.shows(other.glance)
    )
    return min(same, key=lambda other: view.glance.apart(other.glance), default=None)


def cleared(view: View, other: View, where: np.ndarray | bool = True) -> np.ndarray:
    """Take out of a view the things in some cells that another lacks. Returns their cells."""
    cells = ghosts(replace(view, tolerance=other.tolerance), other.background, where)
    if cells.any():
        patch(view, other.background, cells)
        around = widened(cells, 3)  # the unrest that was learned there was the visitor's
        view.tolerance = np.where(around, other.tolerance, view.tolerance)
        view.unproven = view.unproven * ~around
        view.stirring = np.where(around, other.stirring, view.stirring)
    return cells


def _merged(view: View, tolerance: np.ndarray, known: View, weight: float) -> View:
    """Unrest counts once several clips have shown it, and fades when they no longer do."""
    return replace(
        view,
        tolerance=weight * tolerance + (1 - weight) * known.tolerance,
        unproven=0.0,
        threshold=weight * view.threshold + (1 - weight) * known.threshold,
    )


def _explains(calmed: View, known: View, view: View, blobs: Sequence[Blob]) -> bool:
    """Whether a blob lies where memory has more unrest, or other furniture."""
    if not blobs:
        return False
    wider = calmed.tolerance[EDGES] / view.tolerance[EDGES] * calmed.threshold / view.threshold
    is_wider, is_changed = wider > MARGIN, view.changed(known)
    for blob in blobs:
        x, y, w, h = (np.array(blob.box) * np.tile(wider.shape[::-1], 2)).round().astype(int)
        if (is_wider | is_changed)[y : y + h, x : x + w].mean() > 1 / 2:
            return True
    return False
