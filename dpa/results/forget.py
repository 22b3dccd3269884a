"""Removing results for good, by date or camera."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from dpa.errors import UsageError
from dpa.results import batches, layout
from dpa.results.attempts import Attempt
from dpa.results.batches import Ledger
from dpa.results.folder import ResultsFolder
from dpa.results.schema import ROW_COUNTS


class Forgotten(NamedTuple):
    videos: int
    events: int
    undated_videos_kept: int
    unfinished_files_kept: int


def forget(
    folder: ResultsFolder,
    before: datetime | None = None,
    cameras: Sequence[str] = (),
    dry_run: bool = False,
) -> Forgotten:
    """Remove every attempt at the videos that began before a time and are of these cameras."""
    if before is None and not cameras:
        raise UsageError("say what to forget: --before DATE, --camera C, or both")
    folder.require()

    def of_camera(attempt: Attempt) -> bool:
        return not attempt.forgotten and (not cameras or attempt.camera in cameras)

    def matches(attempt: Attempt) -> bool:
        # A video of unknown time was at least recorded before it was scanned.
        began_by = attempt.recorded_at or attempt.scanned_at
        return of_camera(attempt) and (before is None or began_by < before)

    ledger = Ledger(folder)
    doomed = [attempt for attempt in ledger.shown.values() if matches(attempt)]
    undated = {
        attempt.uri
        for attempt in ledger.shown.values()
        if attempt.recorded_at is None and of_camera(attempt) and not matches(attempt)
    }
    unfinished = 0
    if not dry_run:
        _hide(folder, doomed)
        _erase(folder, {name for name, rows in ledger.batches.items() if any(map(matches, rows))})
        if before is None:
            _forget_calibrations(folder, cameras)
        unfinished = batches.delete_leftovers(folder).too_young
    events = sum(attempt.event_rows for attempt in doomed)
    return Forgotten(len({attempt.uri for attempt in doomed}), events, len(undated), unfinished)


def _hide(folder: ResultsFolder, attempts: list[Attempt]) -> None:
    """Outrank them all in one write, so that no older attempt shows while files are deleted."""
    if not attempts:
        return
    batch_id = folder.new_batch_id("videos")
    marker = {
        "forgotten": True,
        "status": "failed",
        "content_version": batch_id,  # no readable attempt has this content
        "attempt_id": batch_id,
        **dict.fromkeys(ROW_COUNTS.values(), 0),
    }
    rows = [{"uri": attempt.uri, "find": attempt.find, **marker} for attempt in attempts]
    folder.write_batch("videos", batch_id, rows)


def _erase(folder: ResultsFolder, matching_batches: set[str]) -> None:
    """Delete those batches and any with a hidden video, once their other videos are copied."""
    ledger = Ledger(folder)
    doomed_batches = matching_batches.intersection(ledger.batches) | {
        attempt.batch_id
        for key, history in ledger.histories.items()
        if ledger.shown[key].forgotten
        for attempt in history
    }
    survivors = {
        attempt.key
        for batch_id in doomed_batches
        for attempt in ledger.batches[batch_id]
        if not ledger.is_spent(attempt) and not ledger.shown[attempt.key].forgotten
    }
    batches.copy_shown(folder, ledger, survivors)
    # The markers are spent only when the rows that they hide are gone, so they go second.
    for _ in range(2):
        ledger = Ledger(folder)
        batches.delete_batches(folder, ledger, doomed_batches.intersection(ledger.spent_batches()))


def _forget_calibrations(folder: ResultsFolder, cameras: Sequence[str]) -> None:
    def camera_of(uri: str) -> object:
        try:
            return json.loads(folder.store.read(uri) or b"{}")["camera"]
        except (ValueError, KeyError, TypeError):
            return None

    prefix = folder.path(f"{layout.CAMERAS_FOLDER}/")
    own = (
        entry.uri
        for entry in folder.store.list(prefix)
        if layout.CALIBRATION_FILE.fullmatch(entry.uri.removeprefix(prefix))
    )
    folder.store.delete([uri for uri in own if camera_of(uri) in cameras])
