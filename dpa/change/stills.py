"""What a camera's view looked like over time, from stored backgrounds wherever they can tell."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from dpa.detectors.interface import Area
from dpa.scene.appearance import EDGES, FLOOR, Appearance, inner_rows, widened
from dpa.scene.unrest import MARGIN
from dpa.scene.view import ALIKE, View

_GRID = 24, 32
_AROUND = 21  # cells: a thing that motion takes for scenery fills under half of such a square
_APART_S = 300  # the time for which a view is usually learned
_HELD = 0.8  # of a step's pictures, as a faint thing's blob comes and goes
_SHOWN_FOR = 15  # steps, after which a place that stays occupied is looked at again


class Reel(Protocol):
    """One camera's surveyed pictures in order, which are called moments."""

    times_s: np.ndarray
    is_key: np.ndarray  # these cost least to fetch
    areas: dict[int, list[Area]]  # what stood out from the background
    moves_s: list[float]  # when the camera was turned

    def view(self, moment: int) -> View: ...

    def frame(self, moment: int) -> Appearance | None: ...


class Still(NamedTuple):
    moment: int
    picture: Appearance
    view: View  # with the tolerance that is usual around each place
    passing: np.ndarray  # the cells in which a frame shows somebody who does not stay


def stills(reel: Reel, step_s: float, is_watched: np.ndarray) -> Iterator[Still]:
    """One for each step: the stored background, or a frame where that may be out of date.

    It may be where a blob stays for two steps, and where the index took something for scenery.
    `is_watched` is a mask of any size.
    """
    edges = np.flatnonzero(np.diff(reel.times_s // step_s, prepend=-np.inf, append=np.inf))
    steps = [range(first, stop) for first, stop in pairwise(edges)]
    watched = resized(widened(is_watched, len(is_watched) // _GRID[0]), _GRID)
    before = now = nothing = watched & False
    shown, fetched, age, stored = None, nothing, 0, None
    for step, following in pairwise([None, *steps, None]):
        after = _held(reel, following) & watched if following else nothing
        lasting, before, now = now & (before | after), now, after
        if step is None:
            continue
        moment = nearest(reel, step.start, step.stop, (step.start + step.stop - 1) / 2)
        if reel.view(moment) is not stored:
            stored = reel.view(moment)
            view, dulled = _wary(stored, _neighbours(reel, moment))
        age += 1
        is_dulled = (dulled & resized(is_watched, dulled.shape)).any()
        is_same = (lasting & fetched).sum() >= ALIKE * (lasting | fetched).sum()
        if not (is_dulled or lasting.any()):
            shown, fetched = Still(moment, view.background, view, dulled & False), nothing
        elif shown and is_same and age < (2 if is_dulled else _SHOWN_FOR):
            shown = shown._replace(moment=shown.moment if is_dulled else moment)
        elif picture := reel.frame(moment):
            passing = occupied(reel, moment) & ~widened(lasting, 1)
            shown = Still(moment, picture, view, resized(passing, dulled.shape))
            fetched, age = lasting, 0
        else:
            continue
        yield shown


def _neighbours(reel: Reel, moment: int) -> list[View]:
    """Two views of other times, or none."""
    own, times_s = reel.view(moment), reel.times_s[moment] + _APART_S * np.array([-1, 1, -2, 2])
    views = map(reel.view, np.searchsorted(reel.times_s[:-1], times_s).tolist())
    others = (each for each in views if each is not own and each.visited.shape == own.visited.shape)
    distinct = list(islice(dict.fromkeys(others), 2))
    return distinct if len(distinct) == 2 else []


def _wary(view: View, others: list[View]) -> tuple[View, np.ndarray]:
    """The view with the tolerance that is usual around each cell, and the cells that had far more.

    To motion, a thing that appears and never stirs is scenery, and its place learns to ignore it.
    A place keeps what it learned if it really stirs, or if other times taught it the same.
    """
    levels = view.tolerance.clip(0, 255).astype(np.uint8)
    usual = np.maximum([cv2.medianBlur(kind, _AROUND) for kind in levels], FLOOR)
    is_lone = view.stirring & (usual[EDGES] < MARGIN * FLOOR[EDGES])
    usual = np.where(widened(is_lone, 1), np.maximum(view.tolerance, usual), usual)
    if others:
        usual = np.maximum(usual, np.min([own.tolerance for own in (view, *others)], axis=0))
    dulled, rows = np.zeros_like(view.stirring), inner_rows(view.stirring)  # a clock is in the rim
    dulled[rows] = (view.tolerance > MARGIN * usual)[:, rows].any(axis=0)
    return replace(view, tolerance=usual), widened(dulled, -1)


def nearest(reel: Reel, first: int, stop: int, wanted: float) -> int:
    """Of these moments, a keyframe if there is one."""
    keys = first + np.flatnonzero(reel.is_key[first:stop])
    choices = keys if len(keys) else np.arange(first, stop)
    return int(choices[np.abs(choices - wanted).argmin()])


def occupied(reel: Reel, moment: int) -> np.ndarray:
    cells = np.zeros(_GRID, bool)
    for area in reel.areas.get(moment, ()):
        x, y, w, h = np.multiply(area, _GRID[::-1] * 2)
        cells[int(y) : int(np.ceil(y + h)), int(x) : int(np.ceil(x + w))] = True
    return cells


def resized(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = (
        (np.arange(new) + 0.5) * old / new for old, new in zip(cells.shape, shape, strict=True)
    )
    return cells[np.ix_(rows.astype(int), columns.astype(int))]


def _held(reel: Reel, step: range) -> np.ndarray:
    busy = [moment for moment in step if moment in reel.areas]
    if len(busy) < _HELD * len(step):
        return np.zeros(_GRID, bool)
    return np.sum([occupied(reel, moment) for moment in busy], axis=0) >= _HELD * len(step)
