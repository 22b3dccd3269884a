"""The paper's figure 1 for one frame: input, saliency, log-posterior and focus."""

import cv2
import numpy as np

from dpa.attention.focus import Attention, Focus

_LARGEST_ROW = (640, 270)  # four rows fill a 1080-line screen
_NARROWEST_ROW = 16
_SALIENCY_RANGE = 20.0  # nats above the typical pixel; fixed, so that a still scene stays dark
_POSTERIOR_RANGE = 10.0  # nats below the peak
_YELLOW = (255, 220, 0)


def draw_rows(picture: np.ndarray, attention: Attention, time_s: float) -> np.ndarray:
    """One RGB picture of four rows."""
    size = _row_size(picture)
    shown = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    saliency = (attention.log_saliency - np.median(attention.log_saliency)) / _SALIENCY_RANGE
    posterior = np.zeros_like(attention.log_posterior)
    if attention.focus:
        posterior = 1 + (attention.log_posterior - attention.log_posterior.max()) / _POSTERIOR_RANGE
    rows = {
        f"input  {time_s:.2f} s": shown,
        "saliency": _grey(saliency, size),
        "log-posterior": _grey(posterior, size),
        "focus" if attention.focus else "no focus": _spotlight(shown, attention.focus),
    }
    for title, row in rows.items():
        _write_title(row, title)
    return np.vstack(list(rows.values()))


def _row_size(picture: np.ndarray) -> tuple[int, int]:
    """A row's width and height: the picture's shape, in the even numbers that H.264 needs."""
    height, width = picture.shape[:2]
    scale = min(_LARGEST_ROW[0] / width, _LARGEST_ROW[1] / height)
    return (
        max(_NARROWEST_ROW, 2 * round(width * scale / 2)),
        max(_NARROWEST_ROW, 2 * round(height * scale / 2)),
    )


def _grey(levels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    grey = cv2.convertScaleAbs(np.clip(levels, 0, 1), alpha=255)
    return cv2.cvtColor(cv2.resize(grey, size), cv2.COLOR_GRAY2RGB)


def _spotlight(picture: np.ndarray, focus: Focus | None) -> np.ndarray:
    dimmed = picture // 2
    if focus:
        height, width = picture.shape[:2]
        left, right = round(focus.x * width), round((focus.x + focus.w) * width)
        top, bottom = round(focus.y * height), round((focus.y + focus.h) * height)
        dimmed[top:bottom, left:right] = picture[top:bottom, left:right]
        cv2.rectangle(dimmed, (left, top), (right - 1, bottom - 1), _YELLOW, 2)
    return dimmed


def _write_title(row: np.ndarray, title: str) -> None:
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.4
    (width, height), _ = cv2.getTextSize(title, font, scale, 1)
    row[: height + 9, : width + 8] = 32
    cv2.putText(row, title, (4, height + 4), font, scale, (255, 255, 255), 1, cv2.LINE_AA)
