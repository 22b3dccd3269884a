"""dpa counts"""

import sys
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from ..commands.query import Form, Format
from ..options import Cameras, Config, Find, Hours, MinConfidence, Results, Since, Tz, Until


class By(StrEnum):
    hour = "hour"
    day = "day"
    all = "all"


def counts(
    out: Results,
    by: Annotated[By, typer.Option("--by", help="The periods, in the zone of --tz.")] = By.hour,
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
    """Count tracks, crossings of lines and visits to zones, from a scan with --tracks."""
    from dpa.archive.period import Period
    from dpa.results.counts import count
    from dpa.results.manifest import DAY_S
    from dpa.results.output import write_rows
    from dpa.results.query import connect
    from dpa.results.selection import dates_of
    from dpa.results.text import printable
    from dpa.settings import load_settings

    settings = load_settings(config, find=find)
    period = Period.parse(camera, since, until, hours, tz, min_confidence)
    # With the days around the period, from which its tracks may run on.
    with connect(out, settings.s3, partial(dates_of, period, margin_s=DAY_S)) as connection:
        rows, warnings = count(connection, period, settings.find if find else (), by.value)
    write_rows(rows, form, sys.stdout)
    sys.stdout.flush()
    for warning in warnings:
        typer.echo(f"warning: {printable(warning)}", err=True)
