"""How a picture looks on a grid of cells, and how it differs from another, light aside."""

from functools import cached_property, lru_cache
from threading import get_ident

import cv2
import numpy as np
from numba import njit

from dpa.scene.glance import Glance, middle

CELL = 4  # pixels; a distant walker is about one cell wide
SWAY = 12  # pixels by which wind or a shaking mast may move a thing
# The least difference that is more than compression, in half levels, for each kind: new edges,
# then luma and two chromas in a cell, then the same over a wide patch, where ripples cancel.
FLOOR = np.array([5, 16, 10, 10, 12, 6, 6], np.float32)[:, None, None]
EDGES, TONES = 0, slice(1, 4)  # places in that list

# Logarithmic, so that a figure in the dark counts as much as one in the sun. A level is about 1%.
_LUMA = (116 * np.log1p(np.arange(256) / 32)).round().astype(np.uint8)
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
        self._halves = [_halved(plane) for plane in (self.luma, *chromas)]
        self.tone = np.array([_halved(half) for half in self._halves], np.float32)

    @cached_property
    def detail(self) -> list[np.ndarray]:
        """Each plane band-passed, so that neither noise nor the slope of a soft light is left."""
        bands = [(cv2.GaussianBlur(self.luma, (3, 3), 0), cv2.blur(self.luma, (9, 9)))]
        bands += [(half, cv2.blur(half, (5, 5))) for half in self._halves[1:]]
        return [cv2.subtract(fine, broad, dtype=cv2.CV_16S) for fine, broad in bands]

    @cached_property
    def energy(self) -> np.ndarray:
        return self.overlap(self)

    @cached_property
    def _outlines(self) -> np.ndarray:
        return _halved(self.detail[0].clip(-8, 8).astype("f4"))

    @cached_property
    def glance(self) -> Glance:
        return Glance.of(self.picture)

    @cached_property
    def terms(self) -> np.ndarray:
        """What a change of light is a sum of: a curve of the colours, and a smooth field."""
        y, x = np.mgrid[-1 : 1 : len(self.tone[0]) * 1j, -1 : 1 : self.tone.shape[2] * 1j]
        a, b, c = (self.tone - 128) / 64
        colours = a, b, c, a * a, a * b, a * c, b * b, b * c, c * c
        return np.array([x**0, x, y, x * x, y * y, x * y, *colours], np.float32)

    def repeats(self, other: "Appearance") -> bool:
        """Whether every cell's change is well under the least that counts: most of a quiet day."""
        return bool((2.5 * np.abs(self.tone - other.tone) <= FLOOR[TONES]).all())

    def overlap(self, other: "Appearance") -> np.ndarray:
        """The covariance of the two pictures' detail around each cell, for each plane."""
        planes = zip(self.detail, other.detail, (CELL, CELL // 2, CELL // 2), strict=True)
        return np.array([cv2.blur(_cell_means(*own), (3, 3)) for own in planes])

    def differences(self, other: "Appearance") -> np.ndarray:
        """By kind and cell, as FLOOR lists them.

        New edges are what is left of this detail after regressing it on the other's: He et al.
        (2013), eqs. 4 and 5. The slope is drawn towards 1, as light leaves log edges as they were.
        """
        both = self.overlap(other)
        slope = (both + 1) / (other.energy + 1)
        old = slope * slope * other.energy
        left = np.maximum((self.energy - 2 * slope * both + old).sum(axis=0), 0)
        edges = np.maximum(np.sqrt(left) - _SHIMMER * np.sqrt(old.sum(axis=0)), 0)
        shifts, uneven = _less_light(self.tone - other.tone, other)
        kinds = edges, *shifts, *(cv2.blur(shift, (5, 5)) for shift in shifts)
        scale = 2 / np.hypot(1, uneven / _UNEVEN)
        return np.array([cv2.convertScaleAbs(kind, alpha=scale) for kind in kinds])

    def drift_from(self, other: "Appearance") -> np.ndarray | None:
        """How far right and down the whole view has gone, if phase correlation finds it clearly."""
        shift, clarity = cv2.phaseCorrelate(other._outlines, self._outlines)
        return 2 * np.array(shift) if clarity > 1 / 4 else None

    def flow_to(self, other: "Appearance", shrink: int = 1) -> np.ndarray:
        """Where each pixel lies in the other, as (right, down): Kroeger et al. (2016)."""
        brighter = float(middle((self.tone[0] - other.tone[0]).ravel()))
        lumas = self.luma, cv2.convertScaleAbs(other.luma, beta=brighter)
        ours, theirs = lumas if shrink == 1 else map(_halved, lumas)
        (search := _flow_search(ours.shape, get_ident())).setFinestScale(1)
        flow = search.calc(ours, theirs, None)  # type: ignore[call-overload]
        return flow if shrink == 1 else cv2.resize(shrink * flow, self.luma.shape[::-1])

    def swayed_to(self, other: "Appearance") -> "Appearance":
        """Bent towards the other, in patches wider than a walker, so never into one."""
        right, down = cv2.split(other.flow_to(self, shrink=2).clip(-SWAY, SWAY))
        way = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
        return Appearance(cv2.remap(self.picture, right, down, way, None, cv2.BORDER_REPLICATE))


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


@lru_cache(maxsize=4)  # making its buffers takes half as long as a search
def _flow_search(shape: tuple[int, ...], thread: int) -> cv2.DISOpticalFlow:
    return cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)


def _halved(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _less_light(shift: np.ndarray, lit: Appearance) -> tuple[np.ndarray, float]:
    """What a fit by Tukey's biweight, in which objects have no say, leaves; and its unevenness."""
    seen = shift[:, 2::4, 2::4].reshape(len(shift), -1)
    left = seen - (even := middle(seen)[:, None])
    if (np.abs(left) > 2).mean() < 1 / 20:  # as it mostly is
        return shift - even[:, None], 0.0
    terms = lit.terms
    given = terms[:, 2::4, 2::4].reshape(len(terms), -1)
    ridge = np.diag(np.arange(len(terms), dtype=np.float32).clip(1e-3, 0.3))
    for _ in range(2):
        error = (left * left).sum(axis=0)
        weighted = given * np.maximum(1 - error / (12 * max(float(middle(error)), 1)), 0) ** 2
        light = np.linalg.solve(weighted @ given.T + ridge, weighted @ seen.T).T
        left = seen - light @ given
    relit = (light @ terms.reshape(len(terms), -1)).reshape(shift.shape)
    return shift - relit, float(np.sqrt((seen - left).var(axis=1).sum()))


@njit(cache=True)
def _cell_means(ours: np.ndarray, theirs: np.ndarray, side: int) -> np.ndarray:
    """The mean product in each cell."""
    means = np.zeros((len(ours) // side, ours.shape[1] // side), np.float32)
    for row in range(len(means)):
        sums = np.zeros(ours.shape[1], np.int32)
        for line in range(row * side, (row + 1) * side):
            for x in range(len(sums)):
                sums[x] = np.int32(sums[x] + np.int32(ours[line, x] * theirs[line, x]))
        for x in range(side):
            for column in range(means.shape[1]):
                means[row, column] += np.float32(sums[np.uint32(column * side + x)])
    return means * np.float32(1 / side**2)
