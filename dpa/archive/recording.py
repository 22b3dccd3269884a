"""A discovered video."""

from datetime import datetime
from typing import NamedTuple

from dpa.storage.store import Entry


class Recording(NamedTuple):
    entry: Entry
    camera: str
    recorded_at: datetime | None  # UTC, corrected by the camera's zone and clock offset
    time_source: str | None  # "path", "pattern" or "metadata"
    path_time: datetime | None = None  # as the path writes it, taken for UTC if it has no zone
    is_end: bool = False  # both are when it ended, which only its length can put right
