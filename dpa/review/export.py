"""From a results folder to files for other people and other tools."""

import os
from collections.abc import Sequence
from functools import partial
from importlib import import_module

from dpa.archive.period import Period
from dpa.results.counts import tracked_classes
from dpa.results.manifest import DAY_S
from dpa.results.query import connect
from dpa.results.selection import dates_of, select
from dpa.review.formats.source import Source, Target, Written
from dpa.settings import Settings


def write_export(
    out: str | os.PathLike[str],
    kind: str,
    to: str | os.PathLike[str],
    settings: Settings,
    period: Period,
    find: Sequence[str] = (),
) -> Written:
    """`kind` names a module of `formats`."""
    target, margin_s = Target(to, settings), DAY_S if kind == "clips" else 0
    with connect(out, settings.s3, partial(dates_of, period, margin_s=margin_s)) as connection:
        if kind == "mot":
            find = find or tracked_classes(connection, period, ())
        watched = select(connection, period, find)
        source = Source(connection, os.fspath(out), period)
        written = import_module(f"dpa.review.formats.{kind}").write(source, target)
    return written._replace(warnings=watched.warnings + written.warnings)
