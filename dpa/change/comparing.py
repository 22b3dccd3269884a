"""Where two pictures of one view differ, and which of them a third is like there."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from itertools import permutations

import cv2
import numpy as np

from dpa.change.stills import Still
from dpa.detectors.interface import Box
from dpa.scene.appearance import CELL, EDGES, FLOOR, SWAY, TONES, Appearance, inner_rows, widened
from dpa.scene.glance import FEWEST, middle
from dpa.scene.view import View

_MOST_PLACES = 5  # in one pair of pictures; more are the weather or the light
_TEXT_HEIGHT = 0.12  # of the picture, with the cells into which its edges spill
# Shares of a place's cells that differ: between pictures of one thing, and of two.
_SAME, _OTHER = 0.25, 0.5
_FAINTER = 3  # times, and a difference is no part of the thing
_REACH = 3  # cells, of a limb
# Cells times their tolerances beyond the first: a stark thing a twentieth of the picture across.
_EVEN_ODDS, _STARK = 27, 4


class State(Enum):
    BEFORE = -1
    NEITHER = 0  # somebody is in the way, or it is half done
    AFTER = 1


@dataclass(frozen=True)
class Place:
    """The cells in which two stills differ."""

    before: Still
    after: Still
    view: View
    cells: np.ndarray
    contrast: float  # in tolerances, in a typical cell
    box: Box

    def state(self, seen: Appearance | None) -> State:
        if seen is None or not is_comparable(seen, self.before.picture):
            return State.NEITHER
        stills = self.before, self.after
        kinds = [self._differs(seen, own.picture)[:, self.cells] for own in stills]
        old, new = (own.any(axis=0).mean() for own in kinds)
        # Somebody beside it spills edges into its rim, but no tones.
        nearer, tones = min(old, new), kinds[int(new < old)][TONES].any(axis=0).mean()
        if nearer >= _OTHER or tones > _SAME or max(old, new) < _OTHER + nearer / 2:
            return State.NEITHER
        return State.BEFORE if old < new else State.AFTER

    def step(self, ours: Appearance | None, theirs: Appearance | None) -> np.ndarray:
        """Those of its cells that differ between two frames; all, if they cannot be compared."""
        if not (ours and theirs and is_comparable(ours, theirs)):
            return self.cells
        return self.cells & self._differs(ours, theirs).any(axis=0)

    def is_replaced(self, ours: Appearance | None, theirs: Appearance | None) -> bool:
        is_clear = ours and theirs and is_comparable(ours, theirs)
        return bool(is_clear and self.step(ours, theirs)[self.cells].mean() > 1 - _SAME)

    def creeps(self, ours: Appearance | None, theirs: Appearance | None) -> bool:
        return bool(self.step(ours, theirs)[self.cells].mean() < _SAME / 2)

    def box_between(self, ours: Appearance | None, theirs: Appearance | None) -> Box:
        """Without a passer-by whom one of the stills showed beside it."""
        cells = self.step(ours, theirs)
        return _box(cells, self.box.score) if cells.any() else self.box

    def is_at_rest(self, ours: Appearance, theirs: Appearance) -> bool:
        """Somebody who stands sways, or moves a limb that is as stark as their body."""
        differs = self._differs(ours, theirs).any(axis=0)
        return bool(differs[widened(self.cells, _REACH)].sum() < FEWEST)

    @cached_property
    def holder(self) -> State:
        """The state in which the thing is there, which has its outline."""
        old, new = self.before.picture, self.after.picture
        gained, lost = (
            a.differences(b)[EDGES][self.cells].sum() for a, b in ((new, old), (old, new))
        )
        return State.AFTER if gained > lost else State.BEFORE

    def is_passing(self) -> bool:
        return bool(self.after.passing[self.cells].mean() > _OTHER)

    def has_swayed(self) -> bool:
        """Whether a short shift makes each picture like the other here: a blind or a mast swung."""
        pair = self.before.picture, self.after.picture
        return all(
            self._left_by_shift(*own) < max(self.contrast / 2, 1) for own in permutations(pair)
        )

    def _left_by_shift(self, ours: Appearance, theirs: Appearance) -> float:
        """What is around must have gone along, or a dark thing by a door passes for the door."""
        wide, reach = widened(self.cells, _REACH), 2 * SWAY
        x, y, w, h = (CELL * n for n in cv2.boundingRect(wide.view(np.uint8)))
        around = np.pad(theirs.luma, reach, "edge")[y : y + h + 2 * reach, x : x + w + 2 * reach]
        match = cv2.matchTemplate(around, ours.luma[y : y + h, x : x + w], cv2.TM_SQDIFF)
        if 2 * match.min() > match[reach, reach]:
            return self.contrast
        shift = reach - np.array(np.unravel_index(match.argmin(), match.shape))
        shifted, window = theirs.picture.copy(), np.s_[y : y + h, x : x + w]
        shifted[window] = np.roll(theirs.picture, shift, (0, 1))[window]
        excess = (ours.differences(Appearance(shifted)) / self.view.tolerance).max(axis=0)
        return float(np.median(excess[self.cells]))

    def _differs(self, ours: Appearance, theirs: Appearance) -> np.ndarray:
        """By kind and cell. Beside a stark thing, ripples and the folds of a blind do not count."""
        excess = self.view.excess(_either_way(self.view, ours, theirs))
        return excess > max(self.contrast / _FAINTER, 1)


def is_comparable(ours: Appearance, theirs: Appearance, steps: float = 4) -> bool:
    """Whether their light is alike: by medians, on which the thing that changed has no say."""
    dull, vivid = sorted(
        middle(np.abs(own.tone[1:, ::4] - 128).sum(axis=0).ravel()) for own in (ours, theirs)
    )
    is_infrared_switch = vivid > 2 * (dull + 1)
    is_alike = abs(ours.glance.brighter(theirs.glance)) < steps and not is_infrared_switch
    return ours.luma.shape == theirs.luma.shape and is_alike


def places(before: Still, after: Still, is_watched: np.ndarray) -> list[Place]:
    """Starkest first. `is_watched` is by cell."""
    if before.picture is after.picture or after.picture.repeats(before.picture):
        return []
    view = replace(after.view, tolerance=np.maximum(before.view.tolerance, after.view.tolerance))
    differences = _either_way(view, before.picture, after.picture)
    excess = view.excess(differences)
    peak, found = excess.max(axis=0), []
    is_edge = differences[EDGES] > FLOOR[EDGES]
    for cells in _parts(excess, is_watched):
        *_, w, h = cv2.boundingRect(cells.view(np.uint8))
        is_text = h < _TEXT_HEIGHT * len(cells) and not cells[inner_rows(cells)].any()
        has_outline = is_edge[widened(cells, 1)].sum() >= w + h  # as no cloud or beam has
        if has_outline and not is_text:
            contrast = float(np.median(peak[cells]))
            odds = cells.sum() * (min(contrast, _STARK) - 1) / _EVEN_ODDS
            box = _box(cells, float(odds / (1 + odds)))
            found.append(Place(before, after, view, cells, contrast, box))
    return found


def _box(cells: np.ndarray, score: float) -> Box:
    area = np.divide(cv2.boundingRect(cells.view(np.uint8)), cells.shape[::-1] * 2)
    return Box("change", score, *area.tolist())


def _parts(excess: np.ndarray, is_watched: np.ndarray) -> Iterator[np.ndarray]:
    """The starkest first, each without what is far fainter beside it.

    Unlike motion's marks, these need not be starker in a restless place: they have to last.
    """
    peak, tones = excess.max(axis=0) * is_watched, excess[TONES].max(axis=0)
    for _ in range(_MOST_PLACES):
        smooth = cv2.blur(peak, (3, 3))
        if (most := smooth.max()) <= 1:
            return
        least = max(most / _FAINTER, 1)
        labels = cv2.connectedComponents(widened(peak > least, 1).view(np.uint8))[1]
        cells = labels == labels.flat[smooth.argmax()]
        # An edge shows from two cells away; a change of tone only in its own.
        stark = cells & (peak > least)
        core = stark & ((tones > least) | widened(cells, -3))
        yield core if 2 * _FAINTER * core.sum() > stark.sum() else stark
        peak = peak * ~widened(cells, 2)


def _either_way(view: View, ours: Appearance, theirs: Appearance) -> np.ndarray:
    """A thing that has gone leaves no new edges, unless the pictures are swapped."""
    pairs = (ours, theirs), (theirs, ours)
    return np.maximum(*(replace(view, background=a).compare(b) for a, b in pairs))
