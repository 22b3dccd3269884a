"""dpa athena"""

from contextlib import suppress
from datetime import date, datetime
from typing import Annotated

import typer

from dpa.errors import StorageError, UsageError

from ..options import Config, Results

Database = Annotated[str, typer.Option(metavar="D", help="The Glue database to define.")]
Apply = Annotated[bool, typer.Option("--apply", help="Run the DDL instead of printing it.")]
Workgroup = Annotated[str, typer.Option(metavar="NAME", help="The workgroup that --apply uses.")]
QueryOutput = Annotated[
    str | None,
    typer.Option(
        metavar="S3", help="Where Athena puts query output, if the workgroup has no place."
    ),
]
FirstDay = Annotated[
    datetime | None,
    typer.Option(
        metavar="DATE",
        formats=["%Y-%m-%d"],
        help="The first date to look for; by default, that of the earliest results.",
    ),
]


def athena(
    out: Results,
    database: Database = "dpa",
    apply: Apply = False,
    workgroup: Workgroup = "primary",
    query_output: QueryOutput = None,
    first_day: FirstDay = None,
    config: Config = None,
) -> None:
    """Print the DDL for Athena's tables and views, or run it."""
    from dpa.results import athena as ddl
    from dpa.results.folder import ResultsFolder
    from dpa.results.layout import FIRST_DAY
    from dpa.results.projection import note_first_day
    from dpa.settings import load_settings
    from dpa.storage import aws

    s3 = load_settings(config).s3
    folder = ResultsFolder(out, s3)
    ddl.statements(folder.uri, database)  # which refuses what Athena cannot take
    if apply:
        folder.require()
    try:
        earliest = min(map(date.fromisoformat, folder.manifest().by_date), default=None)
    except StorageError as error:
        if apply or first_day:
            raise
        typer.echo(f"warning: dates start at {FIRST_DAY}, since dpa {error}", err=True)
        earliest = None
    first = first_day.date() if first_day else earliest or FIRST_DAY
    if earliest and earliest < first:
        raise UsageError(f"--first-day {first} would hide results, which begin on {earliest}")
    statements = ddl.statements(folder.uri, database, first)
    if not apply:
        typer.echo("\n\n".join(f"{statement};" for statement in statements))
        typer.echo("Results of dpa 1.0 show in these views after one scan or compact.", err=True)
        if earliest:
            with suppress(StorageError):  # printing needs only the right to read
                note_first_day(folder, first)
        return
    if folder.version() == 1:
        folder.prepare()
    client = aws.client("athena", s3.region, retries={"mode": "standard", "total_max_attempts": 5})
    ddl.apply(client, statements, workgroup, query_output)
    note_first_day(folder, first)
    typer.echo(f"The views are ready in the Athena database {database}.", err=True)
