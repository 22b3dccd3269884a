"""Finding burned-in clocks, whose digits change like small objects."""

import cv2
import numpy as np

_STROKE_CONTRAST = 60
_TICKING = 0.65  # share of pictures in which the seconds change
_OFTEN = 0.35
_MARGIN = 0.35  # clocks sit near the top or the bottom
_TALLEST_TEXT = 0.16
_LINE_BEFORE, _LINE_AFTER = 14, 4  # in text heights: the date and hours, then AM or PM


def clock_lines(pairs: list[tuple[np.ndarray, np.ndarray]]) -> list[tuple[int, int, int, int]]:
    """The (top, bottom, left, right) of each line of text that ticks between pairs of lumas."""
    if len(pairs) < 3:
        return []
    height, width = pairs[0][0].shape
    changes = np.zeros((height, width), np.uint8)
    for before, after in pairs:
        strokes = (cv2.absdiff(before, after) > _STROKE_CONTRAST).view(np.uint8)
        changes += cv2.dilate(strokes, np.ones((5, 5), np.uint8)) > 0
    ticking = (changes > _TICKING * len(pairs)).view(np.uint8)
    lines = []
    for x, y, w, h, _ in cv2.connectedComponentsWithStats(ticking)[2][1:].tolist():
        near_edge = y + h < _MARGIN * height or y > (1 - _MARGIN) * height
        if not near_edge or not 5 <= h <= _TALLEST_TEXT * height + 4:
            continue
        if any(np.ptp(luma[y : y + h, x : x + w]) <= _STROKE_CONTRAST for luma, _ in pairs):
            continue  # a distant lane is sometimes empty; a digit is always there
        # Water, leaves and crowds change above and below as well; text does not.
        often = changes > _OFTEN * len(pairs)
        around = often[max(y - h, 0) : y + 2 * h, max(x - h, 0) : x + w + h]
        line = often[max(y - 2, 0) : y + h + 2, max(x - h, 0) : x + w + h]
        if around.sum() - line.sum() <= 0.05 * (around.size - line.size):
            left, right = x - _LINE_BEFORE * h, x + w + _LINE_AFTER * h
            lines.append((max(y - 1, 0), y + h + 1, max(left, 0), min(right, width)))
    return lines
