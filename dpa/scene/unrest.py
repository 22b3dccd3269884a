"""Learning how far each place strays with nothing there."""

from collections.abc import Iterable

import cv2
import numpy as np

from dpa.heartbeat import beat
from dpa.scene.appearance import EDGES, FLOOR, Appearance, inner_rows, spread, widened
from dpa.scene.view import STARK, Mark, View

MARGIN = 1.8  # of a tolerance over what has been seen, for the frames that have not
BLOCK = 10  # pictures: longer than a passer-by takes, and about the time between two gusts

Differences = dict[int, np.ndarray]  # by picture
Marks = dict[int, list[Mark]]


def calmest(pairs: Iterable[tuple[Appearance, Appearance]]) -> tuple[np.ndarray, np.ndarray]:
    """A first tolerance, and the cells that often stir. Water is never still; a busy lane is."""
    steps = [_smoothed(ours.differences(theirs)) for ours, theirs in pairs]
    stirring = ranked((step[EDGES] for step in steps), 3 / 4) > FLOOR[EDGES]
    return np.maximum(FLOOR, np.float32(MARGIN**2) * _smoothed(ranked(steps, 1 / 4))), stirring


def grow(view: View, differences: Differences) -> Marks:
    """Take in what most stretches show outside their marks, until that changes little.

    Scenery strays by degrees, and so is taken in step by step. A visitor stands apart from the
    empty scene by a gap, however often they come.
    """
    sample = [_smoothed(differences[n]) for n in spread(np.array(list(differences)), BLOCK)]
    # Where the background is a median, two thirds of the pictures cannot have a visitor.
    least = ranked(sample, 1 / 3) * ~view.visited
    view.tolerance = np.maximum(view.tolerance, np.float32(MARGIN**2) * least)
    _spread_along_text(view)
    marks = {n: view.marks(own) for n, own in differences.items()}
    blocks = np.array_split(list(marks), min(len(marks), max(4, len(marks) // BLOCK)))
    for _ in range(BLOCK):
        beat()
        free = differences | {
            n: differences[n] * ~view.covered(m, 2) for n, m in marks.items() if m
        }
        peaks = (around(np.maximum.reduce([free[n] for n in block])) for block in blocks)
        before, marks = marks, tolerate(view, ranked(peaks, 3 / 5), differences, marks)
        old, new = (sum(m.cells.sum() for own in s.values() for m in own) for s in (before, marks))
        if new >= 0.95 * old:
            break
    return marks


def _spread_along_text(view: View) -> None:
    """A low, starkly restless patch in the rim is a clock's seconds. Its whole line changes too."""
    low = cv2.morphologyEx(view.tolerance[EDGES], cv2.MORPH_TOPHAT, np.ones((BLOCK + 3, 1)))
    ticks = (low > STARK * FLOOR[EDGES]).view(np.uint8)
    ticks[inner_rows(ticks)] = 0
    line = cv2.dilate(ticks, np.ones((1, 2 * ticks.shape[1] // 5 + 1)))
    line = line * widened(view.background.energy[0] > STARK**2, 1)  # as far as the writing goes
    seen = view.tolerance.max(axis=2, keepdims=True)
    view.tolerance = np.maximum(view.tolerance, line * seen)


def withhold(view: View) -> None:
    """Take back the tolerance of places narrower than a tree, which may be one animal's."""
    broad = np.array([widened(widened(k, -BLOCK // 2), BLOCK // 2) for k in view.tolerance])
    view.unproven, inner = np.zeros_like(broad), inner_rows(view.stirring)
    view.unproven[:, inner] = (view.tolerance - broad)[:, inner]
    view.tolerance = view.tolerance - view.unproven


def tolerate(view: View, seen: np.ndarray, differences: Differences, marks: Marks) -> Marks:
    """Widen a view's tolerance over some differences. Returns the marks that are left."""
    wider = np.maximum(view.tolerance, np.float32(MARGIN) * seen)
    changed, view.tolerance = (wider > view.tolerance).any(axis=0), wider
    stale = (n for n, own in marks.items() if any(changed[mark.cells].any() for mark in own))
    return marks | {n: view.marks(differences[n]) for n in stale}


def around(differences: np.ndarray) -> np.ndarray:
    """What happened in one cell may happen in the next."""
    return np.maximum(differences, _smoothed(widened(kind, 1) for kind in differences))


def ranked(arrays: Iterable[np.ndarray], share: float) -> np.ndarray:
    """A quantile of each element. For a dozen pictures this is ten times as fast as sorting."""
    stack = list(arrays)
    for low in range(int((len(stack) - 1) * share) + 1):
        for high in range(low + 1, len(stack)):
            a, b = stack[low], stack[high]
            stack[low], stack[high] = np.minimum(a, b), np.maximum(a, b)
    return stack[low]


def _smoothed(kinds: Iterable[np.ndarray]) -> np.ndarray:
    return np.array([cv2.blur(kind, (3, 3)) for kind in kinds])
