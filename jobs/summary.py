"""What dpa scan tells the person who runs it."""

import math
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from dpa.archive.period import Period
from dpa.results.text import counted, printable
from dpa.settings import Settings
from dpa.stages.records import Tally
from dpa.stages.scan import ArchiveScan, Outcome

_MOST_LISTED = 20
_LOG_EVERY_S = 30


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(videos: int) -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    if not videos or not sys.stderr.isatty():
        yield _ProgressLog()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = (
        "{task.description:9}",
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        "left",
    )
    console = Console(file=sys.stderr, force_terminal=True)
    with Progress(*columns, console=console, transient=True, speed_estimate_period=600) as bar:
        task = bar.add_task("start", total=1)
        yield lambda stage, share: bar.update(task, description=stage, advance=share)


class _ProgressLog:
    def __init__(self) -> None:
        self._logged = time.monotonic()
        self._done = 0.0
        self._first: tuple[float, float] | None = None  # time and share; start-up is no guide

    def __call__(self, stage: str, share: float) -> None:
        self._done += share
        now = time.monotonic()
        if not share or self._done >= 1:
            return
        if self._first is None or share < 0:
            self._first, self._logged = (now, self._done), now
        elif now - self._logged >= _LOG_EVERY_S:
            self._logged = now
            speed = (self._done - self._first[1]) / (now - self._first[0])
            left = timedelta(seconds=round((1 - self._done) / speed))
            _say(f"{stage}: {self._done:.0%} done, about {left} left")


def show_discovery(archive: ArchiveScan, dry_run: bool, list_skipped: bool) -> None:
    for warning in archive.discovery.warnings:
        _say(f"warning: {warning}")
    if list_skipped:
        for uri, reason in archive.discovery.skipped:
            print(f"{printable(uri)}\tskipped: {reason}")
    if dry_run:
        for recording, reason in archive.pending.items():
            print(f"{printable(recording.entry.uri)}\t{reason}")
        gigabytes = sum(recording.entry.size for recording in archive.pending) / 1e9
        _say(f"Would scan {counted(len(archive.pending), 'video')} ({gigabytes:.2f} GB).")
        _show_left_out(archive)


def show_outcome(
    archive: ArchiveScan,
    outcome: Outcome,
    settings: Settings,
    period: Period,
    out: str,
    config: str | None,
) -> None:
    totals = outcome.totals
    if outcome.resumed_videos:
        _say(f"Resumed a run that had committed {counted(outcome.resumed_videos, 'video')}.")
    if totals["videos"]:
        _show_totals(totals)
    else:
        _say("Nothing to scan." if archive.discovery.recordings else "No video is in that period.")
    if not outcome.resumed_videos:
        _show_left_out(archive)
    if totals["samples"] and totals["budget"] < totals["calls_to_cover"]:
        share = math.ceil(1000 * totals["calls_to_cover"] / totals["samples"]) / 10
        _say(
            f"warning: the budget of {counted(totals['budget'], 'call')} is too small to cover "
            "this footage, so events may be missing; "
            f"that takes --budget {totals['calls_to_cover']} ({share:g}%)"
        )
    if outcome.troubled:
        _say(f"{totals['failed']:,} failed and {totals['partial']:,} partial:")
    for video in outcome.troubled[:_MOST_LISTED]:
        _say(f"  {video.status}: {video.uri}: {video.error}")
    if len(outcome.troubled) > _MOST_LISTED:
        _say("  and more: the videos view has every reason")
    for camera, end in archive.silent_cameras(period).items():
        _say(f"warning: camera {camera} has delivered no footage since {end:%Y-%m-%d %H:%M} UTC")
    options = f" --config {shlex.quote(config)}" if config and settings.s3.model_fields_set else ""
    _say(f"See the results: dpa events {shlex.quote(out)}{options}")


def _show_totals(totals: Tally) -> None:
    hours = totals["duration_s"] / 3600
    length = f"{hours:,.2f} hours" if hours >= 0.1 else f"{totals['duration_s']:.0f} s"
    videos, events = counted(totals["videos"], "video"), counted(totals["events"], "event")
    _say(f"Scanned {videos} ({length}): {events}.")
    if totals["samples"]:
        _say(
            f"Decoded {totals['frames_decoded'] / totals['frames_total']:.1%} of the frames and "
            f"inspected {totals['detector_calls'] / totals['samples']:.1%} of the samples "
            f"({counted(totals['detector_calls'], 'detector call')}); "
            f"an estimated {totals['expected_missed_events']:.1f} events were missed."
        )


def _show_left_out(archive: ArchiveScan) -> None:
    if statuses := archive.standing_statuses():
        unread = len(statuses) - statuses.count("ok")
        note = f", {unread:,} of them partial or failed" if unread else ""
        _say(f"Already scanned: {counted(len(statuses), 'video')}{note}.")
    if skipped := len(archive.discovery.skipped):
        _say(f"Skipped {counted(skipped, 'other file')}; --list-skipped names them.")
