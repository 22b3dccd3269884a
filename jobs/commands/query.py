"""dpa query"""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from ..options import Config, Results


class Form(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Format = Annotated[Form, typer.Option("--format", help="How to print the rows.")]


def query(
    out: Results,
    sql: Annotated[str, typer.Argument(metavar="SQL", help="A query, or - to read it from stdin.")],
    form: Format = Form.table,
    config: Config = None,
) -> None:
    """Run SQL on the views: videos, events, incidents, detections, timeline and scans."""
    from dpa.results.output import write_rows
    from dpa.results.query import query as rows_of
    from dpa.settings import load_settings

    rows = rows_of(out, sys.stdin.read() if sql == "-" else sql, load_settings(config).s3)
    write_rows(rows, form, sys.stdout)
