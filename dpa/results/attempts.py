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
    content_version: str | None
    settings_hash: str | None
    scan_id: str | None
    recorded_at: datetime | None
    duration_s: float | None
    dt: str
    scanned_at: datetime
    event_rows: int
    detection_rows: int
    timeline_rows: int
    forgotten: bool | None
    attempt_id: str
    batch_id: str
    written_at: datetime

    @property
    def key(self) -> Key:
        return self.uri, self.find

    @property
    def order(self) -> tuple[str, str]:
        """Later attempts rank higher, and so do later copies of one attempt."""
        return self.attempt_id, self.batch_id


def histories(attempts: Iterable[Attempt]) -> dict[Key, list[Attempt]]:
    """Each video's attempts, newest first."""
    grouped: dict[Key, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        grouped[attempt.key].append(attempt)
    for history in grouped.values():
        if len(history) > 1:
            history.sort(key=lambda attempt: attempt.order, reverse=True)
    return dict(grouped)


def shown(history: list[Attempt]) -> Attempt:
    """The newest attempt, unless it failed on content that an earlier one could read.

    The view `shown_attempts` states the same rule in SQL, and a test holds the two together.
    """
    newest = history[0]
    for attempt in history:
        if attempt.status != "failed" and attempt.content_version == newest.content_version:
            return attempt
    return newest
