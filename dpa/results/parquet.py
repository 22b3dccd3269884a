"""Rows to Parquet bytes and back.

Rows go in through Arrow's JSON reader, and times come out as numbers: `pyarrow.array` and Arrow's
own datetimes import pandas, which takes 0.14 s in the worker and again in the driver.
"""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from dpa.errors import StorageError
from dpa.results.schema import Row

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_table(rows: Sequence[Mapping[str, Any]], schema: pa.Schema, **shared: Any) -> pa.Table:
    """Missing keys become null, and unknown ones are refused. Keywords apply to every row."""
    binary = [field.name for field in schema if field.type == pa.binary()]
    if binary and rows:  # JSON has no bytes
        plain = pa.schema(field for field in schema if field.name not in binary)
        rest = [{name: row[name] for name in row.keys() - binary} for row in rows]
        table = to_table(rest, plain, **shared)
        for name in binary:
            table = table.append_column(name, pa.array([row[name] for row in rows], pa.binary()))
        return table.select(schema.names)
    encoder = json.JSONEncoder(default=lambda time: time.isoformat(timespec="milliseconds"))
    lines = "".join(encoder.encode({**row, **shared}) + "\n" for row in rows).encode() or b"{}"
    whole = pa.json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
    strict = pa.json.ParseOptions(schema, unexpected_field_behavior="error")
    return pa.json.read_json(io.BytesIO(lines), whole, strict).slice(0, len(rows))


def values(column: pa.ChunkedArray) -> list[Any]:
    """A column as Python values, with times as UTC datetimes."""
    if not pa.types.is_timestamp(column.type):
        return column.to_pylist()
    stamps = column.cast(pa.int64()).to_pylist()
    times = {stamp: _EPOCH + timedelta(milliseconds=stamp) for stamp in set(stamps) - {None}}
    return [times.get(stamp) for stamp in stamps]


def to_rows(table: pa.Table) -> list[Row]:
    names = table.column_names
    return [
        dict(zip(names, cells, strict=True))
        for cells in zip(*map(values, table.columns), strict=True)
    ]


def encode(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    # Embeddings and JPEGs would gain little, and a search has to read them quickly.
    plain = [field.name for field in table.schema if field.type != pa.binary()]
    pq.write_table(
        table,
        sink,
        compression=dict.fromkeys(plain, "zstd"),
        use_dictionary=plain,
        write_statistics=plain,
        row_group_size=250_000,
    )
    return sink.getvalue().to_pybytes()


def decode(data: bytes, schema: pa.Schema, uri: str) -> pa.Table:
    """The schema's columns; one that was added after the file was written is null."""
    with _readable(uri):
        file = pq.ParquetFile(pa.BufferReader(data))
        present = set(file.schema_arrow.names)
        table = file.read([name for name in schema.names if name in present], use_threads=False)
    columns = [
        table[field.name] if field.name in present else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def stream(data: bytes, names: list[str], uri: str) -> Iterator[pa.RecordBatch]:
    """Some columns, a few thousand rows at a time."""
    with _readable(uri):
        file = pq.ParquetFile(pa.BufferReader(data), pre_buffer=False)
        yield from file.iter_batches(4096, columns=names, use_threads=False)


def conform(data: bytes, schema: pa.Schema, uri: str) -> bytes:
    """A file with exactly the schema's columns, which is usually the one given."""
    with _readable(uri):
        names = pq.read_schema(pa.BufferReader(data)).names
    return data if names == schema.names else encode(decode(data, schema, uri))


@contextmanager
def _readable(uri: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError):
        raise StorageError(f"the results file {uri} is damaged") from None
