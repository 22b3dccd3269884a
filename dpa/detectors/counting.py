"""Which of a detector's boxes count for a camera."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dpa.detectors.interface import Box, UnplacedBox
from dpa.errors import DpaError
from dpa.settings import CameraSettings

_PIXELS_NOT_FRACTIONS = 3.0  # no box overhangs the picture by this much


def checked_boxes(answer: Iterable[Box]) -> list[Box]:
    """What a detector said of one frame, clipped to the picture."""
    if not isinstance(answer, Iterable):
        raise DpaError(f"the detector must return a list of boxes for each frame, not {answer!r}")
    return [box if isinstance(box, UnplacedBox) else clipped(_checked(box)) for box in answer]


def keep_boxes(
    boxes: Iterable[Box], find: Sequence[str], camera: CameraSettings, default_threshold: float
) -> list[Box]:
    """Those of a frame's boxes that count. Any other label counts as `motion`."""
    kept = []
    for box in boxes:
        if isinstance(box, UnplacedBox):
            named = (name for name in find if name == "motion" or box.label in (name, ""))
            kept += [new for name in named if (new := Box(name, *box[1:])) not in kept]
            continue
        if box.label not in find:
            box = box._replace(label="motion")
        threshold = camera.threshold_for(box.label)
        is_sure = box.score >= (default_threshold if threshold is None else threshold)
        if box.label in find and is_sure and _is_in_view(box, camera):
            kept.append(box)
    return kept


def region_mask(camera: CameraSettings, height: int, width: int) -> np.ndarray | None:
    """Whether each pixel's centre is watched, or None if the camera has no regions."""
    if not (camera.include or camera.exclude):
        return None
    x = (np.arange(width) + 0.5)[np.newaxis, :] / width
    y = (np.arange(height) + 0.5)[:, np.newaxis] / height
    return _is_watched(x, y, camera)


def _checked(answer: Any) -> Box:
    try:
        label, *numbers = answer
        score, x, y, w, h = map(float, numbers)
    except (TypeError, ValueError):
        raise _bad_box(answer, "a box is Box(label, score, x, y, w, h)") from None
    if not isinstance(label, str):
        raise _bad_box(answer, "its label must be text")
    if not 0 <= score <= 1:
        raise _bad_box(answer, "its score must be from 0 to 1")
    if not math.isfinite(x + y + w + h) or w < 0 or h < 0:
        raise _bad_box(answer, "it needs a finite corner and a size that is not negative")
    if max(abs(x), abs(y), w, h) > _PIXELS_NOT_FRACTIONS:
        raise _bad_box(answer, "x, y, w and h must be fractions of the picture, not pixels")
    return Box(label.strip().lower(), score, x, y, w, h)


def _bad_box(answer: object, rule: str) -> DpaError:
    return DpaError(f"the detector returned {' '.join(repr(answer).split())[:200]}: {rule}")


def clipped(box: Box) -> Box:
    if min(box.x, box.y) >= 0 and max(box.x + box.w, box.y + box.h) <= 1:
        return box
    left, top = max(box.x, 0.0), max(box.y, 0.0)
    right, bottom = min(box.x + box.w, 1.0), min(box.y + box.h, 1.0)
    return box._replace(x=left, y=top, w=max(right - left, 0.0), h=max(bottom - top, 0.0))


def _is_in_view(box: Box, camera: CameraSettings) -> bool:
    area = box.w * box.h
    if area == 0 or not camera.min_size <= area <= camera.max_size:
        return False
    if not (camera.include or camera.exclude):
        return True
    if box.label in ("motion", "change"):
        # Each is only sought in watched pixels, yet a blob's centre may lie outside them.
        steps = np.linspace(0.02, 0.98, 25)
        x, y = box.x + box.w * steps[np.newaxis, :], box.y + box.h * steps[:, np.newaxis]
        return bool(_is_watched(x, y, camera).any())
    return bool(_is_watched(np.array(box.x + box.w / 2), np.array(box.y + box.h / 2), camera))


def _is_watched(x: np.ndarray, y: np.ndarray, camera: CameraSettings) -> np.ndarray:
    watched = np.full(np.broadcast_shapes(x.shape, y.shape), not camera.include)
    for polygon in camera.include:
        watched |= is_inside(x, y, polygon)
    for polygon in camera.exclude:
        watched &= ~is_inside(x, y, polygon)
    return watched


def is_inside(x: np.ndarray, y: np.ndarray, polygon: Sequence[tuple[float, float]]) -> np.ndarray:
    """The even-odd rule: a ray from an inner point crosses an odd number of edges."""
    inside = np.zeros(np.broadcast_shapes(x.shape, y.shape), bool)
    for (x0, y0), (x1, y1) in zip(polygon, [*polygon[1:], polygon[0]], strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside
