"""Events as a table for people to read, within 100 columns."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import cache, partial
from itertools import chain
from typing import TextIO

import pyarrow as pa
from rich.cells import cell_len

from dpa.results.output import write_rows
from dpa.results.text import duration, printable

_WIDTH, _GAP = 100, "  "
_NAMES, _NUMBERS = slice(1, 4), 4  # the columns that may be shortened; the first on the right


def write_events(rows: pa.Table, form: str, zone: tzinfo, stream: TextIO) -> None:
    """Events or incidents, with a `score` if they have one. CSV and JSON get every column."""
    if form != "table":
        write_rows(rows, form, stream)
        return
    columns = dict(_columns(rows, zone))
    widths = [max(map(cell_len, {title, *cells})) for title, cells in columns.items()]
    while sum(widths) + len(_GAP) * (len(widths) - 1) > _WIDTH:
        widths[widths.index(max(widths[_NAMES]), _NAMES.start)] -= 1
    fitted = (
        map(cache(partial(_fitted, width, place >= _NUMBERS)), chain([title], cells))
        for place, (width, (title, cells)) in enumerate(zip(widths, columns.items(), strict=True))
    )
    stream.writelines(_GAP.join(line) + "\n" for line in zip(*fitted, strict=True))


def local_time(seconds: float, zone: tzinfo) -> str:
    """One that the clocks show twice has its offset."""
    time = datetime.fromtimestamp(seconds // 1, zone)
    is_twice = time.utcoffset() != time.replace(fold=1 - time.fold).utcoffset()
    return time.isoformat(" ")[: None if is_twice else 19]


def moment(started_s: float | None, uri: str, offset_s: float, zone: tzinfo) -> str:
    """A time on the clock, or else in the file."""
    if started_s is not None:
        return local_time(started_s, zone)
    return f"{offset_s // 60:02.0f}:{offset_s % 60 // 1:02.0f} in {uri.rpartition('/')[2]}"


def _columns(rows: pa.Table, zone: tzinfo) -> Iterator[tuple[str, list[str]]]:
    def column(name: str) -> list:
        return rows[name].to_pylist()

    yield "id", column("event_id")
    yield "camera", column("camera")
    yield "class", column("find")
    starts_ms = rows["started_at"].cast(pa.timestamp("ms")).cast(pa.int64()).to_pylist()
    places = zip(starts_ms, column("uri"), column("start_s"), strict=True)
    yield f"time ({zone})", [moment(ms and ms / 1e3, uri, at_s, zone) for ms, uri, at_s in places]
    if "duration_s" in rows.column_names:
        lengths_s = column("duration_s")
    else:
        lengths_s = [b - a for a, b in zip(column("start_s"), column("end_s"), strict=True)]
    yield "length", list(map(duration, lengths_s))
    yield "confidence", ["" if own is None else f"{own:.2f}" for own in column("confidence")]
    if "score" in rows.column_names:
        yield "score", [f"{score:.3f}" for score in column("score")]


def _fitted(width: int, is_number: bool, text: str) -> str:
    """A long name loses its middle, as names differ at their ends."""
    text = text if text.isprintable() else printable(text)
    head, tail = text[: len(text) // 2][:width], text[len(text) // 2 :][-width:]
    while cell_len(text) > width:
        head, tail = (head[:-1], tail) if len(head) >= len(tail) else (head, tail[1:])
        text = f"{head}…{tail}"
    padding = " " * (width - cell_len(text))
    return padding + text if is_number else text + padding
