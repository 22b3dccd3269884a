"""dpa events"""

import sys
from functools import partial
from typing import Annotated

import typer

from ..commands.query import Form, Format
from ..options import Cameras, Config, Find, Hours, MinConfidence, Results, Since, Tz, Until


def events(
    out: Results,
    form: Format = Form.table,
    incidents: Annotated[
        bool, typer.Option("--incidents", help="Join the events that run on across files.")
    ] = False,
    camera: Cameras = None,
    since: Since = None,
    until: Until = None,
    hours: Hours = None,
    tz: Tz = None,
    find: Find = None,
    min_confidence: MinConfidence = 0,
    config: Config = None,
) -> None:
    """Print the events in a results folder, in order of time."""
    from dpa.archive.period import Period
    from dpa.results.event_table import write_events
    from dpa.results.manifest import DAY_S
    from dpa.results.query import connect, run
    from dpa.results.selection import dates_of, select
    from dpa.results.text import printable
    from dpa.settings import load_settings

    settings = load_settings(config, find=find)
    period = Period.parse(camera, since, until, hours, tz, min_confidence)
    view, margin_s = ("incidents", DAY_S) if incidents else ("events", 0)
    with connect(out, settings.s3, partial(dates_of, period, margin_s=margin_s)) as connection:
        watched = select(connection, period, settings.find if find else ())
        rows = run(connection, f"FROM selected_{view} ORDER BY started_at, uri, start_s, find")
    write_events(rows, form, period.tz, sys.stdout)
    sys.stdout.flush()
    if watched.share is not None and (form == Form.table or watched.share < 0.9995):
        typer.echo(watched.words(period), err=True)
    for warning in watched.warnings:
        typer.echo(f"warning: {printable(warning)}", err=True)
