"""Scanning one video from Python."""

import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from dpa.archive.discover import discover
from dpa.archive.period import Period
from dpa.detectors.catalog import prepare_detector
from dpa.errors import UsageError
from dpa.settings import Settings, load_settings
from dpa.stages.records import Calibration, Scan, fitted_models
from dpa.stages.wave import Wave, WaveResult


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


class _ThisProcess:
    name = "inline"
    shares_disk = True

    def map(
        self, function: Callable[[Any], Any], jobs: Sequence[Any], *_: Any, **__: Any
    ) -> list[Any]:
        return [function(job) for job in jobs]


def scan_video(
    path: str | os.PathLike[str], config: str | os.PathLike[str] | None = None, **settings: Any
) -> list[Event]:
    """The events in one video, found in this process, with no JVM and nothing stored.

    Keywords are the settings of docs/settings.md, and override the `config` file. An unreadable
    video raises VideoError or StorageError. A partly readable one gives its events and a warning.
    """
    chosen = load_settings(None if config is None else os.fspath(config), **settings)
    rows, _, tally = scan_inline(os.fspath(path), chosen)
    if error := rows["videos"][0]["error"]:
        warnings.warn(f"{path} was only partly read: {error}", stacklevel=2)
    if tally["budget"] < tally["calls_to_cover"]:
        needed = tally["calls_to_cover"]
        warnings.warn(
            f"the budget is too small: covering {path} takes {needed} calls", stacklevel=2
        )
    return [Event(*map(row.get, Event._fields)) for row in rows["events"]]  # type: ignore[arg-type]


def scan_inline(path: str, settings: Settings) -> WaveResult:
    """A wave of one video, in this process."""
    recordings = discover([path], None, settings, Period.parse()).recordings
    if len(recordings) != 1:
        raise UsageError(f"{path} holds {len(recordings)} videos: scan_video takes one")
    detector = prepare_detector(settings, [recordings[0].entry.uri])
    carried = {recordings[0].camera: Calibration(fitted_models(settings))}
    with tempfile.TemporaryDirectory(prefix="dpa-") as work:
        wave = Wave(Scan(settings, detector, f"{work}/"), _ThisProcess())
        return wave.run(recordings, carried, settings.cap.calls if settings.cap else None)
