"""Filing new attempts under their dates, and copying stored ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from dpa.errors import StorageError
from dpa.results import layout, parquet
from dpa.results.attempts import Attempt, Key
from dpa.results.folder import ResultsFolder
from dpa.results.manifest import Batch, Listing
from dpa.results.schema import DATED, ROW_COUNTS, STORED, Row

Tables = dict[str, pa.Table]


@dataclass(frozen=True)
class Filed:
    """Where an earlier attempt at a video stands."""

    find: str
    dt: str
    has_result: bool


def file_attempts(
    folder: ResultsFolder,
    attempt_id: str,
    rows: Mapping[str, Sequence[Row]],
    earlier: Mapping[str, Sequence[Filed]],
) -> list[Listing]:
    """Write rows, given by table, as a batch for each date. `earlier` is by URI."""
    if unknown := set(rows) - set(DATED):
        raise ValueError(f"unknown tables: {sorted(unknown)}")
    now, dates = datetime.now(UTC), {}
    counts = {table: Counter(map(_key, rows.get(table, ()))) for table in ROW_COUNTS}
    files: dict[str, dict[str, list[Row]]] = defaultdict(lambda: {table: [] for table in DATED})
    for row in rows["videos"]:
        if _key(row) in dates:
            raise ValueError("two videos rows have the same uri and find")
        places = [place for place in earlier.get(row["uri"], ()) if place.find == row["find"]]
        dt = layout.partition_date(row.get("recorded_at"), now)
        if row["status"] == "failed" or (row["status"] != "ok" and row.get("covered_s") == 0):
            # Beside the earlier result, which it must not hide.
            dt = next((place.dt for place in places if place.has_result), dt)
        dates[_key(row)] = dt
        own = {column: counts[table][_key(row)] for table, column in ROW_COUNTS.items()}
        files[dt]["videos"].append(row | own | {"scanned_at": now, "attempt_id": attempt_id})
        for left in {place.dt for place in places} - {dt}:
            files[left]["videos"].append(marker(*_key(row), row["camera"], attempt_id))
    for table in ROW_COUNTS:
        for row in rows.get(table, ()):
            if _key(row) not in dates:
                raise ValueError(f"rows of {_key(row)} have no videos row")
            files[dates[_key(row)]][table].append(row)
    return [listing for dt, own in files.items() for listing in write_rows(folder, dt, own)]


def marker(uri: str, find: str, camera: str, attempt_id: str) -> Row:
    """The `videos` row that says that a video no longer stands under this date and URI."""
    return {"uri": uri, "find": find, "camera": camera, "gone": True, "attempt_id": attempt_id}


def write_rows(folder: ResultsFolder, dt: str, rows: Mapping[str, Sequence[Row]]) -> list[Listing]:
    batch = Batch(layout.new_batch_id(), dt)
    tables = {
        table: parquet.to_table(own, STORED[table], batch_id=batch.batch_id)
        for table, own in rows.items()
    }
    return folder.write_batch(batch, tables)


def stored_rows(
    folder: ResultsFolder, shown: Iterable[Attempt], hidden: Iterable[Attempt] = ()
) -> Iterator[Tables]:
    """The rows of attempts, a batch at a time, counted so that a copy can lose none.

    Hidden attempts come without their details, which would pass for the shown ones'.
    """
    batches: dict[Batch, tuple[list[Attempt], list[Attempt]]] = defaultdict(lambda: ([], []))
    for side, attempts in enumerate((shown, hidden)):
        for attempt in attempts:
            batches[Batch(attempt.batch_id, attempt.dt)][side].append(attempt)

    def read(table: str, batch: Batch, attempts: list[Attempt], count: int) -> pa.Table:
        rows = folder.read(table, batch) if count else STORED[table].empty_table()
        columns = ("uri", "find", "attempt_id") if table == "videos" else ("uri", "find")
        wanted = ["\0".join(getattr(each, name) for name in columns) for each in attempts]
        keys = pc.binary_join_element_wise(*(rows[name] for name in columns), "\0")
        rows = rows.filter(pc.is_in(keys, pa.array(wanted, pa.string())))
        if len(rows) != count:
            uri = folder.path(layout.file_path(table, *batch))
            raise StorageError(f"{uri} does not hold the rows that were committed")
        return rows

    for batch, (whole, bare) in sorted(batches.items()):
        videos, others = (read("videos", batch, own, len(own)) for own in (whole, bare))
        tables = {}
        for table, count in ROW_COUNTS.items():
            tables[table] = read(table, batch, whole, pc.sum(videos[count], min_count=0).as_py())
            others = others.set_column(
                others.column_names.index(count), count, pa.repeat(0, len(others))
            )
        yield tables | {"videos": pa.concat_tables([videos, others])}


def in_batch(rows: pa.Table, batch: Batch) -> pa.Table:
    own = pa.repeat(batch.batch_id, len(rows))
    return rows.drop_columns("batch_id").append_column("batch_id", own)


def _key(row: Row) -> Key:
    return row["uri"], row["find"]
