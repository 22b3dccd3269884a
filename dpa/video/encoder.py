"""Pictures to H.264 that browsers play."""

from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer

TICK = Fraction(1, 90_000)

_BT601 = 6  # FFmpeg's code for the matrix it converts with; untagged, browsers assume another


class Encoder:
    """Adds a stream to a file. The first picture is shown from time zero, and the rest on time."""

    def __init__(self, output: OutputContainer, frames_per_s: float) -> None:
        rate = Fraction(min(max(frames_per_s, 0.01), 1000)).limit_denominator(1001)
        # Without B-frames, a packet comes out with its frame's own time.
        options = {"preset": "veryfast", "crf": "22", "bf": "0", "threads": "1"}
        self._stream = output.add_stream("libx264", rate, options=options)
        self._stream.cctx.pix_fmt = "yuv420p"
        self._stream.cctx.time_base = TICK
        self._stream.cctx.colorspace = _BT601
        self._last_tick = -1

    @property
    def is_empty(self) -> bool:
        return self._last_tick < 0

    def encode(self, picture: np.ndarray, time_s: float) -> list[av.Packet]:
        odd_rows, odd_columns = picture.shape[0] % 2, picture.shape[1] % 2
        even = np.pad(picture, ((0, odd_rows), (0, odd_columns), (0, 0)), "edge")
        if self.is_empty:
            self._stream.cctx.height, self._stream.cctx.width = even.shape[:2]
        frame = av.VideoFrame.from_ndarray(even, "rgb24")
        self._last_tick = 0 if self.is_empty else max(self._last_tick + 1, round(time_s / TICK))
        frame.pts, frame.time_base = self._last_tick, TICK
        return self._stream.encode(frame)

    def finish(self) -> list[av.Packet]:
        return [] if self.is_empty else self._stream.encode(None)
