"""The first date that Athena was told to look for, by which a scan knows what Athena cannot see."""

from contextlib import suppress
from datetime import date

from dpa.results.folder import ResultsFolder

_FILE = "_athena-first-day"


def note_first_day(folder: ResultsFolder, day: date) -> None:
    folder.store.write(folder.path(_FILE), str(day).encode())


def noted_first_day(folder: ResultsFolder) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat((folder.store.read(folder.path(_FILE)) or b"").decode())
    return None
