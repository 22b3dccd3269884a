"""dpa search"""

import sys
from typing import Annotated

import typer

from ..commands.query import Form, Format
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


def search(
    out: Results,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help='Such as "a white van".')
    ] = None,
    like: Annotated[
        str | None, text_option("--like", "PICTURE|EVENT_ID", "Seek this look, not a text.")
    ] = None,
    top: Annotated[
        int, typer.Option("--top", metavar="N", min=1, max=10**9, help="How many events.")
    ] = 20,
    to: Annotated[
        str | None, text_option("--to", "PAGE.html", "Also write a page of the crops.")
    ] = None,
    form: Format = Form.table,
    camera: Cameras = None,
    since: Since = None,
    until: Until = None,
    hours: Hours = None,
    tz: Tz = None,
    find: Find = None,
    min_confidence: MinConfidence = 0,
    config: Config = None,
) -> None:
    """Rank events by a description or a look, after a scan with --searchable."""
    from dpa.archive.period import Period
    from dpa.results.event_table import write_events
    from dpa.results.text import printable
    from dpa.search import searching
    from dpa.search.page import SearchPage
    from dpa.settings import load_settings

    settings = load_settings(config, find=find)
    period = Period.parse(camera, since, until, hours, tz, min_confidence)
    page = SearchPage(to, settings.s3) if to else None
    classes = settings.find if find else ()
    hits = searching.search(
        out, settings, period, classes, text=text, like=like, top=top, with_pictures=bool(page)
    )
    write_events(hits.events, form, period.tz, sys.stdout)
    sys.stdout.flush()
    typer.echo(f"{hits.coverage} A score only ranks: the first may be no match.", err=True)
    for warning in hits.watched.warnings:
        typer.echo(f"warning: {printable(warning)}", err=True)
    if page:
        page.write(text or f"like {like}", hits, period)
        typer.echo(printable(f"See the crops: open {page.uri}"), err=True)
