"""Typed records as Spark rows: each one's schema is its dataclass."""

from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import TypeVar, get_args, get_origin, get_type_hints

import pandas as pd
from pydantic import TypeAdapter
from pyspark.sql import types

Record = TypeVar("Record")

_adapter = cache(TypeAdapter)
_SCALARS = (
    (bool, types.BooleanType()),
    (int, types.LongType()),
    (float, types.DoubleType()),
    (str, types.StringType()),
)


def schema_of(record: type) -> types.StructType:
    hints = get_type_hints(record).items()
    return types.StructType([types.StructField(name, _spark_type(hint)) for name, hint in hints])


def as_dicts(records: Sequence[Record], kind: type[Record]) -> list[dict]:
    return _adapter(list[kind]).dump_python(records, mode="json")  # type: ignore[valid-type]


def from_dicts(rows: Iterable[dict], kind: type[Record]) -> list[Record]:
    return _adapter(list[kind]).validate_python(list(rows))  # type: ignore[valid-type]


def to_frame(records: Sequence[Record], kind: type[Record]) -> pd.DataFrame:
    return pd.DataFrame(as_dicts(records, kind), columns=list(get_type_hints(kind)), dtype=object)


def from_frame(frame: pd.DataFrame, kind: type[Record]) -> list[Record]:
    """Pandas holds a missing number as NaN."""
    return from_dicts(frame.astype(object).where(frame.notna(), None).to_dict("records"), kind)


def _spark_type(hint: type) -> types.DataType:
    inner = [argument for argument in get_args(hint) if argument is not NoneType]
    if get_origin(hint) is UnionType:
        return _spark_type(*inner)
    if get_origin(hint) is list:
        return types.ArrayType(_spark_type(*inner))
    if get_origin(hint) is dict:
        return types.MapType(_spark_type(inner[0]), _spark_type(inner[1]))
    if is_dataclass(hint):
        return schema_of(hint)
    return next(spark for kind, spark in _SCALARS if issubclass(hint, kind))
