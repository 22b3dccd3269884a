"""Telling an object from background that has moved a little: a swaying mast, a branch, a drift."""

import cv2
import numpy as np
from numba import njit

SWAY, DRIFT = 6, 12  # pixels by which one thing, and the whole view, may move

_GRAIN = 8  # grey levels, over the three planes, that are no mismatch
_LANDMARKS, _LANDMARK_CONTRAST, _DRIFT_REMAINING = 300, 30, 0.7
_POINTS = 60
# The share of the mismatch that may remain. A longer move matches by chance more often.
_REMAINING, _LESS_PER_PIXEL = 0.6, 0.05


@njit(cache=True)
def within(index: int, size: int) -> int:
    return min(max(index, 0), size - 1)


@njit(cache=True)
def is_swaying(
    planes: np.ndarray,
    expected: np.ndarray,
    labels: np.ndarray,
    label: int,
    box: tuple[int, int, int, int],
    area: int,
) -> bool:
    """Whether a component and its surroundings are mostly the background, shifted."""
    (height, width), (x, y, w, h) = labels.shape, box
    step = max(1, int(np.sqrt(area / _POINTS)))
    points = []
    for row in range(max(y - 2, 0), min(y + h + 2, height), step):
        for column in range(max(x - 2, 0), min(x + w + 2, width), step):
            for down, right in ((0, 0), (0, 2), (0, -2), (2, 0), (-2, 0)):
                if labels[within(row + down, height), within(column + right, width)] == label:
                    points.append((row, column))
                    break
    unmoved = [_mismatch(planes, expected, row, column, 0, 0) for row, column in points]
    total = sum(unmoved)
    # Shifts are in half pixels; beyond two pixels, whole ones are fine enough.
    shifts = [half for half in range(-2 * SWAY, 2 * SWAY + 1) if abs(half) <= 4 or half % 2 == 0]
    for down in shifts:
        for right in shifts:
            allowed = total * (_REMAINING - _LESS_PER_PIXEL * max(abs(down), abs(right)) / 2)
            for point, (row, column) in enumerate(points):
                error = _mismatch(planes, expected, row, column, down, right)
                if not (0 <= row + down / 2 <= height - 1 and 0 <= column + right / 2 <= width - 1):
                    error = min(error, unmoved[point] / 4)  # what lies outside is unknown
                allowed -= error
                if allowed <= 0:
                    break
            if allowed > 0:
                return True
    return False


@njit(cache=True, inline="always")
def _mismatch(
    planes: np.ndarray, expected: np.ndarray, row: int, column: int, down: int, right: int
) -> float:
    """A pixel against the background so many half pixels away."""
    _, height, width = planes.shape
    above, below = within(row + (down >> 1), height), within(row + (down + 1 >> 1), height)
    left, beside = within(column + (right >> 1), width), within(column + (right + 1 >> 1), width)
    error = 0.0
    for plane in range(3):
        shifted = 0.5 * expected[plane, above, left] + 0.5 * expected[plane, below, beside]
        error += abs(planes[plane, row, column] - shifted)
    return max(error - _GRAIN, 0.0)


def landmarks(luma: np.ndarray) -> np.ndarray:
    """The (row, column) of some of a picture's strongest edges."""
    contrast = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    strong = np.argwhere(contrast[DRIFT:-DRIFT, DRIFT:-DRIFT] >= _LANDMARK_CONTRAST) + DRIFT
    return np.ascontiguousarray(strong[:: 1 + len(strong) // _LANDMARKS])


@njit(cache=True)
def drift(luma: np.ndarray, expected: np.ndarray, points: np.ndarray) -> tuple[int, int]:
    """How far down and right the whole view has moved; zeros unless it clearly has."""
    errors = np.zeros((2 * DRIFT + 1, 2 * DRIFT + 1), np.int32)
    for point in range(len(points)):
        row, column = points[point, 0], points[point, 1]
        usual = np.int32(expected[row, column])
        for down in range(2 * DRIFT + 1):
            seen = luma[row + down - DRIFT, column - DRIFT : column + DRIFT + 1]
            for right in range(2 * DRIFT + 1):
                # Capped, so that an object in front of some landmarks has little say.
                errors[down, right] += min(abs(np.int32(seen[right]) - usual), _LANDMARK_CONTRAST)
    down, right = divmod(int(errors.argmin()), 2 * DRIFT + 1)
    if errors[down, right] < _DRIFT_REMAINING * errors[DRIFT, DRIFT]:
        return down - DRIFT, right - DRIFT
    return 0, 0
