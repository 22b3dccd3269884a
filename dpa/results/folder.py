"""A results folder: its format version, its committed files, and new commits."""

import json
import os
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from dpa.errors import DpaError, StorageError, UsageError
from dpa.results import layout, parquet
from dpa.results.attempts import Attempt, Key, histories, shown
from dpa.results.schema import FORMAT_VERSION, ROW_COUNTS, STORED
from dpa.settings import S3Settings
from dpa.storage.store import Entry, absolute, is_s3, valid_text
from dpa.storage.stores import store_for

Row = Mapping[str, Any]

_THREADS = 16
_MOST_LISTINGS = 20


class Known(NamedTuple):
    """What the views show for one video and class."""

    camera: str
    status: str
    will_retry: bool | None
    content_version: str | None
    settings_hash: str | None
    scan_id: str | None
    recorded_at: datetime | None
    duration_s: float | None


class ResultsFolder:
    """Any number of scans may commit to one folder at once."""

    def __init__(self, out: str | os.PathLike[str], s3_settings: S3Settings | None = None) -> None:
        self.uri = absolute(out).rstrip("/") or "/"
        if valid_text(self.uri) != self.uri:
            raise UsageError(f"the results folder's name is not UTF-8: {valid_text(self.uri)}")
        self.store = store_for(self.uri, s3_settings or S3Settings())

    def path(self, relative: str) -> str:
        return f"{self.uri.rstrip('/')}/{relative}"

    def prepare(self) -> None:
        """Make the folder ready for commits, or say now why it cannot take them."""
        if not self.exists():
            if not is_s3(self.uri) and self.store.stat(self.uri):
                raise StorageError(f"cannot write {self.uri}: it is a file, not a folder")
            stamp = json.dumps({"format_version": FORMAT_VERSION}) + "\n"
            self.store.write(self.path(layout.FORMAT_FILE), stamp.encode())
        probe = self.path(f"_probe-{secrets.token_hex(6)}")
        self.store.write(probe, b"")
        self.store.delete([probe])

    def exists(self) -> bool:
        """Whether a scan has prepared this folder. A newer format is refused."""
        uri = self.path(layout.FORMAT_FILE)
        if (stamp := self.store.read(uri)) is None:
            return False
        try:
            version = int(json.loads(stamp)["format_version"])
        except (ValueError, KeyError, TypeError):
            raise DpaError(f"{uri} is damaged: it should name a format_version") from None
        if version > FORMAT_VERSION:
            raise DpaError(
                f"{self.uri} has results of format version {version}, which is newer than "
                f"this dpa's version {FORMAT_VERSION}; upgrade dpa"
            )
        return True

    def require(self) -> None:
        if not self.exists():
            raise UsageError(f"no results in {self.uri}: give the --out of an earlier dpa scan")

    def known(self) -> dict[Key, Known]:
        """The attempt that the views show, by (uri, find)."""
        self.exists()
        current = ((key, shown(past)) for key, past in histories(self.attempts()).items())
        fields = attrgetter(*Known._fields)
        return {key: Known(*fields(attempt)) for key, attempt in current if not attempt.forgotten}

    def commit(self, rows: Mapping[str, Sequence[Row]]) -> None:
        """Store one wave's rows by table. Readers see the whole wave or none of it."""
        if unknown := set(rows) - {"videos", *ROW_COUNTS}:
            raise ValueError(f"unknown tables: {sorted(unknown)}")
        now = datetime.now(UTC)
        videos = self._with_content_versions(rows.get("videos", ()))
        dates = {_key(row): layout.partition_date(row.get("recorded_at"), now) for row in videos}
        if len(dates) < len(videos):
            raise ValueError("a wave has two videos rows with the same uri and find")
        counts = {table: Counter(map(_key, rows.get(table, ()))) for table in ROW_COUNTS}
        if strays := set().union(*counts.values()) - set(dates):
            raise ValueError(f"rows of {min(strays)} have no videos row")
        if not videos:
            return

        batch_id = self.new_batch_id("videos")
        files: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for table in ROW_COUNTS:
            for row in rows.get(table, ()):
                files[table, dates[_key(row)]].append(row)
        stored = [
            {
                **row,
                **{column: counts[table][_key(row)] for table, column in ROW_COUNTS.items()},
                "dt": dates[_key(row)],
                "scanned_at": now,
                "attempt_id": batch_id,
            }
            for row in videos
        ]
        details = {
            place: parquet.to_table(part, STORED[place[0]], batch_id=batch_id)
            for place, part in files.items()
        }
        self.write_batch("videos", batch_id, stored, details)

    def record_scan(self, row: Row) -> None:
        """Store a run's totals, replacing any earlier ones with its scan_id."""
        batch_id = self.new_batch_id("scans")
        self.write_batch("scans", batch_id, [{**row, "attempt_id": batch_id}])

    def new_batch_id(self, table: str) -> str:
        return layout.new_batch_id(batch_id for batch_id, _ in self.files(table))

    def write_batch(
        self,
        table: str,
        batch_id: str,
        rows: Sequence[Row],
        details: Mapping[tuple[str, str], pa.Table] | None = None,
    ) -> None:
        """Write the details, by table and date, and then the one file that commits them."""

        def write(place: tuple[str, str | None], content: pa.Table) -> None:
            uri = self.path(layout.file_path(place[0], batch_id, place[1]))
            self.store.write(uri, parquet.encode(content))

        if details:
            with ThreadPoolExecutor(_THREADS) as pool:
                list(pool.map(write, details, details.values()))
        written_at = datetime.now(UTC)
        stamped = parquet.to_table(rows, STORED[table], batch_id=batch_id, written_at=written_at)
        write((table, None), stamped)

    def files(self, table: str) -> Iterator[tuple[str, Entry]]:
        """The product's own files of a table, each with its batch id."""
        folder = self.path(f"{table}/")
        for entry in self.store.list(folder):
            batch_id = layout.batch_of(table, entry.uri.removeprefix(folder))
            # A results file that cannot be read must not pass for one that is not there.
            if entry.unreadable and (batch_id or entry.uri == folder):
                raise StorageError(f"cannot read {entry.uri}: {entry.unreadable}")
            if batch_id:
                yield batch_id, entry

    def snapshot(self, table: str) -> dict[str, bytes]:
        """The files of `videos` or `scans` by URI, as they all stood at one moment."""
        loaded: dict[str, bytes] = {}
        listed = {entry.uri for _, entry in self.files(table)}
        for _ in range(_MOST_LISTINGS):
            # A listing that overlaps a deletion can miss both a file and its replacement.
            earlier, listed = listed, {entry.uri for _, entry in self.files(table)}
            unread = listed.difference(loaded)
            with ThreadPoolExecutor(_THREADS) as pool:
                contents = zip(unread, pool.map(self.store.read, unread), strict=True)
                loaded |= {uri: data for uri, data in contents if data is not None}
            if earlier <= listed <= set(loaded):
                return {uri: loaded[uri] for uri in sorted(listed)}
        raise StorageError(f"the files in {self.path(table)} keep changing; try again")

    def attempts(self) -> list[Attempt]:
        """Every stored `videos` row, superseded ones included."""
        schema = pa.schema([STORED["videos"].field(name) for name in Attempt._fields])
        found: list[Attempt] = []
        for uri, data in self.snapshot("videos").items():
            columns = map(parquet.values, parquet.decode(data, schema, uri).columns)
            found += map(Attempt._make, zip(*columns, strict=True))
        return found

    def read_file(self, relative: str) -> bytes:
        """A file that a committed row refers to."""
        if (data := self.store.read(self.path(relative))) is None:
            raise StorageError(
                f"{self.path(relative)} is missing; if dpa compact or forget is running, try again"
            )
        return data

    def _with_content_versions(self, videos: Sequence[Row]) -> Sequence[Row]:
        """A file that could not even be examined counts as unchanged, so it hides no result."""

        def unexamined(row: Row) -> bool:
            return row.get("status") == "failed" and not row.get("content_version")

        known = self.known() if any(map(unexamined, videos)) else {}
        return [
            {**row, "content_version": known[_key(row)].content_version}
            if unexamined(row) and _key(row) in known
            else row
            for row in videos
        ]


def _key(row: Row) -> Key:
    return row["uri"], row["find"]
