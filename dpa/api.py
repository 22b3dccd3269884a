"""The Python interface: scanning one video, scanning an archive, and reading its results."""

import os
import tempfile
import warnings
from collections.abc import Sequence
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from dpa.archive.discover import discover
from dpa.archive.period import Period
from dpa.detectors.catalog import prepare_detector
from dpa.engine.kernel_cache import make_room_for_kernels
from dpa.engine.local import LocalEngine
from dpa.errors import UsageError
from dpa.pieces import added
from dpa.pipeline import Pipeline
from dpa.planners.fitted import fitted_models
from dpa.question import Question
from dpa.results.folder import ResultsFolder
from dpa.results.schema import Row
from dpa.results.waiting import waiting_dates
from dpa.run.backlog import Backlog
from dpa.run.coverage import coverage_of
from dpa.run.scan import Outcome, Scan
from dpa.run.waves import piece_of
from dpa.settings import Settings, load_settings

if TYPE_CHECKING:
    import pyarrow
    from pyspark.sql import DataFrame, SparkSession

Location = str | os.PathLike[str]


class Event(NamedTuple):
    """A row of the `events` view."""

    uri: str
    camera: str
    find: str
    start_s: float
    end_s: float
    started_at: datetime | None
    ended_at: datetime | None
    confidence: float
    focus_x: float
    focus_y: float
    focus_w: float
    focus_h: float
    focus_source: str
    best_s: float


def scan_video(path: Location, config: Location | None = None, **settings: Any) -> list[Event]:
    """The events in one video, found in this process, with no JVM and nothing stored.

    Keywords are the settings of docs/settings.md, and override the `config` file. An unreadable
    video raises VideoError or StorageError. A partly readable one gives its events and a warning.
    """
    rows, costs = scan_inline(os.fspath(path), load_settings(config, **settings))
    if error := rows["videos"][0]["error"]:
        warnings.warn(f"{path} was only partly read: {error}", stacklevel=2)
    for run in (run for run in rows["timeline"] if run["outage"] not in (None, "unreadable")):
        when = f"from {run['start_s']:.0f} s to {run['end_s']:.0f} s"
        warnings.warn(f"the camera of {path} was {run['outage']} {when}", stacklevel=2)
    if costs.get("budget", 0) < (needed := costs.get("calls_to_cover", 0)):
        warnings.warn(
            f"the budget is too small: covering {path} takes {needed:.0f} calls", stacklevel=2
        )
    return [Event(*map(row.get, Event._fields)) for row in rows["events"]]  # type: ignore[arg-type]


def scan_inline(path: str, settings: Settings) -> tuple[dict[str, list[Row]], dict[str, float]]:
    """The rows and costs of a wave of one video, in this process."""
    make_room_for_kernels()
    from dpa.ask.evidence import Evidence
    from dpa.resolve.video import video_rows

    recordings = discover([path], None, settings, Period()).recordings
    if len(recordings) != 1:
        raise UsageError(f"{path} holds {len(recordings)} videos: scan_video takes one")
    detector = prepare_detector(settings, [recordings[0].entry.uri])
    with tempfile.TemporaryDirectory(prefix="dpa-") as out:
        calls = settings.cap and settings.cap.calls
        question = Question(settings, detector, out, fitted_models(settings), calls=calls)
        pipeline = Pipeline(question, LocalEngine().load([piece_of(recordings[0])]))
        pipeline.index()
        pipeline.ask()
        parts = sorted(pipeline.pieces.pieces, key=lambda piece: piece.part)
        if failure := next((part.failure for part in parts if part.failure), None):
            raise failure.error()
        rows = video_rows(question, [Evidence(question, part) for part in parts])
    return rows, added(*(part.costs for part in parts))


def scan(
    sources: Location | Sequence[Location],
    out: Location,
    spark: "SparkSession | None" = None,
    *,
    config: Location | None = None,
    redo: bool = False,
    camera: str | Sequence[str] | None = None,
    since: str | None = None,
    until: str | None = None,
    hours: str | None = None,
    tz: str | None = None,
    **settings: Any,
) -> Outcome:
    """What `dpa scan` does, in the caller's Spark session if one is given.

    Videos that were partial or failed give a warning, and are listed in the outcome.
    """
    from dpa.udfs.choice import open_engine

    listed = [sources] if isinstance(sources, str | os.PathLike) else sources
    period = Period.parse(camera, since, until, hours, tz)
    chosen = load_settings(config, **settings)
    backlog = Backlog([os.fspath(each) for each in listed], os.fspath(out), chosen, period, redo)
    outcome = Scan(backlog).run(partial(open_engine, spark=spark))
    doubts = [*backlog.warnings, *coverage_of(backlog, outcome).warnings]
    if shortfall := outcome.shortfall():
        doubts.append(shortfall)
    if outcome.troubled:
        first = outcome.troubled[0]
        doubts.append(
            f"{len(outcome.troubled)} partial or failed, such as {first.uri}: {first.error}"
        )
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return outcome


def read(
    out: Location,
    view: str,
    spark: "SparkSession | None" = None,
    *,
    first_day: date | str | None = None,
    last_day: date | str | None = None,
    config: Location | None = None,
    **settings: Any,
) -> "pyarrow.Table | DataFrame":
    """A view as a pyarrow table, or as a DataFrame of a Spark session. The days bound `dt`."""
    from dpa.results.query import read_view

    s3 = load_settings(config, **settings).s3
    try:
        first, last = (
            str(date.fromisoformat(str(day)))
            for day in (first_day or date.min, last_day or date.max)
        )
    except ValueError:
        raise UsageError("first_day and last_day must be dates like 2026-12-01") from None
    folder = ResultsFolder(out, s3)
    folder.require()
    known = {*folder.manifest().by_date, *(waiting_dates(folder) if view == "outages" else ())}
    dates = sorted(dt for dt in known if first <= dt <= last)
    if spark is None:
        return read_view(folder.uri, view, dates, s3)
    from dpa.udfs.views import view_frame

    return view_frame(spark, folder.uri, view, dates, s3)
