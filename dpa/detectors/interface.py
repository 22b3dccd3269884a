"""What a detector is: batches of frames in, boxes out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

Area = tuple[float, float, float, float]  # x, y, w, h as fractions of the picture


class Frame(NamedTuple):
    """One picture as displayed: upright, with square pixels."""

    image: np.ndarray  # (height, width, 3) RGB, uint8
    uri: str
    time_s: float  # from the video's first frame


class Box(NamedTuple):
    """Top-left corner and size are fractions of the picture."""

    label: str
    score: float
    x: float
    y: float
    w: float
    h: float


class UnplacedBox(Box):
    """Says that something is in view but not where, so size limits and regions do not apply."""

    __slots__ = ()


class Detector(Protocol):
    def detect(self, frames: Sequence[Frame]) -> Sequence[Sequence[Box]]:
        """One list of boxes per frame, in order."""
