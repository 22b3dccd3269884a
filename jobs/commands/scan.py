"""dpa scan"""

from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from ..options import (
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
    threshold: Annotated[
        float | None, text_option("--threshold", "X", "The lowest score that counts, from 0 to 1.")
    ] = None,
    tracks: Annotated[
        bool, typer.Option("--tracks", help="Follow each thing, and count it at lines and zones.")
    ] = False,
    searchable: Annotated[
        bool, typer.Option("--searchable", help="Store crops of the events for dpa search.")
    ] = False,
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
    redo: Annotated[
        bool, typer.Option("--redo", help="Make the index and this detector's looks again.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be scanned, and stop.")
    ] = False,
    list_skipped: Annotated[
        bool, typer.Option("--list-skipped", help="List the files that are not taken for videos.")
    ] = False,
) -> None:
    """Find events in videos. A second run pays only for what is new or changed."""
    from dpa.engine.guard import Guard
    from dpa.engine.kernel_cache import make_room_for_kernels
    from dpa.udfs.session import is_in_cluster_mode, is_submitted, spark_session
    from dpa.warm_up import warm_up

    with ExitStack() as stack:
        worker = Guard(1, warm_up)
        stack.callback(worker.stop)
        if not dry_run and engine != "spark" and not is_submitted():
            make_room_for_kernels()
            worker.start()  # its imports are half of a short scan, so they run beside ours
        # YARN ends a driver that lists for 100 s without Spark, or that never starts it.
        spark = stack.enter_context(spark_session(1)) if is_in_cluster_mode() else None

        from dpa.archive.period import Period
        from dpa.run.backlog import Backlog
        from dpa.run.scan import Scan
        from dpa.settings import load_settings
        from dpa.udfs.choice import open_engine

        from .. import summary

        settings = load_settings(
            config,
            find=find,
            budget=budget,
            planner=planner,
            detector=detector,
            model=model,
            threshold=threshold,
            tracks=tracks or None,
            searchable=searchable or None,
            chain=chain,
            engine=engine,
            workers=workers,
        )
        backlog = Backlog(
            sources, out, settings, Period.parse(camera, since, until, hours, tz), redo
        )
        summary.show_backlog(backlog, dry_run, list_skipped)
        if dry_run:
            return
        with summary.progress_bar(len(backlog.pending)) as on_progress:
            outcome = Scan(backlog, on_progress).run(
                partial(
                    open_engine, spark=None if settings.engine == "local" else spark, started=worker
                )
            )
    summary.show_outcome(backlog, outcome, out, config)
    if outcome.troubled:
        raise typer.Exit(3)
