"""What a thing looks like, in a few bytes that show no picture of it."""

from collections.abc import Sequence

import cv2
import numpy as np

_HALVES, _BINS = 2, 8
LENGTH = _HALVES * 3 * _BINS

_PATCH = 12, 24
_INSET = 0.1  # of the width on each side, which is mostly background
_STANDS_OUT = 60.0  # levels from the background at which a pixel counts in full
# Luma's bins are even in its root, since most clothes are dark.
_CENTRES = np.linspace([20, 104, 104], [235, 152, 152], _BINS).T
_WIDTHS = np.array([[19], [4], [4]])
_LEVELS = np.array([np.sqrt(255 * np.arange(256)), np.arange(256), np.arange(256)])
_LEVELS = _LEVELS.clip(_CENTRES[:, :1], _CENTRES[:, -1:])
_SHARES = np.exp(-(((_LEVELS[..., None] - _CENTRES[:, None]) / _WIDTHS[:, None]) ** 2) / 2)


def colours_of(picture: np.ndarray, background: np.ndarray, area: Sequence[float]) -> str:
    """In hex, the roots of soft histograms of luma and chromas in each half of a box."""
    own, behind = (_patch(each, area) for each in (picture, background))
    weights = (np.abs(own - behind).sum(axis=2) / _STANDS_OUT).clip(0.2, 1) ** 2
    counts = np.einsum("hp,hpcb->hcb", weights, _SHARES[np.arange(3), own])
    roots = np.sqrt(counts / counts.sum(axis=2, keepdims=True))
    return np.rint(255 * roots).astype(np.uint8).tobytes().hex()


def as_vector(colours: str) -> np.ndarray:
    """The squared distance between two is the mean of their histograms' by Hellinger."""
    return np.frombuffer(bytes.fromhex(colours), np.uint8) / (255 * np.sqrt(2 * _HALVES * 3))


def _patch(picture: np.ndarray, area: Sequence[float]) -> np.ndarray:
    (height, width), (x, y, w, h) = picture.shape[:2], area
    top, left = min(int(y * height), height - 1), min(int((x + _INSET * w) * width), width - 1)
    rows = slice(top, max(round((y + h) * height), top + 1))
    columns = slice(left, max(round((x + w - _INSET * w) * width), left + 1))
    patch = cv2.cvtColor(cv2.resize(picture[rows, columns], _PATCH), cv2.COLOR_RGB2YCrCb)
    return patch.reshape(_HALVES, -1, 3).astype(int)
