"""From a foreground mask to objects: opening, closing and connected components."""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from dpa.features.light import LEVEL

# The usual 3x3 opening would erase a distant walker.
_OPENING, _CLOSING = np.ones((2, 2), np.uint8), np.ones((5, 5), np.uint8)
LEAST_TOLERANCE = 14  # grey levels
_LEAST_PIXELS = 8
_LEAST_MASS = 18.0  # in pixels times tolerances beyond the first
_LEAST_OUTLINE = 0.15
_MOST_BLOBS = 100
_GRAIN = 8  # grey levels, over the three planes, that are no error
_SWAY = 6  # pixels by which a mast, a branch or the camera may move
_SWAY_EXPLAINS = 0.45


class Comparison(NamedTuple):
    """A picture beside a background."""

    planes: np.ndarray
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
    blobs = []
    for label in 1 + np.argsort(-statistics[1:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_BLOBS]:
        x, y, w, h, area = statistics[label].tolist()
        if area < _LEAST_PIXELS:
            break
        if min(x + w, y + h, width - x, height - y) < _SWAY < min(width, height) / 8:
            continue  # a sliver at the border may have swayed in from outside
        mass, outline = _measure(labels, comparison.strength, label, x, y, w, h)
        # Ripples and leaves stray together, so a restless place needs a larger blob.
        unrest = cv2.mean(comparison.tolerance[0, y : y + h, x : x + w])[0] / LEAST_TOLERANCE
        mass /= max(1.0, unrest / 1.5) ** 2
        if mass < _LEAST_MASS or outline < _LEAST_OUTLINE:
            continue
        if not _is_swaying(
            comparison.planes, comparison.expected, labels, label, (x, y, w, h), area
        ):
            box = x / width, y / height, w / width, h / height
            blobs.append(Blob(area / mask.size, mass / (mass + _LEAST_MASS), box))
    return blobs


@njit(cache=True)
def _measure(
    labels: np.ndarray, strength: np.ndarray, label: int, x: int, y: int, w: int, h: int
) -> tuple[float, float]:
    """A component's total strength, and the share of its rim that is a sharp step.

    Objects have outlines; clouds, glare and soft shadows fade in.
    """
    height, width = labels.shape
    mass, rim, sharp = 0, 0, 0
    for row in range(y, y + h):
        for column in range(x, x + w):
            if labels[row, column] != label:
                continue
            mass += max(np.int32(strength[row, column]) - LEVEL, 0)
            for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                inside = 0 <= row + down < height and 0 <= column + right < width
                if inside and labels[row + down, column + right] != label:
                    # Scaling and compression spread a step over a few pixels.
                    inner = strength[
                        _within(row - 2 * down, height), _within(column - 2 * right, width)
                    ]
                    outer = strength[row + down, column + right]
                    rim += 1
                    sharp += max(inner, strength[row, column]) >= outer + LEVEL
    return mass / LEVEL, sharp / rim if rim else 1.0


@njit(cache=True)
def _is_swaying(
    planes: np.ndarray,
    expected: np.ndarray,
    labels: np.ndarray,
    label: int,
    box: tuple[int, int, int, int],
    area: int,
) -> bool:
    """Whether a component and its surroundings are mostly the background, moved a little."""
    (height, width), (x, y, w, h) = labels.shape, box
    step = max(1, int(np.sqrt(area / 60)))
    errors = np.zeros((2 * _SWAY + 1, 2 * _SWAY + 1), np.int64)
    for row in range(max(y - 2, 0), min(y + h + 2, height), step):
        for column in range(max(x - 2, 0), min(x + w + 2, width), step):
            near = False
            for down, right in ((0, 0), (0, 2), (0, -2), (2, 0), (-2, 0)):
                near |= labels[_within(row + down, height), _within(column + right, width)] == label
            for down in range(2 * _SWAY + 1 if near else 0):
                from_row = _within(row + down - _SWAY, height)
                for right in range(2 * _SWAY + 1):
                    from_column, error = _within(column + right - _SWAY, width), -_GRAIN
                    for plane in range(3):
                        seen = np.int64(planes[plane, row, column])
                        error += abs(seen - expected[plane, from_row, from_column])
                    errors[down, right] += max(error, 0)
    return errors.min() < _SWAY_EXPLAINS * errors[_SWAY, _SWAY]


@njit(cache=True)
def _within(index: int, size: int) -> int:
    return min(max(index, 0), size - 1)
