"""Where results files lie and what they are called; docs/format.md describes the format."""

import re
import secrets
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from dpa.results.schema import DATED

FORMAT_FILE = "_format.json"
CAMERAS_FOLDER = "_cameras"
MEMORY_FOLDER = "_memory"
RUNS_FOLDER = "_runs"
FORGOTTEN_FOLDER = "_forgotten"

# Athena projects the dates from FIRST_DAY to a little after today, and sees no others.
FIRST_DAY = date(2010, 1, 1)
DAYS_AHEAD = 2

_STAMP = "%Y%m%dT%H%M%S%f"
_OWN_FILE = re.compile(r"(?:dt=(\d{4}-\d\d-\d\d)/)?(\d{8}T\d{12}-[0-9a-f]{12})\.parquet")


def new_batch_id(existing: Iterable[str] = ()) -> str:
    """An id that sorts after every existing one, even if another writer's clock ran ahead."""
    moment = datetime.now(UTC)
    if newest := max(existing, default=None):
        taken = datetime.strptime(newest.partition("-")[0], _STAMP).replace(tzinfo=UTC)
        moment = max(moment, taken + timedelta.resolution)
    return f"{moment:{_STAMP}}-{secrets.token_hex(6)}"


def file_path(table: str, batch_id: str, dt: str | None = None) -> str:
    """A batch's file, relative to the results folder."""
    return f"{table}/dt={dt}/{batch_id}.parquet" if dt else f"{table}/{batch_id}.parquet"


def batch_of(table: str, path_in_table: str) -> tuple[str, str | None] | None:
    """The batch and date that a file belongs to, or None if the product did not write it."""
    own = _OWN_FILE.fullmatch(path_in_table)
    # Format 1 kept `videos` without dates.
    is_own = own and (table == "videos" or bool(own[1]) == (table in DATED))
    return (own[2], own[1]) if own and is_own else None


def index_folder(video_id: str) -> str:
    """Where a video's index and looks are kept."""
    return f"_index/{video_id[:2]}/{video_id}/"


def partition_date(recorded_at: datetime | None, scanned_at: datetime) -> str:
    """The recording's UTC date, or the scan's where Athena could not find that one."""
    day = scanned_at.date()
    if recorded_at is not None:
        recorded = recorded_at.astimezone(UTC).date()
        if FIRST_DAY <= recorded < day + timedelta(days=DAYS_AHEAD):
            day = recorded
    return day.isoformat()
