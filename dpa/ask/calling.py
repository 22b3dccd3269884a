"""Calling a detector other than motion: the picture that it gets, and checking what it says."""

import math
import os
from collections.abc import Sequence
from typing import NamedTuple

import av
import numpy as np

from dpa import heartbeat
from dpa.ask import close_ups
from dpa.ask.looks import Look
from dpa.ask.shipping import received
from dpa.detectors.catalog import load_detector
from dpa.detectors.counting import checked_boxes
from dpa.detectors.interface import Box, Frame, UnplacedBox
from dpa.errors import DetectorError, DpaError
from dpa.index.product import Index
from dpa.pieces import Piece
from dpa.question import Question
from dpa.video.scaler import Scaler


class Shown(NamedTuple):
    image: np.ndarray
    tiles: list[close_ups.Tile]  # none for a plain picture


class Caller:
    def __init__(self, question: Question, piece: Piece, index: Index) -> None:
        display = index.facts.header.display
        self._question, self._piece, self._spec = question, piece, question.detector
        self._native, pixels = display.upright, self._spec.max_pixels
        if self._spec.canvas:
            pixels = round(
                math.prod(self._native) * min(np.divide(self._spec.canvas, self._native)) ** 2
            )
        self._scale, self._convert = (
            Scaler(display, pixels),
            Scaler(display, math.prod(self._native)),
        )

        self._small = None
        if self._spec.is_object_model and close_ups.can_gain(self._native, self._scale.size):
            self._small = close_ups.SmallActivity(index, self._scale.size)

    def shown(self, frame: av.VideoFrame, time_s: float) -> Shown:
        whole = self._scale(frame)
        if self._small and (areas := self._small.around(time_s)):
            return Shown(*close_ups.montage(self._convert(frame), whole, areas, self._spec.canvas))
        return Shown(whole, [])

    def looks(self, pictures: Sequence[Shown], times_s: Sequence[float]) -> list[Look]:
        """The times are from the piece's first frame."""
        frames = [
            Frame(picture.image, self._piece.uri, self._piece.offset_s + time_s)
            for picture, time_s in zip(pictures, times_s, strict=True)
        ]
        spec = received(self._question)
        try:
            with heartbeat.doing(heartbeat.LOADING):
                detector = load_detector(spec, int(os.environ.get("OMP_NUM_THREADS", 1)))
            with heartbeat.doing(heartbeat.DETECTOR):
                found = list(detector.detect(frames))
            if len(found) != len(frames):
                raise DpaError(f"it gave {len(found)} lists of boxes for {len(frames)} frames")
            return list(map(_look, pictures, map(checked_boxes, found)))
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, DpaError) else f"{type(error).__name__}: {error}"
            raise DetectorError(f"the detector failed: {cause}") from error


def _look(shown: Shown, boxes: list[Box]) -> Look:
    if shown.tiles:
        return Look(boxes=close_ups.gathered(boxes, shown.tiles, shown.image.shape[1::-1]))
    unplaced = [box.label for box in boxes if isinstance(box, UnplacedBox)]
    return Look(boxes=[box for box in boxes if not isinstance(box, UnplacedBox)], unplaced=unplaced)
