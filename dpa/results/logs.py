"""The small tables to which files are only added, and in which a key's newest row counts."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dpa.results import layout, parquet
from dpa.results.folder import ResultsFolder
from dpa.results.schema import LOGS, STORED, Row


class Log:
    def __init__(self, folder: ResultsFolder, table: str) -> None:
        self._folder, self._table, self._key = folder, table, LOGS[table]

    def add(self, *rows: Row) -> None:
        if rows:
            rank = {"attempt_id": self._folder.new_id(self._table)}
            self._folder.append(self._table, [row | rank for row in rows])

    def rows(self) -> list[Row]:
        return list(self._newest(self._files()).values())

    def merge(self, keep: timedelta) -> tuple[int, int]:
        """Gives the number of files deleted, and the number that must wait for `keep`."""
        deleted = 0
        while True:
            newest = self._newest(files := self._files())
            live = {row["batch_id"] for row in newest.values()}
            due = [
                self._uri(name)
                for name in files.keys() - live
                if not keep
                or all(
                    datetime.now(UTC) - newest[row[self._key]]["written_at"] >= keep
                    for row in files[name]
                )
            ]
            self._folder.store.delete(due)
            deleted += len(due)
            if len(live) <= 1:
                return deleted, len(files) - len(live) - len(due)
            self._folder.append(self._table, list(newest.values()))

    def erase(self, is_doomed: Callable[[Row], bool]) -> None:
        """Leave no trace of the keys whose newest row is doomed."""
        newest = self._newest(files := self._files())
        kept = [row for row in newest.values() if not is_doomed(row)]
        if len(kept) < len(newest):
            if kept:
                self._folder.append(self._table, kept)
            self._folder.store.delete(map(self._uri, files))  # the oldest first

    def _files(self) -> dict[str, list[Row]]:
        return {
            name: parquet.to_rows(parquet.decode(data, STORED[self._table], self._uri(name)))
            for name, data in self._folder.snapshot(self._table).items()
        }

    def _newest(self, files: dict[str, list[Row]]) -> dict[str, Row]:
        rows = [row for own in files.values() for row in own]
        rows.sort(key=lambda row: (row["attempt_id"], row["batch_id"]))
        return {row[self._key]: row for row in rows}

    def _uri(self, name: str) -> str:
        return self._folder.path(layout.file_path(self._table, name))
