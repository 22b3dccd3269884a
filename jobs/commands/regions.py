"""`dpa regions`: a picture for choosing and checking a camera's regions."""

from pathlib import Path
from typing import Annotated

import typer

from dpa.errors import UsageError, VideoError

from ..options import Config


def regions(
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="A video file or s3:// object.")],
    out: Annotated[str, typer.Option("--out", metavar="FILE.png", help="The picture to write.")],
    at: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Show this moment, not the first sound frame."),
    ] = None,
    config: Config = None,
) -> None:
    """Draw a camera's picture with its regions, lines, zones and a coordinate grid."""
    import numpy as np

    from dpa.archive.discover import discover
    from dpa.archive.period import Period
    from dpa.results.text import counted
    from dpa.review.pictures import encoded
    from dpa.review.region_picture import LONGEST_SIDE, draw_regions
    from dpa.settings import load_settings
    from dpa.storage.store import absolute
    from dpa.storage.stores import store_for
    from dpa.video.access import open_video

    settings = load_settings(config)
    video, out = absolute(video), absolute(out)
    if (suffix := Path(out).suffix.lower()) not in (".png", ".jpg", ".jpeg"):
        raise UsageError(f"--out {out} must end in .png or .jpg")
    if store_for(video, settings.s3).stat(video) is None:
        raise UsageError(f"there is no file at {video}; dpa regions takes one video")
    try:
        with open_video(video, settings.s3) as opened:
            index = opened.index
            if at is None:
                number = index.is_sound(np.arange(len(index.times_s))).argmax()
            elif 0 <= at <= index.header.duration_s:
                number = index.nearest(np.array(at)).item()
            else:
                raise UsageError(f"--at {at:g}: the video lasts {index.header.duration_s:.1f} s")
            [(_, picture)] = opened.pictures([int(number)], LONGEST_SIDE**2)
        if picture is None:
            raise VideoError("that frame is damaged; choose another with --at")
    except VideoError as error:
        raise VideoError(f"{video}: {error}") from None

    [name] = discover([video], None, settings, Period()).recordings
    camera = settings.camera(name.camera)
    store_for(out, settings.s3).write(out, encoded(draw_regions(picture, camera), suffix))
    if settings.cameras and name.camera not in settings.cameras:
        known = ", ".join(settings.cameras)
        typer.echo(f"warning: the settings name {known}, but not {name.camera}", err=True)
    drawn = f"{len(camera.include)} include and {counted(len(camera.exclude), 'exclude region')}"
    if camera.lines or camera.zones:
        drawn += f", {counted(len(camera.lines), 'line')} and {counted(len(camera.zones), 'zone')}"
    typer.echo(f"Camera {name.camera} has {drawn}: see {out}", err=True)
