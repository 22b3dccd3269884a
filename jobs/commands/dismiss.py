"""dpa dismiss"""

from typing import Annotated

import typer

from ..options import Config, Results


def dismiss(
    out: Results,
    event_ids: Annotated[
        list[str], typer.Argument(metavar="EVENT_ID...", help="As dpa events prints them.")
    ],
    undo: Annotated[bool, typer.Option("--undo", help="Bring these events back.")] = False,
    config: Config = None,
) -> None:
    """Take false events out of every view, also after rescans."""
    from dpa.results import dismissals
    from dpa.results.folder import ResultsFolder
    from dpa.results.text import counted
    from dpa.settings import load_settings

    s3 = load_settings(config).s3
    folder = ResultsFolder(out, s3)
    if undo:
        count = dismissals.undo_dismissal(folder, event_ids)
        typer.echo(f"Brought back {counted(count, 'event')}.", err=True)
    else:
        count = dismissals.dismiss(folder, s3, event_ids)
        typer.echo(f"Dismissed {counted(count, 'event')}; --undo brings them back.", err=True)
