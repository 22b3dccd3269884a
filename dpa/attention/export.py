"""A video's attention as files: the focus in a table, and the paper's four rows in a movie."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import av

from dpa.attention.focus import Focus
from dpa.attention.panels import draw_rows
from dpa.attention.sequence import attend_video, frames_between
from dpa.errors import StorageError, UsageError, VideoError
from dpa.settings import CameraSettings
from dpa.video.access import Video
from dpa.video.encoder import Encoder

TABLE, MOVIE = "focus.csv", "attention.mp4"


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
        av.open(str((drafts / MOVIE).absolute()), "w", options={"movflags": "+faststart"}) as movie,
    ):
        encoder = Encoder(movie, len(times_s) / max(video.index.header.duration_s, 1e-3))
        table.write("frame,time_s,x,y,w,h\n")
        for frame, attention in attend_video(video, wanted, camera):
            rows = draw_rows(frame.picture, attention, frame.time_s)
            movie.mux(encoder.encode(rows, frame.time_s - times_s[wanted.start]))
            attended += 1
            if attention.focus:
                table.write(f"{frame.number},{frame.time_s:.3f},{_cells(attention.focus)}\n")
                focused += 1
            on_progress(frame.number + 1 - wanted.start, len(wanted))
        if not attended:
            raise VideoError("every frame in that time range is damaged")
        movie.mux(encoder.finish())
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
