"""`dpa attend`: where to look in every frame of one video."""

import math
import os
import re
from pathlib import Path
from typing import Annotated

import typer

from dpa.errors import UsageError, VideoError

from ..options import Config


def attend(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video file or s3:// object.")],
    out: Annotated[
        str, typer.Option("--out", metavar="DIR", help="A folder for focus.csv and attention.mp4.")
    ],
    start: Annotated[
        str | None, typer.Option(metavar="T", help="From this offset, like 90 or 1:30.")
    ] = None,
    end: Annotated[str | None, typer.Option(metavar="T", help="Before this offset.")] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="C", help="Use this camera's regions from --config.")
    ] = None,
    config: Config = None,
) -> None:
    """Show where to look in every frame of a video."""
    import cv2
    from rich.console import Console
    from rich.progress import Progress

    from dpa.attention.export import MOVIE, TABLE, export_attention
    from dpa.results.text import counted
    from dpa.settings import load_settings
    from dpa.storage.store import absolute, is_s3
    from dpa.storage.stores import store_for
    from dpa.video.access import open_video

    start_s = 0.0 if start is None else _seconds("--start", start)
    end_s = math.inf if end is None else _seconds("--end", end)
    if end_s <= start_s:
        raise UsageError(f"--end {end} must be later than --start {start or 0}")
    settings = load_settings(config)
    if camera is not None and camera not in settings.cameras:
        known = ", ".join(settings.cameras) or "none"
        raise UsageError(f"--camera {camera} has no table in the settings; they name: {known}")
    video, out = absolute(video), absolute(out)
    if is_s3(out):
        raise UsageError("--out must be a local folder, not an S3 prefix")
    folder = Path(out)
    if os.path.isfile(out):  # noqa: PTH113  (Path would raise on a folder it may not enter)
        raise UsageError(f"--out {out} is a file; name a folder")
    if store_for(video, settings.s3).stat(video) is None:
        raise UsageError(f"there is no file at {video}; dpa attend takes one video")

    cv2.setNumThreads(1)  # at 160x120, threads cost more than they save
    console = Console(stderr=True)
    try:
        with (
            open_video(video, settings.s3) as opened,
            Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
        ):
            bar = progress.add_task("Attending", total=None)
            totals = export_attention(
                opened,
                folder,
                settings.camera(camera or ""),
                start_s,
                end_s,
                lambda done, total: progress.update(bar, completed=done, total=total),
            )
    except VideoError as error:
        raise VideoError(f"{video}: {error}") from None
    found = f"A focus in {totals.focused:,} of {counted(totals.frames, 'frame')}"
    typer.echo(f"{found}: see {folder / TABLE} and {folder / MOVIE}", err=True)
    if totals.damaged:
        typer.echo(f"Left out {counted(totals.damaged, 'damaged frame')}.", err=True)
        raise typer.Exit(3)


def _seconds(option: str, text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}\d*\.?\d+s?", text):
        raise UsageError(f"{option} {text}: expected an offset such as 90, 12.5 or 1:02:30")
    parts = text.removesuffix("s").split(":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))
