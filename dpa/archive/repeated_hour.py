"""Which pass of autumn's repeated hour a file's local stamp means."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from dpa.storage.store import Entry

_CLOSING_TIME = timedelta(seconds=5)  # an hour-long file is closed just into the second pass


def choose_pass(
    entry: Entry, first: datetime, second: datetime, neighbours: Sequence[Entry]
) -> datetime | None:
    """`first`, `second`, or None where nothing tells.

    `neighbours` are the folder's files of the same camera and stamp, this one included.
    """
    extension = entry.uri.rpartition(".")[2]
    twins = [other.uri for other in neighbours if other.uri.endswith(f".{extension}")]
    written = datetime.fromtimestamp(entry.modified, UTC)
    if first <= written < second + _CLOSING_TIME:
        return first
    if len(twins) == 2:  # a recorder that finds its name taken adds a suffix
        return first if entry.uri == min(twins, key=lambda uri: (len(uri), uri)) else second
    # Any later, and the modification time is that of a copy.
    if second <= written <= second + (second - first) + _CLOSING_TIME:
        return second
    return None
