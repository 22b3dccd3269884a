"""What a camera has looked like with nothing there, in each kind of light."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dpa.scene.appearance import EDGES
from dpa.scene.background import clear
from dpa.scene.blobs import Blob
from dpa.scene.unrest import BLOCK, MARGIN
from dpa.scene.view import View

_SETTLED_S = 120.0  # of footage, after which a piece knows its unrest better than memory does


class Kept(NamedTuple):
    view: View
    until_s: float  # since 1970, or NaN for footage of unknown time
    held_s: float  # for how long a visitor has been kept out of it, without a break


def take(
    memory: list[Kept], view: View, blobs: Sequence[Blob], start_s: float, stationary_s: float
) -> list[View]:
    """Learn from a view of a piece that starts at a time. The memory has the latest view last.

    Returns what the piece should be surveyed again with, if memory would change its blobs.
    """
    length_s, end_s = view.span_s[1] - view.span_s[0], start_s + view.span_s[1]
    lent, held_s = [], 0.0
    if known := recall([each.view for each in memory], view):
        _, until_s, held_s = next(each for each in memory if each.view is known)
        is_unbroken = 0 < end_s - until_s <= stationary_s
        held_s = held_s + end_s - until_s if is_unbroken else length_s
        # After a break, only what stirs is a visitor: the rest is furniture that has come.
        may_hold = length_s <= stationary_s / 2 and held_s <= stationary_s
        held_s *= may_hold and clear(view, known.background, known, view.stirring | is_unbroken)
        # Unrest counts once several clips have shown it, and fades when they no longer do.
        weight = float(np.clip(length_s / _SETTLED_S, 1 / 4, 1))
        calmed = _merged(view, view.tolerance, known, weight)
        if held_s or (not view.span_s[0] and _explains(calmed, known, view, blobs)):
            lent = [calmed, known]
        own = np.where(view.visited & (view.unproven == 0), known.tolerance, view.tolerance)
        view = _merged(view, own + view.unproven, known, weight)
    if not (memory and end_s < memory[-1].until_s):  # older footage teaches nothing
        others = [each for each in memory if not each.view.glance.is_like(view.glance, 2)]
        memory[:] = [*others, Kept(view, end_s, held_s)][-BLOCK:]
    return lent


def recall(known: Sequence[View], view: View) -> View | None:
    """The known view that is nearest in light, of those that show the same place."""
    same = (other for other in known if other.tolerance.shape == view.tolerance.shape)
    same = (other for other in same if view.glance.is_like(other.glance, np.inf))
    return min(same, key=lambda other: view.glance.apart(other.glance), default=None)


def _merged(view: View, tolerance: np.ndarray, known: View, weight: float) -> View:
    threshold = weight * view.threshold + (1 - weight) * known.threshold
    tolerance = weight * tolerance + (1 - weight) * known.tolerance
    return replace(view, tolerance=tolerance, unproven=0.0, threshold=threshold)


def _explains(calmed: View, known: View, view: View, blobs: Sequence[Blob]) -> bool:
    """Whether a blob lies where memory has more unrest, or other furniture."""
    wider = calmed.tolerance[EDGES] / view.tolerance[EDGES] * calmed.threshold / view.threshold
    is_explained = (wider > MARGIN) | (bool(blobs) and view.changed(known))
    boxes = (np.rint(blob.box * np.tile(wider.shape[::-1], 2)).astype(int) for blob in blobs)
    return any(is_explained[y : y + h, x : x + w].mean() > 1 / 2 for x, y, w, h in boxes)
