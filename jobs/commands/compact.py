"""dpa compact"""

from datetime import timedelta
from typing import Annotated

import typer

from dpa.errors import UsageError

from ..options import Config, Results

KeepHours = Annotated[
    float, typer.Option(metavar="H", help="How long replaced files stay for running queries.")
]


def compact(out: Results, keep_hours: KeepHours = 6.0, config: Config = None) -> None:
    """Merge small results files and drop superseded rows. Safe beside scans."""
    from dpa.results.compact import compact as compact_folder
    from dpa.results.folder import ResultsFolder
    from dpa.results.text import counted
    from dpa.settings import load_settings

    if not 0 <= keep_hours <= 1e6:
        raise UsageError(f"--keep-hours {keep_hours:g}: expected 0 to 1,000,000")
    folder = ResultsFolder(out, load_settings(config).s3)
    done = compact_folder(folder, timedelta(hours=keep_hours))
    summary = (
        f"Merged {counted(done.dates, 'date')}; deleted {counted(done.deleted_files, 'file')}."
    )
    if done.waiting_files:
        summary += (
            f" Kept {counted(done.waiting_files, 'replaced file')} for running queries:"
            f" compact again in {keep_hours:g} h, or now with --keep-hours 0."
        )
    typer.echo(summary, err=True)
