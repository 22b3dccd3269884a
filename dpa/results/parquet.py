"""Rows to Parquet bytes and back.

pyarrow's own conversions of Python values import pandas, which would add 0.4 s to every scan.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dpa.errors import StorageError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def to_table(rows: Sequence[Mapping[str, Any]], schema: pa.Schema, **shared: Any) -> pa.Table:
    """Missing keys and NaN become null. Keyword values apply to every row."""
    if unknown := set(shared).union(*rows) - set(schema.names):
        raise ValueError(f"unknown columns: {sorted(unknown)}")
    columns = [
        _array([shared[name]] * len(rows), kind)
        if name in shared
        else _array([row.get(name) for row in rows], kind)
        for name, kind in zip(schema.names, schema.types, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def values(column: pa.ChunkedArray) -> list[Any]:
    """A column as Python values, with times as UTC datetimes."""
    if not pa.types.is_timestamp(column.type):
        return column.to_pylist()
    stamps = [stamp for chunk in column.chunks for stamp in chunk.view(pa.int64()).to_pylist()]
    times = {stamp: _EPOCH + stamp * _MILLISECOND for stamp in set(stamps) - {None}}
    return [times.get(stamp) for stamp in stamps]


def encode(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", row_group_size=250_000)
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


def _array(cells: list[Any], kind: pa.DataType) -> pa.Array:
    # NaN and pandas' NaT differ from themselves.
    valid = [cell is not None and cell == cell for cell in cells]
    present = [cell if keep else None for cell, keep in zip(cells, valid, strict=True)]
    if pa.types.is_string(kind):
        texts = [(text or "").encode(errors="backslashreplace") for text in present]
        buffers = [np.cumsum([0, *map(len, texts)], dtype=np.int32), b"".join(texts)]
    elif pa.types.is_boolean(kind):
        buffers = [_bits([bool(flag) for flag in present])]
    elif pa.types.is_timestamp(kind):
        stamps = [(time - _EPOCH) // _MILLISECOND if time else 0 for time in present]
        buffers = [np.array(stamps, np.int64)]
    else:
        numbers = [number or 0 for number in present]
        buffers = [np.array(numbers, np.int64 if pa.types.is_integer(kind) else np.float64)]
    return pa.Array.from_buffers(kind, len(cells), [*map(pa.py_buffer, (_bits(valid), *buffers))])


def _bits(flags: list[bool]) -> np.ndarray:
    return np.packbits(np.array(flags, bool), bitorder="little")
