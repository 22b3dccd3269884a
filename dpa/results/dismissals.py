"""Finding events by their ids, and taking false ones out of the views."""

import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from dpa.errors import UsageError
from dpa.results.folder import ResultsFolder
from dpa.results.logs import Log
from dpa.results.query import connect
from dpa.results.schema import COLUMNS, Row
from dpa.results.text import one_of, some
from dpa.settings import S3Settings

EVENT_ID = re.compile(r"e[0-9a-f]{13}", re.IGNORECASE)

_FIRST_DATES = 8
_EVENTS = """
SELECT event_id, uri, e.camera, find, start_s, end_s, coalesce(size_bytes, 0) AS size_bytes, e.dt
FROM (FROM events WHERE {wanted}) AS e JOIN videos USING (uri, find)
"""


def events_by_id(
    folder: ResultsFolder, s3: S3Settings, event_ids: Collection[str], hidden: Iterable[str] = ()
) -> list[Row]:
    """An id tells no date, so the newest dates are opened first, and ever more at a time."""
    dates, missing, found = sorted(folder.manifest().by_date), set(event_ids), list[Row]()
    count = _FIRST_DATES
    while missing and dates:
        with connect(folder.uri, s3, lambda _: dates[-count:]) as connection:  # noqa: B023
            sql = _EVENTS.format(wanted=one_of("event_id", sorted(missing)))
            found += connection.sql(sql).to_arrow_table().to_pylist()
        missing -= {row["event_id"] for row in found}
        dates, count = dates[:-count], 4 * count
    if missing := missing.difference(hidden):
        raise UsageError(
            f"{folder.uri} has no event {some(sorted(missing))}; a rescan that moves an event's "
            "start gives it a new id, which dpa events shows"
        )
    return found


def dismiss(folder: ResultsFolder, s3: S3Settings, event_ids: Iterable[str]) -> int:
    """All of them or none. Gives the number that were not dismissed already."""
    wanted, log = _checked(folder, event_ids), Log(folder, "dismissals")
    hidden = (row["event_id"] for row in log.rows() if not row["undone"])
    now = {"dismissed_at": datetime.now(UTC)}
    events = [event | now for event in events_by_id(folder, s3, wanted, hidden)]
    folder.prepare()
    log.add(*({name: event[name] for name in COLUMNS["dismissals"]} for event in events))
    return len(events)


def undo_dismissal(folder: ResultsFolder, event_ids: Iterable[str]) -> int:
    wanted, log = _checked(folder, event_ids), Log(folder, "dismissals")
    rows = [row for row in log.rows() if row["event_id"] in wanted]
    if missing := wanted - {row["event_id"] for row in rows}:
        raise UsageError(
            f"{some(sorted(missing))} was never dismissed; the dismissals view lists what was"
        )
    log.add(*(standing := [row | {"undone": True} for row in rows if not row["undone"]]))
    return len(standing)


def _checked(folder: ResultsFolder, texts: Iterable[str]) -> set[str]:
    folder.require()
    # As they are pasted from a spreadsheet or a file, too.
    words = {word for text in texts for word in text.replace(",", " ").split()}
    if wrong := sorted(word for word in words if not EVENT_ID.fullmatch(word)):
        raise UsageError(f"{wrong[0]!r} is not an event's id, which looks like e3f09a1c27b4d5")
    return set(map(str.lower, words))
