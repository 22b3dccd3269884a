"""Learning how far each place strays with nothing there."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import cv2
import numpy as np

from dpa.heartbeat import beat
from dpa.scene.appearance import EDGES, FLOOR, Appearance, inner_rows, spread, widened
from dpa.scene.view import Mark, View

MARGIN = 1.8  # of a tolerance over what has been seen, for the frames that have not
BLOCK = 10  # pictures: longer than a passer-by takes, and about the time between two gusts

Differences = dict[int, np.ndarray]  # by picture
Marks = dict[int, list[Mark]]


def calmest(pairs: Sequence[tuple[Appearance, Appearance]]) -> tuple[np.ndarray, np.ndarray]:
    """A first tolerance, and the cells that often stir, from successive pictures.

    Water is never still. A busy lane is, now and then, and must stay watched.
    """
    steps = ordered(_smoothed(ours.differences(theirs)) for ours, theirs in pairs)
    calm, lively = steps[(len(steps) - 1) // 4], steps[(len(steps) - 1) * 3 // 4]
    return np.maximum(FLOOR, np.float32(MARGIN**2) * _smoothed(calm)), lively[EDGES] > FLOOR[EDGES]


def grow(view: View, differences: Differences) -> Marks:
    """Take in what most stretches show outside their marks, until that changes nothing.

    Scenery strays by degrees, and so is taken in step by step. A visitor stands apart from the
    empty scene by a gap, however often they come.
    """
    sample = ordered(_smoothed(differences[n]) for n in spread(np.array(list(differences)), BLOCK))
    # Where the background is a median, no quarter of the pictures can all have a visitor.
    least = np.where(view.visited, sample[0], sample[(len(sample) - 1) // 3])
    view.tolerance = np.maximum(view.tolerance, np.float32(MARGIN**2) * least)
    marks = {position: view.marks(own) for position, own in differences.items()}
    blocks = np.array_split(list(marks), min(len(marks), max(4, len(marks) // BLOCK)))
    for _ in range(BLOCK):
        beat()
        peaks = ordered(
            _around(np.maximum.reduce([_unmarked(differences[n], marks[n]) for n in block]))
            for block in blocks
        )
        before, marks = marks, _tolerate(view, peaks[(len(peaks) - 1) * 3 // 5], differences, marks)
        if _cells(marks) >= 0.95 * _cells(before):
            break
    return marks


def withhold(view: View) -> None:
    """Take back the tolerance of small places, in which a few pictures may all show one animal.

    Water and trees are wider than that, and a clock is in the rim.
    """
    broad = _each_kind(widened, _each_kind(widened, view.tolerance, -BLOCK // 2), BLOCK // 2)
    view.unproven = np.zeros_like(broad)
    inner = inner_rows(broad[EDGES])
    view.unproven[:, inner] = (view.tolerance - broad)[:, inner]
    view.tolerance = view.tolerance - view.unproven


def absorb(
    view: View, scenery: dict[int, Mark], steps: float, differences: Differences, marks: Marks
) -> Marks:
    """Take in marks that seem to be scenery, by at most so many steps. Returns those left."""
    seen = np.maximum.reduce([differences[n] * widened(m.cells, 1) for n, m in scenery.items()])
    return _tolerate(view, np.minimum(_around(seen), steps * view.tolerance), differences, marks)


def ordered(arrays: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Sorted element by element. For a dozen pictures this is ten times as fast as np.sort."""
    stack = list(arrays)
    for low in range(len(stack)):
        for high in range(low + 1, len(stack)):
            stack[low], stack[high] = (f(stack[low], stack[high]) for f in (np.minimum, np.maximum))
    return stack


def _tolerate(view: View, seen: np.ndarray, differences: Differences, marks: Marks) -> Marks:
    wider = np.maximum(view.tolerance, np.float32(MARGIN) * seen)
    changed, view.tolerance = (wider > view.tolerance).any(axis=0), wider
    return {
        n: view.marks(differences[n]) if any(changed[mark.cells].any() for mark in own) else own
        for n, own in marks.items()
    }


def _unmarked(differences: np.ndarray, marks: list[Mark]) -> np.ndarray:
    if not marks:
        return differences
    return differences * ~widened(np.any([mark.cells for mark in marks], axis=0), 2)


def _cells(marks: Marks) -> int:
    return sum(int(np.count_nonzero(mark.cells)) for own in marks.values() for mark in own)


def _around(differences: np.ndarray) -> np.ndarray:
    """What happened in one cell may happen in the next."""
    return np.maximum(differences, _smoothed(_each_kind(widened, differences, 1)))


def _smoothed(differences: np.ndarray) -> np.ndarray:
    return _each_kind(cv2.blur, differences, (3, 3))


def _each_kind(function: Callable[..., np.ndarray], differences: np.ndarray, by: Any) -> np.ndarray:
    return np.stack([function(kind, by) for kind in differences])
