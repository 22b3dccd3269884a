"""dpa export"""

from enum import StrEnum
from typing import Annotated

import typer

from ..options import (
    Cameras,
    Config,
    Find,
    Hours,
    MinConfidence,
    Results,
    Since,
    Tz,
    Until,
    text_option,
)


class Kind(StrEnum):
    clips = "clips"
    summary = "summary"
    mot = "mot"
    coco = "coco"
    megadetector = "megadetector"


def export(
    out: Results,
    kind: Annotated[Kind, typer.Option("--as", help="The format.", show_default=False)],
    to: Annotated[str, text_option("--to", "DIR", "A folder or s3:// prefix.")],
    camera: Cameras = None,
    since: Since = None,
    until: Until = None,
    hours: Hours = None,
    tz: Tz = None,
    find: Find = None,
    min_confidence: MinConfidence = 0,
    config: Config = None,
) -> None:
    """Write clips or a summary video, or boxes for CVAT, FiftyOne and Timelapse."""
    from dpa.archive.period import Period
    from dpa.results.text import printable
    from dpa.review.export import write_export
    from dpa.settings import load_settings

    settings = load_settings(config, find=find)
    period = Period.parse(camera, since, until, hours, tz, min_confidence)
    written = write_export(out, kind.value, to, settings, period, settings.find if find else ())
    for warning in written.warnings:
        typer.echo(f"warning: {printable(warning)}", err=True)
    typer.echo(printable(written.summary), err=True)
