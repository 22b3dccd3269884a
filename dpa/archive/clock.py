"""From what a camera's clock said to UTC."""

from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from dpa.settings import CameraSettings

# Muxers write 1904 or 1970 for "unknown", and so does a camera whose clock was never set.
_PLAUSIBLE_YEARS = range(1990, 2100)
_LONGEST_REPEAT = timedelta(hours=3)


def as_utc(wall: datetime) -> datetime:
    return datetime.combine(wall, wall.time(), UTC)  # in a third of the time of `replace`


def readings(wall: datetime, zone: tzinfo) -> list[datetime]:
    """The UTC instants that a wall-clock time names: two in autumn's repeated hour, else one.

    A time in spring's skipped hour comes from a clock that has not moved on yet.
    """
    first = as_utc(wall) - ((offset := zone.utcoffset(wall)) or timedelta())
    if zone.utcoffset(wall + _LONGEST_REPEAT) == offset:  # as on all but two nights a year
        return [first]
    second = wall.replace(tzinfo=zone, fold=1).astimezone(UTC)
    return [first, second] if first < second else [first]


def true_times(stamp: datetime, camera: CameraSettings) -> list[datetime]:
    """The instants that a camera's stamp may name. Its zone applies where the stamp has none."""
    instants = (
        [stamp.astimezone(UTC)] if stamp.tzinfo else readings(stamp, ZoneInfo(camera.timezone))
    )
    if not camera.clock_offset_s:
        return instants
    return [instant + timedelta(seconds=camera.clock_offset_s) for instant in instants]


def from_metadata(tag: str | None, camera: CameraSettings) -> datetime | None:
    """The time in a container's `creation_time` tag, or None if it names no real moment."""
    try:
        stamp = datetime.fromisoformat((tag or "").strip())
    except ValueError:
        return None
    has_time_of_day = len(str(tag).strip()) > len("2026-12-01")
    if not has_time_of_day or stamp.year not in _PLAUSIBLE_YEARS:
        return None
    is_wall_clock = camera.metadata_clock == "local" and not stamp.utcoffset()
    return true_times(stamp.replace(tzinfo=None) if is_wall_clock else stamp, camera)[0]
