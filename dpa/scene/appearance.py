"""How a picture looks, and how it differs from another once light and sway are allowed for.

Both are measured on a grid of cells. Luma is on a log scale, so that a change of light adds to it
and a figure in the dark counts as much as one in the sun.
"""

from functools import cache, cached_property
from itertools import combinations_with_replacement

import cv2
import numpy as np
from numba import njit

from dpa.scene.glance import Glance, middle

CELL = 4  # pixels; a distant walker is about one cell wide
# The least difference that is more than compression, in half levels, for each kind: new edges,
# then luma and two chromas in a cell, then the same over a wide patch, where ripples cancel.
FLOOR = np.array([5, 16, 10, 10, 12, 6, 6], np.float32)[:, None, None]
EDGES, TONES = 0, slice(1, 4)
SWAY = 12  # pixels by which wind or a shaking mast may move a thing

_LUMA = (116 * np.log1p(np.arange(256) / 32)).round().astype(np.uint8)  # 1 is about 1% of light
_UNEVEN = 12.0  # levels of uneven relighting that leave as much over as compression does
_SHIMMER = 0.4  # of an old edge's contrast: what focus and a shift of half a pixel leave over


class Appearance:
    def __init__(self, picture: np.ndarray) -> None:
        height, width = (max(side // CELL, 8) * CELL for side in picture.shape[:2])
        if height > picture.shape[0] or width > picture.shape[1]:
            picture = cv2.resize(picture, (width, height))
        self.picture = picture[:height, :width]
        luma, *chromas = cv2.split(cv2.cvtColor(self.picture, cv2.COLOR_RGB2YCrCb))
        self.luma = cv2.LUT(luma, _LUMA)
        halves = [_halved(plane) for plane in (self.luma, *chromas)]
        self.tone = np.stack([_halved(half) for half in halves]).astype(np.float32)
        # Band-passed, so that neither noise nor the slope of a soft light is left.
        self.detail = (
            _above(cv2.GaussianBlur(self.luma, (3, 3), 0), self.luma, 9),
            *(_above(half, half, 5) for half in halves[1:]),
        )
        self.energy = _products(self.detail, self.detail)

    @cached_property
    def glance(self) -> Glance:
        return Glance.of(self.picture)

    @cached_property
    def landmarks(self) -> tuple[np.ndarray, ...]:
        """The rows and columns of pixels at the strongest edges."""
        strongest = np.argsort(self.energy[0], axis=None)[-self.energy[0].size // 25 :]
        return tuple(CELL * at + CELL // 2 for at in np.divmod(strongest, self.energy.shape[2]))

    @cached_property
    def _terms(self) -> np.ndarray:
        """What a change of light is a sum of: a tone curve, a white balance and a smooth field."""
        luma, red, blue = (self.tone - 128) / 64
        y, x = np.mgrid[-1 : 1 : len(luma) * 1j, -1 : 1 : luma.shape[1] * 1j].astype(np.float32)
        linear = luma, red, blue, x, y
        pairs = *combinations_with_replacement(linear[:3], 2), (x, x), (y, y), (x, y)
        return np.stack([x**0, *linear, *(a * b for a, b in pairs)])

    def shift_in_tone(self, other: "Appearance") -> tuple[np.ndarray, float]:
        """Each cell less the other's in this light, and how unevenly that light differs.

        The light is fitted by Tukey's biweight, so that objects have no say.
        """
        shift, terms = self.tone - other.tone, other._terms
        given, seen = (each[:, 2::4, 2::4].reshape(len(each), -1) for each in (terms, shift))
        ridge = np.diag([1e-3] + [0.3] * (len(terms) - 1)).astype(np.float32)
        left = seen - middle(seen)[:, None]
        for _ in range(3):
            error = (left * left).sum(axis=0)
            weighted = given * np.maximum(1 - error / (12 * max(float(middle(error)), 1)), 0) ** 2
            light = np.linalg.solve(weighted @ given.T + ridge, weighted @ seen.T).T
            left = seen - light @ given
        relit = (light @ terms.reshape(len(terms), -1)).reshape(shift.shape)
        return shift - relit, float(np.sqrt((seen - left).var(axis=1).sum()))

    def overlap(self, other: "Appearance") -> np.ndarray:
        """The covariance of the two pictures' detail around each cell, for each plane."""
        return _products(self.detail, other.detail)

    def differences(self, other: "Appearance") -> np.ndarray:
        """By kind and cell, as FLOOR lists them. Only edges that the other lacks count."""
        edges = _new_edges(self.energy, other.energy, self.overlap(other))
        shifts, uneven = self.shift_in_tone(other)
        kinds = [edges, *shifts, *(cv2.blur(shift, (5, 5)) for shift in shifts)]
        trust = 1 / np.hypot(1, uneven / _UNEVEN)
        return np.stack([cv2.convertScaleAbs(kind, alpha=2 * trust) for kind in kinds])

    def flow_to(self, other: "Appearance", is_fine: bool = False) -> np.ndarray:
        """Where each pixel lies in the other, as (right, down): Kroeger et al. (2016).

        A coarse one has patches wider than a walker, so no background can be bent into one.
        """
        brighter = float(middle((self.tone[0, ::3, ::3] - other.tone[0, ::3, ::3]).ravel()))
        theirs = cv2.add(other.luma, brighter)  # type: ignore[call-overload]
        if is_fine:
            return _flow(self.luma, theirs)
        coarse = _flow(_halved(self.luma), _halved(theirs))
        return cv2.resize(2 * coarse, None, fx=2, fy=2)

    def swayed(self, flow: np.ndarray) -> "Appearance":
        """This picture, bent along a flow that leads to it."""
        places = flow.clip(-SWAY, SWAY) + _pixels(*self.luma.shape)
        return Appearance(
            cv2.remap(self.picture, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        )


def spread(items: np.ndarray, count: int) -> np.ndarray:
    """At most count items, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def inner_rows(cells: np.ndarray) -> slice:
    """All but the top and the bottom, where clocks and names are burned in."""
    return slice(len(cells) // 8, -(len(cells) // 8))


def widened(cells: np.ndarray, by: int) -> np.ndarray:
    """The largest value within so many cells; a negative number gives the smallest."""
    square = np.ones((2 * abs(by) + 1,) * 2, np.uint8)
    plain = cells.view(np.uint8) if cells.dtype == bool else cells
    return (cv2.dilate if by > 0 else cv2.erode)(plain, square).view(cells.dtype)


def _halved(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _above(fine: np.ndarray, plane: np.ndarray, side: int) -> np.ndarray:
    return cv2.subtract(fine, cv2.blur(plane, (side, side)), dtype=cv2.CV_16S)


def _products(ours: tuple[np.ndarray, ...], theirs: tuple[np.ndarray, ...]) -> np.ndarray:
    sides = CELL, CELL // 2, CELL // 2
    return np.stack(
        [cv2.blur(_cell_means(*own), (3, 3)) for own in zip(ours, theirs, sides, strict=True)]
    )


@njit(cache=True)
def _cell_means(ours: np.ndarray, theirs: np.ndarray, side: int) -> np.ndarray:
    """The mean product in each cell."""
    height, width = ours.shape
    means = np.empty((height // side, width // side), np.float32)
    sums, share = np.empty(width, np.int32), np.float32(1 / side**2)
    for row in range(len(means)):
        sums[:] = 0
        for line in range(row * side, (row + 1) * side):
            a, b = ours[line], theirs[line]
            for x in range(width):
                sums[x] = np.int32(sums[x] + np.int32(a[x] * b[x]))
        for column in range(means.shape[1]):
            total = 0
            for x in range(side):
                total += sums[np.uint32(column * side + x)]
            means[row, column] = share * np.float32(total)
    return means


@njit(cache=True, fastmath=True, error_model="numpy")
def _new_edges(ours: np.ndarray, theirs: np.ndarray, both: np.ndarray) -> np.ndarray:
    """What is left of our detail after regressing it on theirs: He et al. (2013), eqs. 4 and 5.

    The slope is drawn towards 1, not 0, since light leaves a log picture's edges as they were.
    """
    one, edges = np.float32(1), np.empty_like(ours[0])
    for row in range(len(edges)):
        for column in range(edges.shape[1]):
            left = old = np.float32(0)
            for plane in range(3):
                at = plane, row, column
                slope = (both[at] + one) / (theirs[at] + one)
                old += slope * slope * theirs[at]
                left += ours[at] + slope * (slope * theirs[at] - both[at] - both[at])
            new = np.sqrt(max(left, np.float32(0))) - np.float32(_SHIMMER) * np.sqrt(old)
            edges[row, column] = max(new, np.float32(0))
    return edges


@cache
def _pixels(height: int, width: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


def _flow(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(1)
    flow.setPatchSize(8)
    flow.setPatchStride(5)
    flow.setGradientDescentIterations(8)
    return flow.calc(ours, theirs, None)  # type: ignore[call-overload]
