"""What dpa scan tells the person who runs it."""

import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from dpa.question import Question, Step
from dpa.results.text import counted, printable
from dpa.run.backlog import Backlog
from dpa.run.coverage import coverage_of
from dpa.run.pending import CORRECTED, MOVED, SETTINGS_CHANGED
from dpa.run.scan import Outcome

from .cameras import camera_lines

_STEPS = {
    Step.INDEX: "the index step runs again, which reads the video",
    Step.ASK: "the ask step runs again, on frames that the detector has not seen",
    Step.CROP: "only the crops that are missing are made",
    Step.RESOLVE: "only the resolve step runs again, which reads no video",
}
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


def show_backlog(backlog: Backlog, dry_run: bool, list_skipped: bool) -> None:
    if dry_run:
        for line in camera_lines(backlog):
            _say(line)
    for warning in backlog.warnings:
        _say(f"warning: {warning}")
    if list_skipped:
        forgotten = [(uri, "forgotten") for uri in sorted(backlog.forgotten)]
        for uri, reason in backlog.skipped + forgotten:
            print(f"{printable(uri)}\tskipped: {reason}")
    if dry_run:
        reasons = {each.entry.uri: change.reason for each, change in backlog.pending.items()}
        reasons = {video.uri: CORRECTED for video in backlog.corrections} | reasons
        for uri, reason in (dict.fromkeys(backlog.moves, MOVED) | reasons).items():
            print(f"{printable(uri)}\t{reason}")
        gigabytes = sum(recording.entry.size for recording in backlog.pending) / 1e9
        _say(f"Would scan {counted(len(backlog.pending), 'video')} ({gigabytes:.2f} GB).")
        _show_changes(backlog)
        _show_left_out(backlog, dry_run)


def show_outcome(backlog: Backlog, outcome: Outcome, out: str, config: str | None) -> None:
    totals = outcome.totals
    if outcome.resumed_videos:
        _say(f"Resumed a run that had committed {counted(outcome.resumed_videos, 'video')}.")
    if totals["videos"]:
        _show_totals(totals, backlog.question)
    else:
        _say("Nothing to scan." if backlog.discovery.recordings else "No video is in that period.")
    _show_changes(backlog)
    if not outcome.resumed_videos:
        _show_left_out(backlog)
    if retired := int(totals.get("retired", 0)):
        _say(
            f"Removed the rows of {counted(retired, 'file')}: second copies, or no footage at all."
        )
    earlier = (video for video in backlog.standing if video.scan_id != outcome.scan_id)
    undated = sum(video.has_result and not video.recorded_at for video in earlier)
    if undated := undated + int(totals.get("undated", 0)):
        _say(f"No time is known for {counted(undated, 'video')}; path_pattern can read one.")
    watched = coverage_of(backlog, outcome)
    if watched.share is not None:
        _say(watched.words(backlog.period))
    for warning in watched.warnings:
        _say(f"warning: {warning}")
    if shortfall := outcome.shortfall():
        _say(f"warning: {shortfall}")
    if outcome.troubled:
        _say(f"{totals['failed']:,} failed and {totals['partial']:,} partial:")
    for video in outcome.troubled[:_MOST_LISTED]:
        _say(f"  {video.status}: {video.uri}: {video.error}")
    if len(outcome.troubled) > _MOST_LISTED:
        _say("  and more: the videos view has every reason")
    if ours := sum(video.is_ours for video in outcome.troubled):
        _say(f"The program is at fault for {counted(ours, 'video')}: the next run tries again.")
    for camera, end in backlog.silent_cameras().items():
        _say(f"warning: camera {camera} has delivered no footage since {end:%Y-%m-%d %H:%M} UTC")
    has_s3 = config and backlog.question.settings.s3.model_fields_set
    options = f" --config {shlex.quote(config)}" if config and has_s3 else ""
    _say(f"See the results: dpa events {shlex.quote(out)}{options}")


def _show_totals(totals: dict[str, float], question: Question) -> None:
    hours = totals["duration_s"] / 3600
    length = f"{hours:,.2f} hours" if hours >= 0.1 else f"{totals['duration_s']:.0f} s"
    videos, events = (
        counted(int(totals["videos"]), "video"),
        counted(int(totals["events"]), "event"),
    )
    _say(f"Scanned {videos} ({length}): {events}.")
    if totals.get("tracks"):
        tracks, crossings, visits = (
            counted(int(totals[f"{noun}s"]), noun) for noun in ("track", "crossing", "visit")
        )
        _say(f"Followed {tracks}, with {crossings} and {visits}.")
    if question.search_model:
        _say(f"Stored {counted(int(totals.get('crops', 0)), 'new crop')} for dpa search.")
    if thin := int(totals.get("thinly_tracked", 0)):
        _say(
            f"warning: the budget left the tracks and counts of {counted(thin, 'video')} incomplete"
        )
    if totals["samples"]:
        calls = counted(int(totals["detector_calls"]), "detector call")
        if (stored := totals["looks"] - totals["detector_calls"]) > 0:
            calls += f" and {counted(int(stored), 'stored look')}"
        missed = (
            " On every sample, the detector would have found an estimated "
            f"{totals['expected_missed_events']:.1f} more events."
        )
        share = totals["frames_decoded"] / totals["frames_total"]
        decoded = f"{share:.1%} of the frames" if share <= 1 else "some frames more than once"
        _say(
            f"Decoded {decoded} and "
            f"inspected {totals['looks'] / totals['samples']:.1%} of the samples ({calls})."
            + ("" if question.is_change else missed)
        )


def _show_changes(backlog: Backlog) -> None:
    changes = backlog.pending.values()
    asked = Counter(c[1:] for c in changes if c.settings or c.reason == SETTINGS_CHANGED)
    for (step, settings), videos in asked.most_common(_MOST_LISTED):
        names = ", ".join(settings) or "settings"
        _say(f"For {counted(videos, 'video')}, {names} changed: {_STEPS[step]}.")
    renamed = {each.entry.uri for each, own in backlog.pending.items() if own.reason == CORRECTED}
    if renamed := renamed | {video.uri for video in backlog.corrections}:
        _say(
            f"Corrected: {counted(len(renamed), 'video')}, "
            "whose camera or time is now read differently."
        )
    if backlog.moves:
        _say(
            f"Moved: {counted(len(backlog.moves), 'video')}, whose results follow to the new URIs."
        )


def _show_left_out(backlog: Backlog, dry_run: bool = False) -> None:
    if standing := backlog.standing:
        unread = sum(video.status != "ok" for video in standing)
        note = f", {unread:,} of them partial or failed" if unread else ""
        _say(f"Already scanned: {counted(len(standing), 'video')}{note}.")
    if richer := sum(map(backlog.comparison.is_over_budget, standing)):
        _say(f"For {counted(richer, 'video')}, budget is lower than before: no step runs again.")
    if old := backlog.without_index(remember=not dry_run):
        _say(
            f"Release 1.0 kept no index of {counted(old, 'video')}: one scan with --redo "
            "would improve them, so that later questions need not read them again."
        )
    if forgotten := len(backlog.forgotten):
        _say(f"Passed over {counted(forgotten, 'forgotten video')}; see dpa forget --undo.")
    if skipped := len(backlog.skipped):
        _say(f"Skipped {counted(skipped, 'other file')}; --list-skipped names them.")
