"""From a foreground mask to objects: opening, closing and connected components."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from dpa.scene.light import LEVEL
from dpa.scene.sway import DRIFT, SWAY, is_swaying, within

# The usual 3x3 opening would erase a distant walker.
_OPENING, _CLOSING = np.ones((2, 2), np.uint8), np.ones((5, 5), np.uint8)
LEAST_TOLERANCE = 14  # grey levels
_LEAST_PIXELS = 8
_LEAST_MASS = 18.0  # in pixels times tolerances beyond the first
_LEAST_OUTLINE = 1.0  # sharp pixels over the root of the area; a square has about 4
_SHARP = 1.2  # tolerances across two pixels
_SHARP_RATIO = 0.22  # or this share of the brightness, in the dark and on restless water
_SHARP_LEVELS = 12.0
_DARK = 32.0  # grey levels added before taking ratios
_MOST_BLOBS = 100
_GRID = 32
_MIDDLES = (np.arange(_GRID) + 0.5) / _GRID


class Comparison(NamedTuple):
    """A picture beside a background."""

    planes: np.ndarray
    usual: np.ndarray  # the background
    expected: np.ndarray  # the background in the picture's light
    residual: np.ndarray
    strength: np.ndarray
    tolerance: np.ndarray

    def beyond_tolerance(self) -> np.ndarray:
        return cv2.threshold(self.strength, LEVEL, 255, cv2.THRESH_BINARY)[1]


class Blob(NamedTuple):
    """Sizes are fractions of the picture."""

    area: float
    score: float
    box: tuple[float, float, float, float]
    shape: str  # in hex, the bits of a grid over the box: whether each cell's middle is in it

    def within(self, region: np.ndarray | None) -> "Blob | None":
        """What remains of it in a camera's watched pixels, if that would be a blob by itself."""
        if region is None:
            return self
        (height, width), (x, y, w, h) = region.shape, self.box
        cells = np.unpackbits(np.frombuffer(bytes.fromhex(self.shape), np.uint8)).reshape(_GRID, -1)
        rows = ((y + h * _MIDDLES) * height).astype(int).clip(0, height - 1)
        columns = ((x + w * _MIDDLES) * width).astype(int).clip(0, width - 1)
        kept = cells & region[rows[:, None], columns]
        share = float(kept.sum() / cells.sum())
        if share == 1:
            return self
        odds = share * self.score, 1 - self.score  # its mass over the least mass
        if odds[0] <= odds[1]:
            return None
        left, top, across, down = (edge / _GRID for edge in cv2.boundingRect(kept))
        box = x + w * left, y + h * top, w * across, h * down
        return Blob(self.area * share, odds[0] / sum(odds), box, "")


def blob_of(pixels: np.ndarray, box: Sequence[int], size: Sequence[int], score: float) -> Blob:
    """From the mask of a box (x, y, w, h), in a picture of a size (height, width)."""
    (x, y, w, h), (height, width) = box, size
    cells = pixels[(h * _MIDDLES).astype(int)[:, None], (w * _MIDDLES).astype(int)]
    shape = np.packbits(cells | (not cells.any())).tobytes().hex()
    area = np.count_nonzero(pixels) / (height * width)
    return Blob(float(area), score, (x / width, y / height, w / width, h / height), shape)


@njit(cache=True)
def strength_of(residual: np.ndarray) -> np.ndarray:
    """Each pixel's largest departure over the planes; LEVEL is one tolerance."""
    planes = residual.reshape(3, -1)
    luma, red, blue = planes[0], planes[1], planes[2]
    strength = np.empty(len(luma), np.uint8)
    for pixel in range(len(luma)):
        high = max(luma[pixel], red[pixel], blue[pixel], np.uint8(128))
        low = min(luma[pixel], red[pixel], blue[pixel], np.uint8(128))
        strength[pixel] = max(np.uint8(high - np.uint8(128)), np.uint8(np.uint8(128) - low))
    return strength.reshape(residual.shape[1], residual.shape[2])


def components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels and OpenCV's statistics, after Chen et al.'s opening and closing (section 5.2)."""
    # An even kernel shifts the picture unless its anchor is mirrored on the way back.
    opened = cv2.dilate(cv2.erode(mask, _OPENING, anchor=(1, 1)), _OPENING, anchor=(0, 0))
    if cv2.countNonZero(opened) < _LEAST_PIXELS:
        return opened, np.zeros((1, 5), np.int32)
    closed = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, _CLOSING)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(closed, ltype=cv2.CV_16U)
    return labels, statistics


def find_blobs(mask: np.ndarray, comparison: Comparison) -> list[Blob]:
    """The components that look like objects, largest first."""
    labels, statistics = components(mask)
    height, width = mask.shape
    blobs, swaying = [], 0
    for label in 1 + np.argsort(-statistics[1:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_BLOBS]:
        x, y, w, h, area = statistics[label].tolist()
        if area < _LEAST_PIXELS:
            break
        planes, usual, expected, _, strength, tolerance = comparison
        mass, sharp = _measure(
            planes, usual, expected, tolerance, strength, labels, label, (x, y, w, h)
        )
        # Ripples and leaves stray together, so a restless place needs a larger blob.
        unrest = cv2.mean(tolerance[0, y : y + h, x : x + w])[0] / LEAST_TOLERANCE
        mass /= max(1.0, unrest / 1.5) ** 2
        if mass < _LEAST_MASS or sharp < _LEAST_OUTLINE * area**0.5:
            continue
        if is_swaying(planes, expected, labels, label, (x, y, w, h), area):
            swaying += 1
            continue
        pixels = labels[y : y + h, x : x + w] == label
        depth = min(x + w, y + h, width - x, height - y)
        blobs.append(
            (blob_of(pixels, (x, y, w, h), mask.shape, mass / (mass + _LEAST_MASS)), depth)
        )
    # A sliver at the border may have swayed in from outside, the more so if others have moved.
    least_depth = min(DRIFT + 2 if swaying >= 2 else SWAY, min(width, height) // 8)
    return [blob for blob, depth in blobs if depth >= least_depth]


@njit(cache=True)
def _measure(
    planes: np.ndarray,
    usual: np.ndarray,
    expected: np.ndarray,
    tolerance: np.ndarray,
    strength: np.ndarray,
    labels: np.ndarray,
    label: int,
    box: tuple[int, int, int, int],
) -> tuple[float, int]:
    """A component's strength beyond the tolerance, and its pixels that lie on a new, sharp edge.

    Objects bring edges of their own. Clouds, glare and soft shadows only scale the old ones.
    """
    (height, width), (x, y, w, h) = labels.shape, box
    mass, sharp = 0.0, 0
    for row in range(y, y + h):
        for column in range(x, x + w):
            if labels[row, column] != label:
                continue
            mass += max(strength[row, column] - float(LEVEL), 0.0)
            for down, right in ((0, 1), (1, 0)):
                a = within(row - down, height), within(column - right, width)
                b = within(row + down, height), within(column + right, width)
                limits = tolerance[:, row, column]
                # The relighting may itself be off, so the edge must be new to both.
                if _is_new(planes, expected, a, b, limits) and _is_new(planes, usual, a, b, limits):
                    sharp += 1
                    break
    return mass / LEVEL, sharp


@njit(cache=True)
def _is_new(
    planes: np.ndarray,
    background: np.ndarray,
    a: tuple[int, int],
    b: tuple[int, int],
    tolerance: np.ndarray,
) -> bool:
    """Whether the step between two pixels differs from the background's, in the same light."""
    ours, theirs = planes[0][a] + _DARK + planes[0][b], background[0][a] + _DARK + background[0][b]
    for plane in range(3):
        step = 0.0 + planes[plane][a] - planes[plane][b]
        old_step = (0.0 + background[plane][a] - background[plane][b]) * ours / theirs
        limit = _SHARP * tolerance[plane]
        if not plane:
            limit = min(limit, max(_SHARP_RATIO * theirs / 2, _SHARP_LEVELS))
        if abs(step - old_step) > limit:
            return True
    return False
