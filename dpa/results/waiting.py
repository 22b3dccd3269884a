"""The table `waiting`: the videos that a scan has found and not yet finished.

A scan writes its file before any work and removes it at the end, so one that was killed leaves
its footage marked as not scanned.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from dpa.results import layout, parquet
from dpa.results.folder import ResultsFolder
from dpa.results.schema import STORED, Row

_OWN_FILE = re.compile(r"([0-9a-f]+)\.parquet")


def waiting_files(folder: ResultsFolder) -> Iterator[tuple[str, bytes]]:
    """By the key of the command that wrote each."""
    prefix = folder.path("waiting/")
    for entry in folder.store.list(prefix):
        own = _OWN_FILE.fullmatch(entry.uri.removeprefix(prefix))
        if own and (data := folder.store.read(entry.uri)):
            yield own[1], data


def waiting_dates(folder: ResultsFolder) -> set[str]:
    tables = (parquet.decode(data, STORED["waiting"], key) for key, data in waiting_files(folder))
    times = (time for table in tables for time in parquet.values(table["recorded_at"]))
    return {time.date().isoformat() for time in times if time}


def revise(
    folder: ResultsFolder, key: str, keeps: Callable[[Row], bool], more: Sequence[Row] = ()
) -> None:
    """Leave a command's file with some of its rows, and more."""
    uri = folder.path(layout.file_path("waiting", key))
    data = folder.store.read(uri)
    old = parquet.to_rows(parquet.decode(data, STORED["waiting"], uri)) if data else []
    rows = [*filter(keeps, old), *more]
    if not rows and data:
        folder.store.delete([uri])
    elif rows != old:
        folder.store.write(uri, parquet.encode(parquet.to_table(rows, STORED["waiting"])))
