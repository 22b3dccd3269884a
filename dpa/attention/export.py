"""A video's attention as files: the focus in a table, and the paper's four rows in a movie."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import av
import numpy as np

from dpa.attention.focus import Focus
from dpa.attention.panels import draw_rows
from dpa.attention.sequence import attend_video, frames_between
from dpa.errors import StorageError, UsageError, VideoError
from dpa.settings import CameraSettings
from dpa.video.access import Video

TABLE, MOVIE = "focus.csv", "attention.mp4"
_TICK = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg's code for the matrix it converts with; untagged, browsers assume another


class Totals(NamedTuple):
    frames: int
    focused: int
    damaged: int


def export_attention(
    video: Video,
    folder: Path,
    camera: CameraSettings,
    start_s: float = 0.0,
    end_s: float = math.inf,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Totals:
    """Write TABLE and MOVIE for the frames in [start_s, end_s), leaving out damaged ones."""
    times_s = video.index.times_s
    wanted = frames_between(times_s, start_s, end_s)
    if not wanted:
        last = f"; its last is at {times_s[-1]:.2f} s" if len(times_s) else ""
        raise UsageError(f"the video has no frame in that time range{last}")
    attended = focused = 0
    with (
        _drafts(folder) as drafts,
        (drafts / TABLE).open("w") as table,
        closing(_Movie(drafts / MOVIE, times_s)) as movie,
    ):
        table.write("frame,time_s,x,y,w,h\n")
        for frame, attention in attend_video(video, wanted, camera):
            movie.add(draw_rows(frame.picture, attention, frame.time_s), frame.time_s)
            attended += 1
            if attention.focus:
                table.write(f"{frame.number},{frame.time_s:.3f},{_cells(attention.focus)}\n")
                focused += 1
            on_progress(frame.number + 1 - wanted.start, len(wanted))
        if not attended:
            raise VideoError("every frame in that time range is damaged")
    return Totals(attended, focused, len(wanted) - attended)


def _cells(focus: Focus) -> str:
    """Rounds the edges rather than the size, which could take a box out of the picture."""
    x, y = round(focus.x, 4), round(focus.y, 4)
    right, bottom = round(focus.x + focus.w, 4), round(focus.y + focus.h, 4)
    return f"{x:.4f},{y:.4f},{right - x:.4f},{bottom - y:.4f}"


@contextmanager
def _drafts(folder: Path) -> Iterator[Path]:
    """A place to write, whose files replace those in `folder` only once they are whole."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".drafts-", dir=folder) as drafts:
            yield Path(drafts)
            for name in (TABLE, MOVIE):
                Path(drafts, name).replace(folder / name)
    except OSError as error:
        raise StorageError(f"cannot write to {folder}: {error.strerror}") from None


class _Movie:
    """H.264 in an MP4 that browsers play, at the source's own timing."""

    def __init__(self, path: Path, source_times_s: np.ndarray) -> None:
        step_s = float(np.median(np.diff(source_times_s))) if len(source_times_s) > 1 else 1.0
        rate = Fraction(1 / min(max(step_s, 1e-3), 100)).limit_denominator(1001)
        self._file = av.open(str(path.absolute()), "w", options={"movflags": "+faststart"})
        self._stream = self._file.add_stream(
            "libx264", rate, options={"preset": "veryfast", "threads": "1"}
        )
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = _TICK
        self._stream.codec_context.colorspace = _BT601
        self._start_s: float | None = None
        self._last_tick = -1

    def add(self, picture: np.ndarray, time_s: float) -> None:
        if self._start_s is None:
            self._start_s = time_s
            self._stream.height, self._stream.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        self._last_tick = max(self._last_tick + 1, round((time_s - self._start_s) / _TICK))
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._file.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._file:
            if self._start_s is not None:
                self._file.mux(self._stream.encode(None))
