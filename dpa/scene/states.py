"""Which pictures show the empty scene.

A per-pixel median fails where somebody stands in one place most of the time. But empty pictures
agree with one another all over, and occupied ones seldom do, so whole pictures are grouped into
states of the scene and the states compete to be the background.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from dpa.scene.lightings import gains

CELL = 4  # pixels to a thumbnail cell's side

_MOST_PICTURES = 150
_MOST_STATES = 5
CHANGE = 12  # grey levels by which a cell must differ
_APART_S = 0.4  # pictures closer in time agree whatever they show
_EDGE_MARGIN = 1.3


class _State(NamedTuple):
    members: np.ndarray  # the leader first
    first_s: float
    last_s: float

    def surrounds(self, other: "_State") -> bool:
        return self.first_s < other.first_s and other.last_s < self.last_s


def thumbnail(picture: np.ndarray) -> np.ndarray:
    """A small copy of an RGB picture, with the three colours one above the other."""
    rows, columns = (max(1, side // CELL) for side in picture.shape[:2])
    whole_cells = picture[: rows * CELL, : columns * CELL]
    return np.vstack(
        cv2.split(cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA))
    )


def spread(items: np.ndarray, count: int) -> np.ndarray:
    """At most count items, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def empty_pictures(
    thumbnails: np.ndarray, times_s: np.ndarray, watched: np.ndarray, stationary_s: float
) -> list[np.ndarray]:
    """Of pictures in one light, those to learn backgrounds from: a group for each lasting state."""
    chosen = spread(np.arange(len(times_s)), _MOST_PICTURES)
    cells = thumbnails[chosen]
    cells = (cells / gains(cells)[:, None, None]).clip(0, 255).astype(np.uint8)
    states = _background_states(cells, times_s[chosen], watched, stationary_s)
    return [chosen[np.sort(members)] for members in states]


def _background_states(
    cells: np.ndarray, times_s: np.ndarray, watched: np.ndarray, stationary_s: float
) -> list[np.ndarray]:
    everything = np.arange(len(cells))
    if len(cells) < 3:
        return [everything]
    steps = np.abs(np.diff(cells[spread(everything, 32)].astype(np.int16), axis=0))
    restless = cv2.blur(np.sort(steps, axis=0)[len(steps) // 3].astype(np.float32), (3, 3))
    limit = np.where(watched, np.maximum(CHANGE, 8 * restless).clip(0, 255), 255).astype(np.uint8)
    distance = _changed_cells(cells.reshape(len(cells), -1), limit.ravel())
    apart = np.abs(times_s[:, None] - times_s) >= _APART_S
    nearest = np.where(apart, distance, limit.size).min(axis=1)
    slack = min(max(5.0, 2 * np.sort(nearest)[len(nearest) // 4]), 0.005 * limit.size)
    agree = (distance <= slack) & apart
    states: list[_State] = []
    while len(states) < _MOST_STATES and agree.any():
        leader = int(agree.sum(axis=1).argmax())
        members = np.array([leader, *np.flatnonzero(agree[leader])])
        states.append(_State(members, times_s[members].min(), times_s[members].max()))
        similar = distance[leader] <= 2 * slack
        agree[similar], agree[:, similar] = False, False
    if not states:
        return [everything]
    picture_s = np.ptp(times_s) / len(times_s)
    best, parked = states[0], []
    for rival in states[1:]:
        if _displaces(rival, best, cells, limit):
            if len(best.members) * picture_s >= stationary_s:
                parked.append(best.members)
            best = rival
    # A chance agreement in a crowd is no background; the median of everything is.
    if len(best.members) < 4 and not is_emptier(
        cells[best.members[0]], np.median(cells[spread(everything, 15)], axis=0), limit
    ):
        return [everything]
    return [best.members, *parked]


def _displaces(rival: _State, best: _State, cells: np.ndarray, limit: np.ndarray) -> bool:
    """What was there before and after is the background; failing that, what has no outline."""
    ours, theirs = cells[best.members[0]], cells[rival.members[0]]
    if rival.surrounds(best) and not is_emptier(ours, theirs, limit):
        return True
    if best.surrounds(rival) and len(best.members) > 2 * len(rival.members):
        return False
    return is_emptier(theirs, ours, limit)


def is_emptier(picture: np.ndarray, other: np.ndarray, limit: np.ndarray) -> bool:
    """Around the region where two pictures differ, the one that holds the object has an edge."""
    pair = picture.astype(np.float32), other.astype(np.float32)
    differs = (np.abs(pair[0] - pair[1]) > np.maximum(limit, 2 * CHANGE)).astype(np.uint8)
    square = np.ones((3, 3), np.uint8)
    differs = cv2.morphologyEx(differs, cv2.MORPH_CLOSE, square).astype(bool)
    edges = np.zeros(2)
    for axis in (0, 1):
        rim = np.diff(differs, axis=axis)
        edges += [np.abs(np.diff(one, axis=axis))[rim].sum() for one in pair]
    return bool(edges[0] * _EDGE_MARGIN < edges[1])


@njit(cache=True)
def _changed_cells(cells: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """For each pair of pictures, how many cells differ by more than their limit."""
    distance = np.zeros((len(cells), len(cells)), np.int32)
    for i in range(len(cells)):
        for j in range(i):
            a, b, count = cells[i], cells[j], np.int32(0)
            for cell in range(len(limit)):
                step = np.uint8(max(a[cell], b[cell]) - min(a[cell], b[cell]))
                count = np.int32(count + np.int32(step > limit[cell]))
            distance[i, j] = distance[j, i] = count
    return distance
