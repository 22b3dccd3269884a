"""An event's marked picture and its close crop."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from dpa.detectors.interface import Area, Box

PICTURE_PIXELS = 800 * 450
_CROP_PIXELS = 480 * 480
_SMALLEST_CROP = 48
_JPEG_QUALITY = 82
YELLOW, WHITE, BLACK = (255, 214, 0), (255, 255, 255), (16, 16, 16)


def marked(picture: np.ndarray, boxes: Sequence[Box], focus: Area | None) -> np.ndarray:
    """A smaller copy, with a yellow frame on each box and white corners round the focus."""
    small = shrunk(picture, PICTURE_PIXELS).copy()
    height, width = small.shape[:2]
    stroke = max(1, round(max(width, height) / 240))
    for box in boxes:
        corners = _corners(box[2:], width, height)
        outline(small, [corners], YELLOW, stroke, closed=True)
        if box.label not in ("motion", "change"):
            caption(small, f"{box.label} {box.score:.0%}", corners[0, 0], corners[0, 1], YELLOW)
    if focus:
        corners = _corners(focus, width, height, margin=3 * stroke)
        arm = min(8 * stroke, int(np.ptp(corners, axis=0).min()) // 3)
        inward = arm * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
        brackets = [
            np.array([(x + dx, y), (x, y), (x, y + dy)])
            for (x, y), (dx, dy) in zip(corners, inward, strict=True)
        ]
        outline(small, brackets, WHITE, stroke, closed=False)
    return small


def close_crop(
    picture: np.ndarray, area: Area, margin: float = 1.3, aspect: float = 1
) -> np.ndarray:
    """Round an area, unmarked and never enlarged. Its sides differ by `aspect` if it is narrow."""
    height, width = picture.shape[:2]
    x, y, w, h = area
    across, down = (max(margin * side, _SMALLEST_CROP) for side in (w * width, h * height))

    def window(centre: float, length: int, wanted: float) -> slice:
        side = round(max(wanted, max(across, down) / aspect))
        start = max(0, min(round(centre * length - side / 2), length - side))
        return slice(start, start + side)

    rows, columns = window(y + h / 2, height, down), window(x + w / 2, width, across)
    return shrunk(picture[rows, columns], _CROP_PIXELS)


def encoded(picture: np.ndarray, suffix: str = ".jpg") -> bytes:
    options = [] if suffix == ".png" else [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def outline(
    picture: np.ndarray, lines: Sequence[np.ndarray], colour: tuple, stroke: int, closed: bool
) -> None:
    """Lines with a dark edge, which show on any scene."""
    points = [line.astype(np.int32) for line in lines]
    for ink, thickness in ((BLACK, stroke + 2), (colour, stroke)):
        cv2.polylines(picture, points, closed, ink, thickness, cv2.LINE_AA)


def caption(picture: np.ndarray, text: str, left: int, bottom: int, colour: tuple) -> None:
    """Dark text on a coloured tag, moved as needed to stay in the picture."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.5
    (width, height), _ = cv2.getTextSize(text, font, scale, 1)
    left = int(max(0, min(left, picture.shape[1] - width - 8)))
    bottom = int(max(bottom, height + 9))
    cv2.rectangle(picture, (left, bottom - height - 9), (left + width + 7, bottom), colour, -1)
    cv2.putText(picture, text, (left + 4, bottom - 5), font, scale, BLACK, 1, cv2.LINE_AA)


def _corners(area: Area, width: int, height: int, margin: int = 0) -> np.ndarray:
    """Clockwise from the top left."""
    x, y, w, h = area
    left, right = x * width - margin, (x + w) * width + margin
    top, bottom = y * height - margin, (y + h) * height + margin
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return corners.round().clip(1, (width - 2, height - 2)).astype(int)


def shrunk(picture: np.ndarray, max_pixels: int) -> np.ndarray:
    height, width = picture.shape[:2]
    scale = math.sqrt(max_pixels / (width * height))
    if scale >= 1:
        return picture
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
