"""The views on DuckDB."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import fsspec
import pyarrow as pa

from dpa.errors import DpaError, UsageError
from dpa.results import layout, parquet
from dpa.results.folder import ResultsFolder
from dpa.results.manifest import Manifest
from dpa.results.schema import DATED, LOGS, STORED
from dpa.results.text import literal
from dpa.results.views import ACROSS_DATES, PUBLIC_VIEWS, view_queries
from dpa.results.waiting import waiting_files
from dpa.settings import S3Settings
from dpa.storage.store import is_s3, valid_text

_S3_THREADS = 8  # mostly waiting for the network
_FILES_HELD = 16  # DuckDB opens a file once to plan and again to read


def query(out: str | os.PathLike[str], sql: str, s3_settings: S3Settings | None = None) -> pa.Table:
    """The rows of a query over the views of a results folder."""
    with connect(out, s3_settings) as connection:
        return run(connection, sql)


def read_view(out: str, view: str, dates: Sequence[str], s3_settings: S3Settings) -> pa.Table:
    """A view's rows under these dates. A log has no dates, and comes whole."""
    if view not in PUBLIC_VIEWS:
        raise UsageError(f"there is no view {view!r}; the views are {', '.join(PUBLIC_VIEWS)}")
    is_across_dates = view in ACROSS_DATES
    with connect(out, s3_settings, None if is_across_dates else lambda _: dates) as connection:
        own = f"dt IS NULL OR dt IN ({', '.join(map(literal, ['', *dates]))})"
        return run(connection, f"FROM {view} WHERE {own if is_across_dates else 'true'}")


def run(connection: duckdb.DuckDBPyConnection, sql: str) -> pa.Table:
    """The rows of a user's own SQL, whose mistakes become one line."""
    if valid_text(sql) != sql:
        raise UsageError("the query is not valid UTF-8")
    try:
        if not connection.extract_statements(sql):
            raise UsageError(f"the query is empty; the views are {', '.join(PUBLIC_VIEWS)}")
        rows = connection.sql(sql)  # None for a statement such as COPY
        return pa.table({}) if rows is None else rows.to_arrow_table()
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
        message = _one_line(error)
        if message.startswith("Catalog Error: Table"):
            message = f"{message.partition('!')[0]}; the views are {', '.join(PUBLIC_VIEWS)}"
        raise UsageError(message) from None


@contextmanager
def connect(
    out: str | os.PathLike[str],
    s3_settings: S3Settings | None = None,
    dates: Callable[[Manifest], Iterable[str]] | None = None,
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection with the views, as they stood when it opened. Times are UTC.

    `dates` limits the views to the dates that it picks.
    """
    folder = ResultsFolder(out, s3_settings)
    folder.require()
    manifest = folder.manifest()
    files = _ResultFiles(folder)
    config: dict[str, Any] = {"autoinstall_known_extensions": False}
    if is_s3(folder.uri):
        config["threads"] = max(_S3_THREADS, os.cpu_count() or 1)
    with (
        TemporaryDirectory(prefix="dpa-query-") as spill,
        duckdb.connect(config=config | {"temp_directory": spill}) as connection,
    ):
        try:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            connection.register_filesystem(files)
            _create_views(
                connection, files, manifest, list(dates(manifest) if dates else manifest.by_date)
            )
            yield connection
        except (duckdb.Error, UsageError) as error:
            if files.failure:
                raise files.failure from None
            if isinstance(error, UsageError):
                raise
            raise DpaError(_one_line(error)) from error


def _create_views(
    connection: duckdb.DuckDBPyConnection,
    files: "_ResultFiles",
    manifest: Manifest,
    dates: list[str],
) -> None:
    def create_stored(table: str, paths: list[str]) -> None:
        # DuckDB reads the first file for its columns, whatever the query's dates.
        paths = [files.hold_empty(table, "0001-01-01" if table in DATED else None), *paths]
        names = ", ".join(literal(f"{files.protocol}://{path}") for path in paths)
        partitions = "true, hive_types = {'dt': VARCHAR}" if table in DATED else "false"
        connection.execute(
            f"CREATE VIEW stored_{table} AS "
            f"FROM read_parquet([{names}], hive_partitioning = {partitions})"
        )

    for table in LOGS:
        create_stored(table, files.hold_snapshot(table))
    for table in DATED:
        create_stored(table, [layout.file_path(table, *b) for b in manifest.batches(table, dates)])
    create_stored("waiting", files.hold_waiting())
    # Of all dates, so that a camera with no footage in a period is still known.
    connection.execute(
        "CREATE TABLE scanned (camera VARCHAR, find VARCHAR, is_dated BOOL, is_elsewhere BOOL)"
    )
    listings, opened = (
        (each for each in manifest.listings if each.videos > each.markers),
        set(dates),
    )
    if names := {(e.camera, e.find, e.first_s is not None, e.dt not in opened) for e in listings}:
        rows = (f"({literal(camera)}, {literal(find)}, {a}, {b})" for camera, find, a, b in names)
        connection.execute(f"INSERT INTO scanned VALUES {', '.join(rows)}")
    for name, select in view_queries().items():
        connection.execute(f"CREATE VIEW {name} AS {select}")


class _ResultFiles(fsspec.AbstractFileSystem):
    """Hands DuckDB a folder's files on demand, through the Store.

    DuckDB then needs no S3 extension or credentials of its own, and never sees OUT, in which it
    would take `*` for a glob and `camera=gate` for a column.
    """

    protocol = "dpa"
    cachable = False

    def __init__(self, folder: ResultsFolder) -> None:
        super().__init__()
        self.failure: DpaError | None = None  # DuckDB would wrap it in a traceback
        self._folder = folder
        self._held: dict[str, bytes] = {}
        self._fetch = lru_cache(_FILES_HELD)(self._read)

    def hold_snapshot(self, table: str) -> list[str]:
        return self._hold(table, self._folder.snapshot(table).items())

    def hold_waiting(self) -> list[str]:
        return self._hold("waiting", waiting_files(self._folder))

    def _hold(self, table: str, files: Iterable[tuple[str, bytes]]) -> list[str]:
        held = {layout.file_path(table, name): data for name, data in files}
        self._held |= {path: self._conformed(path, data) for path, data in held.items()}
        return list(held)

    def hold_empty(self, table: str, dt: str | None) -> str:
        path = layout.file_path(table, "empty", dt)
        self._held[path] = parquet.encode(parquet.to_table([], STORED[table]))
        return path

    def glob(self, path: str, **options: Any) -> list[str]:
        return [self._strip_protocol(path)]

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {"name": path, "type": "file", "size": len(self._content(path))}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)  # the files never change

    def _open(self, path: str, *arguments: Any, **options: Any) -> io.BytesIO:
        return io.BytesIO(self._content(path))

    def _content(self, path: str) -> bytes:
        path = self._strip_protocol(path)
        try:
            return self._held.get(path) or self._fetch(path)
        except DpaError as error:
            self.failure = error
            raise

    def _read(self, path: str) -> bytes:
        return self._conformed(path, self._folder.read_file(path))

    def _conformed(self, path: str, data: bytes) -> bytes:
        return parquet.conform(data, STORED[path.partition("/")[0]], self._folder.path(path))


def _one_line(error: Exception) -> str:
    """DuckDB's message and hint, without its drawing of the query."""
    return " ".join(str(error).partition("\nLINE ")[0].split())
