"""The stored attempts at each video, and which of them is shown."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

Key = tuple[str, str]  # uri and find


class Attempt(NamedTuple):
    """The columns of a stored `videos` row that scans and upkeep decide by."""

    uri: str
    find: str
    camera: str
    status: str
    will_retry: bool | None
    recorded_at: datetime | None
    time_source: str | None
    path_time: datetime | None
    duration_s: float | None
    covered_s: float | None
    detector_calls: int | None
    size_bytes: int | None
    content_version: str | None
    settings_hash: str | None
    scan_id: str | None
    scanned_at: datetime
    event_rows: int
    video_id: str | None  # this and the next three are null in results of format 1
    content: str | None
    content_sample: str | None
    question: str | None
    inherited: str | None  # the tracks that run on in it from the file before
    gone: bool | None  # a marker: the video is now under another date or URI
    attempt_id: str
    batch_id: str
    dt: str

    @property
    def key(self) -> Key:
        return self.uri, self.find

    @property
    def has_result(self) -> bool:
        """A video that was blind throughout has one, though nothing of it is covered."""
        return self.status == "ok" or (self.status != "failed" and self.covered_s != 0)


class Standing(NamedTuple):
    """A video and class under one date. The two differ if the last attempt read nothing."""

    shown: Attempt
    last: Attempt


def standings(attempts: Iterable[Attempt]) -> list[Standing]:
    """Of the attempts since a video's last marker, the newest with a result, or else the newest.

    The view `shown_attempts` states the same rule in SQL, and a test holds the two together.
    """
    histories = defaultdict(list)
    for attempt in attempts:
        histories[attempt.dt, attempt.key].append(attempt)
    found = []
    for history in histories.values():
        left = max((attempt.attempt_id for attempt in history if attempt.gone), default="")
        since = [attempt for attempt in history if attempt.attempt_id > left]
        since.sort(key=lambda attempt: (attempt.attempt_id, attempt.batch_id), reverse=True)
        if since:
            found.append(Standing(next((a for a in since if a.has_result), since[0]), since[0]))
    return found
