"""A thing that stands out, as it is stored: before any region or threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

_GRID = 32  # a shape this fine can be cut by a region afterwards
_MIDDLES = (np.arange(_GRID) + 0.5) / _GRID


class Blob(NamedTuple):
    """Sizes are fractions of the picture."""

    area: float
    score: float
    box: tuple[float, float, float, float]
    shape: str  # in hex, the bits of a grid over the box: whether each cell's middle is in it

    def within(self, region: np.ndarray | None) -> "Blob | None":
        """What remains of it in a camera's watched pixels with its share of the odds."""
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
        if not share:
            return None
        odds = share * self.score, 1 - self.score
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
