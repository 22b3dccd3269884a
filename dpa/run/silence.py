"""Cameras that have stopped delivering footage."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta


class LastSeen:
    """When each camera's footage ends."""

    def __init__(self, newest_starts: Mapping[str, datetime]) -> None:
        self._ends = dict(newest_starts)

    def add(self, camera: str, recorded_at: datetime | None, duration_s: float | None) -> None:
        if recorded_at:
            end = recorded_at + timedelta(seconds=duration_s or 0)
            self._ends[camera] = max(end, self._ends.get(camera, end))

    def silent(self, hours: float, footage_arrived: bool) -> dict[str, datetime]:
        """Those far behind the other cameras or, if nothing new has arrived, behind the clock."""
        latest = datetime.now(UTC)
        if footage_arrived:
            latest = min(latest, max(self._ends.values(), default=latest))
        behind = ((name, (latest - end).total_seconds()) for name, end in self._ends.items())
        return {name: self._ends[name] for name, lag_s in sorted(behind) if lag_s > hours * 3600}
