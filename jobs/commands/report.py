"""`dpa report`: a page for reviewing events."""

from typing import Annotated

import typer

from ..options import Cameras, Config, Find, Hours, MinConfidence, Results, Since, Tz, Until


def report(
    out: Results,
    to: Annotated[str, typer.Option("--to", metavar="DIR", help="A local folder for the report.")],
    clips: Annotated[bool, typer.Option("--clips", help="Export a clip of each event.")] = False,
    camera: Cameras = None,
    since: Since = None,
    until: Until = None,
    hours: Hours = None,
    tz: Tz = None,
    find: Find = None,
    min_confidence: MinConfidence = 0,
    config: Config = None,
) -> None:
    """Write an HTML report with a timeline and a picture of each event."""
    from rich.console import Console
    from rich.progress import Progress

    from dpa.archive.period import Period
    from dpa.results.text import counted, printable
    from dpa.review.build import write_report
    from dpa.settings import load_settings

    settings = load_settings(config, find=find)
    period = Period.parse(camera, since, until, hours, tz, min_confidence)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Fetching pictures", total=1)
        written = write_report(
            out,
            to,
            settings,
            period,
            settings.find if find else (),
            clips,
            lambda share: progress.advance(bar, share),
            config,
        )
    for warning in written.warnings:
        typer.echo(f"warning: {printable(warning)}", err=True)
    contents = [counted(written.events, "event"), counted(written.pictures, "picture")]
    if clips:
        contents.append(counted(written.clips, "clip"))
    typer.echo(f"{', '.join(contents)}: open {written.page}", err=True)
