"""dpa scan"""

from functools import partial
from typing import Annotated

import typer

from jobs.options import (
    Cameras,
    Config,
    Detector,
    Find,
    Hours,
    Model,
    Since,
    Tz,
    Until,
    text_option,
)

_PLANNERS = "priced (default), dpa, uniform, most-relevant, most-uncertain or dense."


def scan(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="Files, folders, globs or s3:// prefixes."),
    ],
    out: Annotated[str, text_option("--out", "OUT", "The results folder or s3:// prefix.")],
    find: Find = None,
    budget: Annotated[
        str | None, text_option("--budget", "5%|N", "A hard cap on detector calls.")
    ] = None,
    planner: Annotated[str | None, text_option("--planner", "NAME", _PLANNERS)] = None,
    detector: Detector = None,
    model: Model = None,
    chain: Annotated[str | None, text_option("--chain", "FILE", "A model from dpa fit.")] = None,
    engine: Annotated[
        str | None, text_option("--engine", "NAME", "auto (default), spark or local.")
    ] = None,
    workers: Annotated[
        int | None, text_option("--workers", "N", "Cores to use on this machine (default all).")
    ] = None,
    config: Config = None,
    camera: Cameras = None,
    since: Since = None,
    until: Until = None,
    hours: Hours = None,
    tz: Tz = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be scanned, and stop.")
    ] = False,
    list_skipped: Annotated[
        bool, typer.Option("--list-skipped", help="List the files that are not taken for videos.")
    ] = False,
) -> None:
    """Find events in videos. A second run scans only what is new or changed."""
    from dpa.archive.period import Period
    from dpa.settings import load_settings
    from dpa.stages.scan import ArchiveScan
    from jobs import summary
    from jobs.engines import open_engine

    settings = load_settings(
        config,
        find=find,
        budget=budget,
        planner=planner,
        detector=detector,
        model=model,
        chain=chain,
        engine=engine,
        workers=workers,
    )
    period = Period.parse(camera, since, until, hours, tz)
    archive = ArchiveScan(sources, out, settings, period)
    summary.show_discovery(archive, dry_run, list_skipped)
    if dry_run:
        return
    with summary.progress_bar(len(archive.pending)) as on_progress:
        outcome = archive.run(partial(open_engine, settings), on_progress)
    summary.show_outcome(archive, outcome, settings, period, out, config)
    if outcome.troubled:
        raise typer.Exit(3)
