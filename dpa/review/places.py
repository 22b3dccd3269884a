"""Drawing a camera's lines and zones, and the paths that were taken."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dpa.review.pictures import PICTURE_PIXELS, WHITE, caption, outline, shrunk

Points = Sequence[Sequence[float]]  # as fractions of the picture

_LINE, _ZONE = (255, 130, 200), (120, 255, 140)
_PATH_START, _PATH_END = (80, 200, 255), (255, 214, 0)
_ARROW = 40  # pixels


class Paths(NamedTuple):
    paths: Sequence[Points]
    lines: Mapping[str, Points]
    zones: Mapping[str, Points]


def draw_places(view: np.ndarray, lines: Mapping[str, Points], zones: Mapping[str, Points]) -> None:
    """Each line has an arrow that points forward."""
    size = np.subtract(view.shape[1::-1], 1)
    for name, points in zones.items():
        corners = np.rint(points * size)
        outline(view, [corners], _ZONE, 2, closed=True)
        left, top = corners[corners.sum(axis=1).argmin()]
        caption(view, name, left + 4, top + 26, _ZONE)
    for name, points in lines.items():
        ends = points * size
        along = (ends[1] - ends[0]) / np.hypot(*(ends[1] - ends[0]))
        forward, middle = np.array([along[1], -along[0]]), ends.mean(axis=0)
        tip = middle + _ARROW * forward
        barbs = [tip - 10 * forward + 8 * along, tip, tip - 10 * forward - 8 * along]
        outline(view, [ends, np.array([middle, tip]), np.array(barbs)], _LINE, 2, closed=False)
        left, bottom = tip + 14 * np.abs(along) * (1, -1)
        caption(view, f"{name}: forward", left - 30, min(bottom, size[1]), _LINE)


def with_paths(picture: np.ndarray, drawn: Paths) -> np.ndarray:
    """A smaller, dimmed copy. Each path turns from blue to yellow, and ends in a dot."""
    view = shrunk(picture, PICTURE_PIXELS) // 3 * 2
    for path in drawn.paths:
        points = np.rint(np.multiply(path, view.shape[1::-1])).astype(int).tolist()
        colours = np.linspace(_PATH_START, _PATH_END, len(points)).tolist()
        for first, second, colour in zip(points, points[1:], colours, strict=False):
            cv2.line(view, first, second, colour, 1, cv2.LINE_AA)
        cv2.circle(view, points[-1], 2, WHITE, -1, cv2.LINE_AA)
    draw_places(view, drawn.lines, drawn.zones)
    return view
