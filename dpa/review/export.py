"""From a results folder to files in another tool's format."""

import os
from collections.abc import Sequence
from functools import partial

from dpa.archive.period import Period
from dpa.results.counts import tracked_classes
from dpa.results.query import connect
from dpa.results.selection import dates_of, select
from dpa.review.formats import coco, megadetector, mot
from dpa.review.formats.source import Source, Target, Written
from dpa.settings import Settings

_WRITERS = {"mot": mot.write, "coco": coco.write, "megadetector": megadetector.write}


def write_export(
    out: str | os.PathLike[str],
    kind: str,
    to: str | os.PathLike[str],
    settings: Settings,
    period: Period,
    find: Sequence[str] = (),
) -> Written:
    target = Target(to, settings)
    with connect(out, settings.s3, partial(dates_of, period)) as connection:
        if kind == "mot":
            find = find or tracked_classes(connection, period, ())
        watched = select(connection, period, find)
        written = _WRITERS[kind](Source(connection, period), target)
    return written._replace(warnings=watched.warnings + written.warnings)
