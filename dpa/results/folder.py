"""A results folder: its format version, its files, and commits."""

import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime
from typing import TypeVar

import pyarrow as pa

from dpa import heartbeat
from dpa.errors import DpaError, StorageError, UsageError
from dpa.results import format_1, layout, parquet
from dpa.results.attempts import Attempt, Standing, standings
from dpa.results.manifest import Batch, Commit, Listing, Manifest, list_rows
from dpa.results.schema import FORMAT_VERSION, LOGS, STORED, Row
from dpa.settings import S3Settings
from dpa.storage.store import Entry, absolute, is_s3, valid_text
from dpa.storage.stores import store_for

_THREADS = 16
_MOST_LISTINGS = 20
_LISTED = pa.schema([STORED["commits"].field(field.name) for field in fields(Listing)])
_DECIDING = pa.schema([STORED["videos"].field(name) for name in Attempt._fields[:-1]])

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_threads(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """For calls that mostly wait for S3."""
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(function, items))


def read_ahead(
    function: Callable[[_Item], _Result], items: Sequence[_Item]
) -> Iterator[tuple[_Item, _Result]]:
    """Likewise, a few at a time, for results that would not all fit in memory."""
    for first in range(0, len(items), _THREADS):
        some = items[first : first + _THREADS]
        with heartbeat.doing(heartbeat.LOADING):
            results = in_threads(function, some)
        yield from zip(some, results, strict=True)


class ResultsFolder:
    """Any number of scans may commit to one folder at once."""

    def __init__(self, out: str | os.PathLike[str], s3_settings: S3Settings | None = None) -> None:
        self.uri = absolute(out).rstrip("/") or "/"
        if valid_text(self.uri) != self.uri:
            raise UsageError(f"the results folder's name is not UTF-8: {valid_text(self.uri)}")
        self.store = store_for(self.uri, s3_settings or S3Settings())
        self._converted: dict[str, bytes] = {}  # results of format 1, as they would be upgraded

    def path(self, relative: str) -> str:
        return f"{self.uri.rstrip('/')}/{relative}"

    def version(self) -> int | None:
        """The format, or None if no scan has prepared this folder. A newer one is refused."""
        uri = self.path(layout.FORMAT_FILE)
        if (stamp := self.store.read(uri)) is None:
            return None
        try:
            version = int(json.loads(stamp)["format_version"])
        except (ValueError, KeyError, TypeError):
            raise DpaError(f"{uri} is damaged: it should name a format_version") from None
        if version > FORMAT_VERSION:
            raise DpaError(
                f"{self.uri} has results of format version {version}, which is newer than "
                f"this dpa's version {FORMAT_VERSION}; upgrade dpa"
            )
        return version

    def require(self) -> None:
        if not self.version():
            raise UsageError(f"no results in {self.uri}: give the --out of an earlier dpa scan")

    def prepare(self) -> None:
        """Make the folder ready for commits, or say now why it cannot take them."""
        if not is_s3(self.uri) and self.store.stat(self.uri):
            raise StorageError(f"cannot write {self.uri}: it is a file, not a folder")
        probe = self.path(f"_probe-{secrets.token_hex(6)}")
        self.store.write(probe, b"")
        self.store.delete([probe])
        if self.version() == FORMAT_VERSION:
            return
        # Format 1 ignores the new files, so the stamp is what upgrades the folder.
        in_threads(
            lambda file: self.store.write(self.path(file[0]), file[1]), self._convert().items()
        )
        stamp = json.dumps({"format_version": FORMAT_VERSION}) + "\n"
        self.store.write(self.path(layout.FORMAT_FILE), stamp.encode())
        if self._converted:
            self.store.delete([file.uri for batch, file in self.files("videos") if not batch.dt])

    def manifest(self) -> Manifest:
        converted = {
            path.removeprefix("commits/").removesuffix(".parquet"): data
            for path, data in self._convert().items()
            if path.startswith("commits/")
        }
        files = (converted or self.snapshot("commits")).items()
        return Manifest(
            {
                name: _read_commit(data, self.path(layout.file_path("commits", name)))
                for name, data in files
            }
        )

    def standings(self, manifest: Manifest, dt: str) -> list[Standing]:
        """What stands under one date."""

        def attempts(batch: Batch) -> list[Attempt]:
            columns = map(parquet.values, self.read("videos", batch, _DECIDING).columns)
            return [Attempt._make((*cells, dt)) for cells in zip(*columns, strict=True)]

        every = in_threads(attempts, manifest.batches("videos", [dt]))
        return standings(attempt for own in every for attempt in own)

    def write_batch(self, batch: Batch, tables: Mapping[str, pa.Table]) -> list[Listing]:
        """Write a batch's files. They count once a commit holds the listings."""

        def write(table: str) -> None:
            uri = self.path(layout.file_path(table, *batch))
            self.store.write(uri, parquet.encode(tables[table]))

        in_threads(write, [table for table, rows in tables.items() if len(rows)])
        return list_rows(batch, tables["videos"])

    def commit(self, listings: Iterable[Listing], retires: Iterable[Batch] = ()) -> None:
        """One write, after which readers see all of the new batches and none of the retired."""
        rows = [*map(vars, listings), *({**each._asdict(), "retired": True} for each in retires)]
        if rows:
            self.append("commits", rows)

    def append(self, table: str, rows: list[Row]) -> None:
        """Add a file to `commits` or a log."""
        file_id = self.new_id(table)
        own = {"batch_id": file_id} if table in LOGS else {}
        stamped = parquet.to_table(rows, STORED[table], written_at=datetime.now(UTC), **own)
        self.store.write(self.path(layout.file_path(table, file_id)), parquet.encode(stamped))

    def new_id(self, table: str = "commits") -> str:
        return layout.new_batch_id(batch.batch_id for batch, _ in self.files(table))

    def files(self, table: str) -> Iterator[tuple[Batch, Entry]]:
        """The product's own files of a table."""
        folder = self.path(f"{table}/")
        for entry in self.store.list(folder):
            batch = layout.batch_of(table, entry.uri.removeprefix(folder))
            # A results file that cannot be read must not pass for one that is not there.
            if entry.unreadable and (batch or entry.uri == folder):
                raise StorageError(f"cannot read {entry.uri}: {entry.unreadable}")
            if batch:
                yield Batch(*batch), entry

    def snapshot(self, table: str) -> dict[str, bytes]:
        """A table's undated files by id, as they all stood at one moment."""

        def listing() -> set[str]:
            return {batch.batch_id for batch, _ in self.files(table) if not batch.dt}

        def read(file_id: str) -> bytes | None:
            return self.store.read(self.path(layout.file_path(table, file_id)))

        loaded: dict[str, bytes] = {}
        listed = listing()
        for _ in range(_MOST_LISTINGS):
            # A listing that overlaps a deletion can miss both a file and its replacement.
            earlier, listed = listed, listing()
            unread = listed.difference(loaded)
            contents = zip(unread, in_threads(read, unread), strict=True)
            loaded |= {file_id: data for file_id, data in contents if data is not None}
            if earlier <= listed <= set(loaded):
                return {file_id: loaded[file_id] for file_id in sorted(listed)}
        raise StorageError(f"the files in {self.path(table)} keep changing; try again")

    def read(self, table: str, batch: Batch, schema: pa.Schema | None = None) -> pa.Table:
        path = layout.file_path(table, *batch)
        return parquet.decode(self.read_file(path), schema or STORED[table], self.path(path))

    def read_file(self, relative: str) -> bytes:
        """A file that a commit refers to."""
        if (data := self._converted.get(relative) or self.store.read(self.path(relative))) is None:
            raise StorageError(
                f"{self.path(relative)} is missing; if dpa compact or forget is running, try again"
            )
        return data

    def map_file(self, relative: str) -> bytes | pa.Buffer:
        """Likewise, but a local one is not copied."""
        if not is_s3(self.uri):
            with suppress(OSError), pa.memory_map(self.path(relative)) as file:
                return file.read_buffer()
        return self.read_file(relative)

    def _convert(self) -> dict[str, bytes]:
        """The files that a folder of format 1 lacks, and none for any other."""
        if self.version() == 1 and not self._converted:
            self._converted = format_1.convert(self.snapshot("videos"), self.path)
        # Checked again: a writer that upgraded meanwhile has deleted some of what was to be read.
        if self._converted and self.version() != 1:
            self._converted = {}
        return self._converted


def _read_commit(data: bytes, uri: str) -> Commit:
    table = parquet.decode(data, STORED["commits"], uri)
    columns = (table[name].to_pylist() for name in _LISTED.names)
    listings, retires = [], set()
    for is_retired, cells in zip(
        table["retired"].to_pylist(), zip(*columns, strict=True), strict=True
    ):
        if is_retired:
            retires.add(Batch(*cells[:2]))
        else:
            listings.append(Listing(*cells))
    times = parquet.values(table["written_at"][:1])
    return Commit(listings, retires, max(times, default=datetime.now(UTC)))
