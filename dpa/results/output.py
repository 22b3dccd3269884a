"""Rows as a table, CSV or JSON that is safe in a terminal and in a spreadsheet.

DuckDB builds the lines, which keeps a million rows to seconds.
"""

import re
from collections.abc import Iterator
from typing import TextIO

import duckdb
import pyarrow as pa

from dpa.results.text import literal

_BATCH_ROWS = 50_000
# Controls, and the marks that break a line or reverse its reading order. Tab and newline apart.
_UNSAFE = "\x01-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069"
_MACROS = rf"""
CREATE MACRO shown(text) AS regexp_replace(text, '[\x00{_UNSAFE}]', '�', 'g');
CREATE MACRO in_table(text) AS shown(regexp_replace(text, '[\t\n]', ' ', 'g'));
CREATE MACRO quoted(text) AS
  CASE WHEN regexp_matches(text, '[",;\t\n]') THEN '"' || replace(text, '"', '""') || '"'
  ELSE text END;
CREATE MACRO in_csv(text) AS
  CASE WHEN regexp_matches(text, '^[\s=+@＝＋－＠-]|[",;\x00\t\n{_UNSAFE}]')
  THEN quoted(regexp_replace(shown(text), '^(\s*[=+@＝＋－＠-]|\t)', '''\1'))
  ELSE text END;
"""


def write_rows(rows: pa.Table, form: str, stream: TextIO) -> None:
    """Print rows as `table`, `csv` or `json`. Only JSON keeps every character of the text."""
    if not rows.num_columns:
        return
    # The user's column names may repeat or hold anything, so they stay out of the SQL.
    numbered = rows.rename_columns([f"c{index}" for index in range(rows.num_columns)])
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute(f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; {_MACROS}")
        connection.register("rows", numbered)
        printer = {"table": _table, "csv": _csv, "json": _json}[form]
        stream.writelines(printer(connection, rows.schema))


def _table(connection: duckdb.DuckDBPyConnection, schema: pa.Schema) -> Iterator[str]:
    cells = []
    for column, kind in _columns(schema):
        if pa.types.is_floating(kind):
            column = f"if(abs({column}) >= 0.01, round({column}, 3), round({column}, 6))"
        text = _text(column, kind)
        cells.append(f"coalesce({text if _is_plain(kind) else f'in_table({text})'}, '')")
    named = ", ".join(f"{cell} AS c{index}" for index, cell in enumerate(cells))
    connection.execute(f"CREATE TABLE cells AS SELECT {named} FROM rows")
    [longest] = connection.sql("SELECT max(length(COLUMNS(*))) FROM cells").fetchall()

    titles, padded = [], []
    for index, title in enumerate(_titles(connection, schema, "in_table")):
        width, right = max(len(title), longest[index] or 0), _is_number(schema.types[index])
        titles.append(title.rjust(width) if right else title.ljust(width))
        padded.append(f"{'lpad' if right else 'rpad'}(c{index}, {width}, ' ')")
    yield "  ".join(titles).rstrip() + "\n"
    for lines in _lines(connection, f"rtrim(concat_ws('  ', {', '.join(padded)}))", "cells"):
        yield "\n".join(lines) + "\n"


def _csv(connection: duckdb.DuckDBPyConnection, schema: pa.Schema) -> Iterator[str]:
    cells = [
        _text(column, kind) if _is_plain(kind) else f"in_csv({_text(column, kind)})"
        for column, kind in _columns(schema)
    ]
    yield ",".join(_titles(connection, schema, "in_csv")) + "\n"
    line = "concat(" + ", ',', ".join(cells) + ")"
    for lines in _lines(connection, line, "rows"):
        yield "\n".join(line or '""' for line in lines) + "\n"  # a blank line is no row


def _json(connection: duckdb.DuckDBPyConnection, schema: pa.Schema) -> Iterator[str]:
    pairs = []
    for key, (column, kind) in zip(_distinct(schema.names), _columns(schema), strict=True):
        if pa.types.is_floating(kind):
            column = f"if(isfinite({column}), {column}, NULL)"
        elif pa.types.is_timestamp(kind):
            column = _text(column, kind)
        pairs.append(f"{literal(key)}, {column}")
    opening = "[\n"
    for lines in _lines(connection, f"CAST(json_object({', '.join(pairs)}) AS VARCHAR)", "rows"):
        text = ",\n".join(lines)
        if not text.isascii() or "\x7f" in text:
            text = re.sub(f"[{_UNSAFE}]", lambda found: f"\\u{ord(found[0]):04x}", text)
        yield opening + text
        opening = ",\n"
    yield "[]\n" if opening == "[\n" else "\n]\n"


def _columns(schema: pa.Schema) -> list[tuple[str, pa.DataType]]:
    return [(f"c{index}", kind) for index, kind in enumerate(schema.types)]


def _text(column: str, kind: pa.DataType) -> str:
    if not pa.types.is_timestamp(kind):
        return f"CAST({column} AS VARCHAR)"
    if kind.tz is None:
        return f"strftime({column}, '%Y-%m-%dT%H:%M:%S.%g')"
    return f"strftime(make_timestamp(epoch_us({column})), '%Y-%m-%dT%H:%M:%S.%gZ')"


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _is_plain(kind: pa.DataType) -> bool:
    """Whether a value's text cannot hold anything to escape."""
    return _is_number(kind) or pa.types.is_timestamp(kind) or pa.types.is_boolean(kind)


def _titles(connection: duckdb.DuckDBPyConnection, schema: pa.Schema, macro: str) -> list[str]:
    titles = ", ".join(f"{macro}({literal(name)})" for name in schema.names)
    return list(connection.sql(f"SELECT {titles}").fetchall()[0])


def _distinct(names: list[str]) -> list[str]:
    keys: list[str] = []
    for name in names:
        while name in keys:
            name += "_"
        keys.append(name)
    return keys


def _lines(connection: duckdb.DuckDBPyConnection, line: str, table: str) -> Iterator[list[str]]:
    result = connection.execute(f"SELECT {line} FROM {table}")
    while batch := result.fetchmany(_BATCH_ROWS):
        yield [line for (line,) in batch]
