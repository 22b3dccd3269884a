"""Merging each date's files and dropping superseded rows. No step changes what the views show."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pyarrow as pa

from dpa.results import layout
from dpa.results.attempts import Standing
from dpa.results.filing import Tables, in_batch, stored_rows
from dpa.results.folder import ResultsFolder
from dpa.results.logs import Log
from dpa.results.manifest import Batch, Listing, Manifest
from dpa.results.schema import DATED, LOGS
from dpa.storage.local import DRAFT_NAME

MOST_ROWS = 2_000_000  # in one copy, which is built in memory
_ROWS_A_CROP = 20  # for its embedding, of which a search holds several files' at once
UNFINISHED_FOR = timedelta(days=1)  # a younger file may belong to a commit that is under way


class Compacted(NamedTuple):
    dates: int  # that were rewritten
    deleted_files: int
    waiting_files: int  # replaced, and kept for running queries


class Swept(NamedTuple):
    deleted: int
    waiting: int
    unfinished: int  # in no commit, and too young to delete


def compact(folder: ResultsFolder, keep: timedelta) -> Compacted:
    """Leave each date in as few files as fit in memory. Replaced files stay for `keep`."""
    folder.require()
    folder.prepare()
    # Before the merge too, which would restart the wait of files that an earlier one replaced.
    manifest = folder.manifest()
    before = after = sweep(folder, manifest, keep)
    untidy = [dt for dt, listings in manifest.by_date.items() if not _is_tidy(listings)]
    copies = {dt: copy_date(folder, folder.standings(manifest, dt)) for dt in untidy}
    if copies or sum(Batch(name, None) not in manifest.retired for name in manifest.commits) > 1:
        replace_dates(folder, manifest, copies)
        after = sweep(folder, folder.manifest(), keep)
    deleted, waiting = before.deleted + (after is not before and after.deleted), after.waiting
    for table in LOGS:
        gone, kept = Log(folder, table).merge(keep)
        deleted, waiting = deleted + gone, waiting + kept
    return Compacted(len(untidy), deleted, waiting)


def _is_tidy(listings: Sequence[Listing]) -> bool:
    """Whether a date is one batch, or the batches of one copy, which share their time."""
    times = {listing.batch_id.partition("-")[0] for listing in listings}
    return len(times) == 1 and not any(listing.markers for listing in listings)


def copy_date(folder: ResultsFolder, kept: Sequence[Standing]) -> list[Listing]:
    """New batches with these videos of one date. They keep their rank against other attempts."""
    time = layout.new_batch_id().partition("-")[0]
    listings = []
    failures = (last for shown, last in kept if last is not shown)
    for tables in _portions(stored_rows(folder, (shown for shown, _ in kept), failures)):
        batch = Batch(f"{time}-{layout.new_batch_id().partition('-')[2]}", kept[0].shown.dt)
        listings += folder.write_batch(
            batch, {n: in_batch(rows, batch) for n, rows in tables.items()}
        )
    return listings


def replace_dates(
    folder: ResultsFolder, manifest: Manifest, copies: Mapping[str, list[Listing]]
) -> None:
    """Commit the copies in place of their dates' batches, and merge the commits into this one."""
    listings = [each for dt, own in manifest.by_date.items() for each in copies.get(dt, own)]
    retires = {each.batch for dt in copies for each in manifest.by_date[dt]}
    commits = {Batch(name, None) for name in manifest.commits}
    for commit in manifest.commits.values():
        if not commits.isdisjoint(commit.retires):  # a commit that lists them is still there
            retires |= commit.retires
    folder.commit(listings, retires | commits)


def sweep(folder: ResultsFolder, manifest: Manifest, keep: timedelta) -> Swept:
    """Delete the files that were retired `keep` ago, and those that crashed writers left."""
    now = datetime.now(UTC)
    due = {
        batch
        for commit in manifest.commits.values()
        if not keep or now - commit.written_at >= keep
        for batch in commit.retires
    }
    live = {listing.batch for listing in manifest.listings}
    doomed, waiting, unfinished = [], 0, 0
    for table in (*DATED, *LOGS, "commits"):
        prefix = folder.path(f"{table}/")
        for entry in sorted(folder.store.list(prefix)):
            own = layout.batch_of(table, entry.uri.removeprefix(prefix))
            batch = own and Batch(*own)
            if batch in due or (own and table == "videos" and not own[1]):  # or of format 1
                doomed.append(entry.uri)
            elif batch in manifest.retired:
                waiting += 1
            elif (own and table in DATED and batch not in live) or DRAFT_NAME.search(entry.uri):
                if entry.modified < (now - UNFINISHED_FOR).timestamp():
                    doomed.append(entry.uri)
                else:
                    unfinished += 1
    # The commits go last: while they are there, the next sweep knows what was retired.
    commits = folder.path("commits/")
    folder.store.delete(uri for uri in doomed if not uri.startswith(commits))
    folder.store.delete(uri for uri in doomed if uri.startswith(commits))
    return Swept(len(doomed), waiting, unfinished)


def _portions(pieces: Iterable[Tables]) -> Iterator[Tables]:
    held: list[Tables] = []
    rows = 0
    for tables in pieces:
        held.append(tables)
        rows += sum(map(len, tables.values())) + _ROWS_A_CROP * len(tables["crops"])
        if rows >= MOST_ROWS:
            yield _joined(held)
            held, rows = [], 0
    if held:
        yield _joined(held)


def _joined(pieces: list[Tables]) -> Tables:
    return {table: pa.concat_tables(tables[table] for tables in pieces) for table in DATED}
