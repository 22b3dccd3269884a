"""Copying and deleting committed batches, the two steps that compact and forget are made of.

Neither changes what the views show. A copy outranks every attempt that it was chosen from, and
a batch is deleted only when each of its rows is outranked by a shown one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dpa.errors import StorageError
from dpa.results import layout, parquet
from dpa.results.attempts import Attempt, Key, histories, shown
from dpa.results.folder import ResultsFolder
from dpa.results.schema import ROW_COUNTS, STORED
from dpa.storage.local import DRAFT_NAME

MOST_ROWS = 2_000_000  # in one copy, which is built in memory
UNFINISHED_FOR = timedelta(days=1)  # a younger file may belong to a commit that is under way

_THREADS = 8


class Ledger:
    """A folder's attempts at one moment, by video and by batch."""

    def __init__(self, folder: ResultsFolder) -> None:
        attempts = folder.attempts()
        self.histories = histories(attempts)
        self.shown = {key: shown(history) for key, history in self.histories.items()}
        self.batches: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in attempts:
            self.batches[attempt.batch_id].append(attempt)

    def is_spent(self, attempt: Attempt) -> bool:
        """Whether the views would be the same without this row."""
        if attempt.forgotten and len(self.histories[attempt.key]) == 1:
            return True
        return attempt.order < self.shown[attempt.key].order

    def spent_batches(self) -> dict[str, datetime]:
        """The batches that can be deleted, each with a time since which no query needs it."""
        return {
            batch_id: max(self.shown[attempt.key].written_at for attempt in attempts)
            for batch_id, attempts in self.batches.items()
            if all(map(self.is_spent, attempts))
        }


class Leftovers(NamedTuple):
    deleted: int
    too_young: int


def row_count(attempt: Attempt) -> int:
    return 1 + attempt.event_rows + attempt.detection_rows + attempt.timeline_rows


def detail_paths(attempts: Iterable[Attempt]) -> set[str]:
    return {
        layout.file_path(table, attempt.batch_id, attempt.dt)
        for attempt in attempts
        for table, count in ROW_COUNTS.items()
        if getattr(attempt, count)
    }


def copy_shown(folder: ResultsFolder, ledger: Ledger, keys: Iterable[Key]) -> None:
    """Copy these videos' shown attempts into new batches, each of one date."""
    for attempts in _portions([ledger.shown[key] for key in keys]):
        batch_id = folder.new_batch_id("videos")
        videos = _stored_rows(folder, "videos", attempts).to_pylist()
        for row in videos:
            row["attempt_id"] = ledger.histories[row["uri"], row["find"]][0].attempt_id
        details = {}
        for table, count in ROW_COUNTS.items():
            if having_rows := [attempt for attempt in attempts if getattr(attempt, count)]:
                rows = _stored_rows(folder, table, having_rows).drop_columns("batch_id")
                rows = rows.append_column("batch_id", pa.repeat(batch_id, len(rows)))
                details[table, attempts[0].dt] = rows
        folder.write_batch("videos", batch_id, videos, details)


def delete_batches(folder: ResultsFolder, ledger: Ledger, batch_ids: Iterable[str]) -> int:
    """Delete spent batches, and say how many files that was."""
    batches = {batch_id: ledger.batches[batch_id] for batch_id in batch_ids}
    details = [path for attempts in batches.values() for path in detail_paths(attempts)]
    # No row may outlive the details that it refers to.
    folder.store.delete(folder.path(layout.file_path("videos", batch_id)) for batch_id in batches)
    folder.store.delete(map(folder.path, details))
    return len(batches) + len(details)


def delete_leftovers(folder: ResultsFolder) -> Leftovers:
    """Delete what crashed writers left: details without their `videos` file, and drafts."""
    cutoff = (datetime.now(UTC) - UNFINISHED_FOR).timestamp()
    committed = {attempt.batch_id for attempt in folder.attempts()}
    leftovers = []
    for table in STORED:
        prefix = folder.path(f"{table}/")
        for entry in folder.store.list(prefix):
            batch_id = layout.batch_of(table, entry.uri.removeprefix(prefix))
            uncommitted = table in ROW_COUNTS and batch_id and batch_id not in committed
            if uncommitted or DRAFT_NAME.fullmatch(entry.uri.rpartition("/")[2]):
                leftovers.append(entry)
    old = [entry.uri for entry in leftovers if entry.modified < cutoff]
    folder.store.delete(old)
    return Leftovers(len(old), len(leftovers) - len(old))


def _portions(attempts: list[Attempt]) -> Iterator[list[Attempt]]:
    portion: list[Attempt] = []
    rows = 0
    for attempt in sorted(attempts, key=lambda attempt: (attempt.dt, attempt.batch_id)):
        if portion and (rows >= MOST_ROWS or attempt.dt != portion[0].dt):
            yield portion
            portion, rows = [], 0
        portion.append(attempt)
        rows += row_count(attempt)
    if portion:
        yield portion


def _stored_rows(folder: ResultsFolder, table: str, attempts: list[Attempt]) -> pa.Table:
    """A table's rows for attempts of one date, counted so that a copy can lose none."""
    sources: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        dt = attempt.dt if table in ROW_COUNTS else None
        sources[layout.file_path(table, attempt.batch_id, dt)].append(attempt)

    def read(path: str, wanted: list[Attempt]) -> pa.Table:
        rows = parquet.decode(folder.read_file(path), STORED[table], folder.path(path))
        keys = pc.binary_join_element_wise(rows["uri"], rows["find"], "\0")
        rows = rows.filter(pc.is_in(keys, pa.array("\0".join(attempt.key) for attempt in wanted)))
        counts = (getattr(one, ROW_COUNTS[table]) if table in ROW_COUNTS else 1 for one in wanted)
        if len(rows) != sum(counts):
            raise StorageError(f"{folder.path(path)} does not hold the rows that were committed")
        return rows

    with ThreadPoolExecutor(_THREADS) as pool:
        return pa.concat_tables(pool.map(read, sources, sources.values()))
