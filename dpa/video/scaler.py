"""Turning frames into pictures as displayed."""

import math
from functools import cache, partial

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from dpa.video.decoder import Display

# FFmpeg's scaler refuses YCgCo, constant luminance and the later matrices. On a camera they are
# a slip for BT.601 (5) or a near miss of BT.2020 (9).
_NEAREST_MATRIX = {3: 5, 8: 5, **dict.fromkeys(range(10, 256), 9)}


class Scaler:
    """Makes upright RGB pictures of one size, even if the stream changes size on the way."""

    def __init__(self, display: Display, max_pixels: int) -> None:
        scale = min(1.0, math.sqrt(max_pixels / (display.width * display.height)))
        self._size = max(1, round(display.width * scale)), max(1, round(display.height * scale))
        if scale < 1 and min(self._size) >= 64:  # FFmpeg's quick paths want even sizes
            self._size = self._size[0] // 2 * 2, self._size[1] // 2 * 2
        self._turns = display.quarter_turns
        self.size = self._size[:: -1 if self._turns % 2 else 1]  # upright
        self._reformatter = VideoReformatter()
        self._small = cache(partial(av.VideoFrame, *self._size))  # by pixel format

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        if frame.format.name in ("yuv420p", "yuvj420p") and frame.height > self._size[1]:
            frame = self._shrunk(frame)
        frame.colorspace = _NEAREST_MATRIX.get(frame.colorspace, frame.colorspace)
        small = self._reformatter.reformat(
            frame, *self._size, "rgb24", interpolation="AREA", threads=1
        )
        return np.ascontiguousarray(np.rot90(small.to_ndarray(), self._turns))

    def _shrunk(self, frame: av.VideoFrame) -> av.VideoFrame:
        """The usual pixel format, scaled by OpenCV in under half of FFmpeg's time."""
        small = self._small(frame.format.name)
        small.colorspace, small.color_range = frame.colorspace, frame.color_range
        for source, target in zip(frame.planes, small.planes, strict=True):
            pixels = _pixels(source)
            while (rows := len(pixels) // 2) >= target.height and (
                columns := pixels.shape[1] // 2
            ) >= target.width:
                even = pixels[: 2 * rows, : 2 * columns]
                pixels = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
            cv2.resize(pixels, (target.width, target.height), _pixels(target))
        return small


def _pixels(plane: VideoPlane) -> np.ndarray:
    return np.asarray(memoryview(plane)).reshape(-1, plane.line_size)[:, : plane.width]
