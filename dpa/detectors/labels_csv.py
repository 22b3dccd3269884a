"""The rows of a labels file, as people and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from dpa.errors import UsageError

_COLUMNS = {
    "uri": "uri|file|filename|path|video",
    "start_s": "start(s|sec|secs|seconds|time)?",
    "end_s": "end(s|sec|secs|seconds|time)?",
    "label": "label|class|find",
}
_TOTAL = re.compile(r"(?:grand |sub ?)?(?:totals?|sum)\b[^./]*", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # a thousand and more, or about one?
_LONG = re.compile(r"([1-9]\d{0,2}([.,'\s])\d{3})(?!\2)[.,](\d+)")  # 1,298.25 or 1 298,25


class Row(NamedTuple):
    line: int
    uri: str
    start_s: float
    end_s: float
    label: str  # empty if the row gives none


def read_rows(path: Path) -> list[Row]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read the labels file {path}: {error.strerror}") from None
    for delimiter in ",;\t|":
        if (table := _read_table(text, delimiter, path)) is not None:
            break
    else:
        raise UsageError(f"{path} has no header row with the columns uri, start_s and end_s")
    while table and _is_total(table[-1][1]):
        table.pop()
    times = [cells[key] for _, cells in table for key in ("start_s", "end_s")]
    mark = _decimal_mark(times, delimiter)
    rows = []
    for line, cells in table:
        try:
            rows.append(_row(line, cells, mark))
        except ValueError as error:
            raise UsageError(f"{path}, line {line}: {error}") from None
    return rows


def _read_table(text: str, delimiter: str, path: Path) -> list[tuple[int, dict[str, str]]] | None:
    """Each filled row below the header, or None if this delimiter shows no header."""
    # Strict, or an unclosed quote would swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    columns: dict[str, int] = {}
    table = []
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if not columns:
                header, columns = cells, _columns(cells)
            elif any(cells) and cells != header:
                if any(cells[len(header) :]):
                    raise ValueError("more cells than the header; quote values with a separator")
                cells += [""] * len(header)
                table.append((reader.line_num, {key: cells[at] for key, at in columns.items()}))
    except (csv.Error, ValueError) as error:
        if columns or isinstance(error, ValueError):  # else another delimiter may be right
            raise UsageError(f"{path}, line {reader.line_num}: {error}") from None
    return table if columns else None


def _columns(cells: list[str]) -> dict[str, int]:
    """Where each column is, or nothing if this row is not the header."""
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    columns = {}
    for key, spellings in _COLUMNS.items():
        exact = key.replace("_", "")
        places = [at for at, name in enumerate(names) if name == exact]
        places = places or [at for at, name in enumerate(names) if re.fullmatch(spellings, name)]
        if places:
            columns[key] = places
    if not columns.keys() >= {"uri", "start_s", "end_s"}:
        return {}
    for key, places in columns.items():
        if len(places) > 1:
            raise ValueError(f"more than one column could be {key}")
    return {key: places[0] for key, places in columns.items()}


def _is_total(cells: dict[str, str]) -> bool:
    """A spreadsheet's closing sum, which names no video."""
    is_named = any(_TOTAL.fullmatch(cell) for cell in cells.values())
    return is_named and bool(not cells["uri"] or _TOTAL.fullmatch(cells["uri"]))


def _decimal_mark(times: list[str], delimiter: str) -> str | None:
    """The mark that the file's unmistakable numbers agree on, or else its separator implies."""
    clear = (text for text in times if not _GROUPED.fullmatch(text))
    marks = {found[1] for text in clear if (found := re.search(r"([.,])\d+$", text))}
    if not marks:
        marks = {mark for text in times for mark in ".," if mark in text}
        if marks == {","} and delimiter != ";":
            return None
    return marks.pop() if len(marks) == 1 else None


def _row(line: int, cells: dict[str, str], mark: str | None) -> Row:
    if not cells["uri"]:
        raise ValueError("uri is empty")
    start_s, end_s = (_seconds(key, cells[key], mark) for key in ("start_s", "end_s"))
    if end_s < start_s:
        raise ValueError(f"end_s {cells['end_s']} is before start_s {cells['start_s']}")
    label = unicodedata.normalize("NFKC", cells.get("label", "")).lower().strip(".\0")
    return Row(line, cells["uri"], start_s, end_s, label)


def _seconds(column: str, text: str, mark: str | None) -> float:
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return 3600 * hours + 60 * minutes + seconds
    if (grouped := _GROUPED.fullmatch(text)) and grouped[1] != mark:
        raise ValueError(
            f"{column} {text} could be thousands or a decimal; "
            "write times with one decimal mark and no thousands separator"
        )
    if long := _LONG.fullmatch(text):
        return float(f"{long[1].replace(long[2], '')}.{long[3]}")
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?( ?s)?", text):
        raise ValueError(f"{column} is {text!r}; expected seconds like 65.5 or 00:01:05.5")
    return float(text.removesuffix("s").replace(",", "."))
