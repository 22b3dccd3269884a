"""Merging small files and dropping superseded rows."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from dpa.results import batches, layout, parquet
from dpa.results.attempts import Key
from dpa.results.batches import Ledger
from dpa.results.folder import ResultsFolder
from dpa.results.schema import STORED


class Compacted(NamedTuple):
    dates: int  # that were rewritten
    deleted_files: int
    waiting_files: int  # replaced, and kept for running queries


def compact(folder: ResultsFolder, keep: timedelta) -> Compacted:
    """Leave each date in as few files as fit in memory. Replaced files stay for `keep`."""
    folder.require()
    # Before the merge too, which would restart the wait of files that an earlier one replaced.
    deleted, _ = _delete_replaced(folder, keep)
    ledger = Ledger(folder)
    untidy = _untidy_dates(ledger)
    batches.copy_shown(folder, ledger, (key for keys in untidy.values() for key in keys))
    _merge_scans(folder)
    deleted_now, waiting = _delete_replaced(folder, keep)
    leftovers = batches.delete_leftovers(folder)
    return Compacted(len(untidy), deleted + deleted_now + leftovers.deleted, waiting)


def _untidy_dates(ledger: Ledger) -> dict[str, list[Key]]:
    """The videos to copy, by date: those in a mixed batch, or in one of several small ones."""
    keys: dict[str, list[Key]] = defaultdict(list)
    untidy = set()
    for attempts in ledger.batches.values():
        live = [one for one in attempts if one is ledger.shown[one.key] and not one.forgotten]
        dates = {attempt.dt for attempt in live}
        mixed = len(dates) > 1 or any(
            not (attempt is ledger.shown[attempt.key] is ledger.histories[attempt.key][0])
            for attempt in attempts
        )
        if mixed or sum(map(batches.row_count, live)) < batches.MOST_ROWS / 2:
            untidy |= dates if mixed else dates.intersection(keys)
            for attempt in live:
                keys[attempt.dt].append(attempt.key)
    return {dt: keys[dt] for dt in untidy}


def _delete_replaced(folder: ResultsFolder, keep: timedelta) -> tuple[int, int]:
    """The number of files deleted, and the number that must wait."""

    def is_due(replaced_at: datetime) -> bool:
        return not keep or datetime.now(UTC) - replaced_at >= keep

    ledger = Ledger(folder)
    spent = ledger.spent_batches()
    deleted = batches.delete_batches(folder, ledger, (one for one in spent if is_due(spent[one])))
    files = sum(1 + len(batches.detail_paths(ledger.batches[batch_id])) for batch_id in spent)

    spent_scans = _spent_scan_files(_scan_rows(folder))
    due = [batch_id for batch_id, replaced_at in spent_scans.items() if is_due(replaced_at)]
    folder.store.delete(folder.path(layout.file_path("scans", batch_id)) for batch_id in due)
    return deleted + len(due), files - deleted + len(spent_scans) - len(due)


def _merge_scans(folder: ResultsFolder) -> None:
    newest = list(_newest_scans(_scan_rows(folder)).values())
    if len({row["batch_id"] for row in newest}) > 1:
        folder.write_batch("scans", folder.new_batch_id("scans"), newest)


def _scan_rows(folder: ResultsFolder) -> list[dict[str, Any]]:
    files = folder.snapshot("scans").items()
    return [
        row for uri, data in files for row in parquet.decode(data, STORED["scans"], uri).to_pylist()
    ]


def _newest_scans(rows: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    oldest_first = sorted(rows, key=lambda row: (row["attempt_id"], row["batch_id"]))
    return {row["scan_id"]: row for row in oldest_first}


def _spent_scan_files(rows: list[dict[str, Any]]) -> dict[str, datetime]:
    newest = _newest_scans(rows)
    replaced_at = defaultdict(list)
    for row in rows:
        replaced_at[row["batch_id"]].append(newest[row["scan_id"]]["written_at"])
    live = {row["batch_id"] for row in newest.values()}
    return {batch_id: max(times) for batch_id, times in replaced_at.items() if batch_id not in live}
