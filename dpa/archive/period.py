"""The cameras, times and confidence that a command is limited to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from dpa.archive.clock import readings
from dpa.errors import UsageError
from dpa.settings import parse_zone

Interval = tuple[datetime, datetime]

_DAY = timedelta(days=1)
_UNIT_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGO = re.compile(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d|w)(?: ago)?")
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d|\d{8})(?:[T ](\d.*))?")
_HOURS = re.compile(r"(\d\d?)(?::([0-5]\d))? *[-–] *(\d\d?)(?::([0-5]\d))?")


@dataclass(frozen=True)
class Period:
    """Half-open in time. The default lets everything through."""

    cameras: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    hours: tuple[timedelta, timedelta] | None = None  # opening time of day, and length
    tz: tzinfo = UTC
    min_confidence: float = 0.0

    @classmethod
    def parse(
        cls,
        cameras: Sequence[str] | None = None,
        since: str | None = None,
        until: str | None = None,
        hours: str | None = None,
        tz: str | None = None,
        min_confidence: float = 0.0,
    ) -> "Period":
        """From the options of these names."""
        if not 0 <= min_confidence <= 1:
            raise UsageError(f"--min-confidence {min_confidence:g}: expected 0 to 1, like 0.8")
        try:
            zone = parse_zone("UTC" if tz is None else tz)
        except ValueError as error:
            raise UsageError(f"--tz {tz!r}: {error}") from None
        start = None if since is None else _parse_limit("--since", since, zone)
        end = None if until is None else _parse_limit("--until", until, zone)
        if start and end and start >= end:
            raise UsageError(f"--since {since} is not before --until {until}")
        names = (cameras,) if isinstance(cameras, str) else tuple(dict.fromkeys(cameras or ()))
        daily = None if hours is None else _parse_hours(hours)
        return cls(names, start, end, daily, zone, min_confidence)

    @property
    def is_timed(self) -> bool:
        return bool(self.since or self.until or self.hours)

    def has_camera(self, name: str) -> bool:
        return not self.cameras or name in self.cameras

    def overlaps(self, start: datetime, end: datetime) -> bool:
        """Whether any of [start, end) passes; an empty span is the instant `start`."""
        return any(self._passing(start, max(end, start + timedelta.resolution)))

    def windows(self, start: datetime, end: datetime) -> list[Interval]:
        """The separate UTC intervals of [start, end) that pass, in order."""
        joined: list[Interval] = []
        for opens, closes in self._passing(start, end):
            if joined and joined[-1][1] == opens:
                opens = joined.pop()[0]
            joined.append((opens, closes))
        return joined

    def _passing(self, start: datetime, end: datetime) -> Iterator[Interval]:
        start = max(start, self.since or start).astimezone(UTC)
        end = min(end, self.until or end).astimezone(UTC)
        if self.hours is None:
            if start < end:
                yield start, end
            return
        opening, length = self.hours
        while start < end:
            stop = _steady_until(start, min(end, start + _DAY), self.tz)
            wall = start.astimezone(self.tz).replace(tzinfo=None)
            last_opened = start - (wall - datetime.min - opening) % _DAY
            for opens in (last_opened, last_opened + _DAY):
                if max(opens, start) < min(opens + length, stop):
                    yield max(opens, start), min(opens + length, stop)
            start = stop


def _steady_until(start: datetime, end: datetime, zone: tzinfo) -> datetime:
    """When the zone's clocks change within a day's span, or else its end."""
    offset = start.astimezone(zone).utcoffset()
    if end.astimezone(zone).utcoffset() == offset:
        return end
    while end - start > timedelta.resolution:
        middle = start + (end - start) // 2
        if middle.astimezone(zone).utcoffset() == offset:
            start = middle
        else:
            end = middle
    return end


def _parse_limit(option: str, text: str, zone: tzinfo) -> datetime:
    try:
        if ago := _AGO.fullmatch(text.strip()):
            return datetime.now(UTC) - timedelta(seconds=float(ago[1]) * _UNIT_S[ago[2]])
        if not (written := _ISO_TIME.fullmatch(text.strip().upper())):
            raise ValueError(text)
        day = date.fromisoformat(written[1])
        if written[2] is None:
            midnight = datetime.combine(day + _DAY if option == "--until" else day, time(), zone)
            return midnight.astimezone(UTC)
        clock = re.sub(r" ?UTC$", "Z", re.sub(r"^(?=\d:)", "0", written[2]))
        if re.match(r"\d\d(:\d\d)?[.,]|\d\d-", clock):  # ISO would misread 08.30 and 08-30
            raise ValueError(text)
        moment = datetime.combine(day, time.fromisoformat(clock))
        if moment.tzinfo:
            return moment.astimezone(UTC)
        instants = readings(moment, zone)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{option} {text!r}: expected a date like 2026-12-01, a time like 2026-12-01T22:00, "
            "or an age like 7d or 12h"
        ) from None
    if len(instants) > 1:
        choices = " or ".join(instant.astimezone(zone).isoformat() for instant in instants)
        raise UsageError(f"{option} {text!r} happens twice in {zone}: write {choices}")
    return instants[0]


def _parse_hours(text: str) -> tuple[timedelta, timedelta]:
    if written := _HOURS.fullmatch(text.strip()):
        numbers = [int(number) for number in written.groups("0")]
        opens = timedelta(hours=numbers[0], minutes=numbers[1])
        closes = timedelta(hours=numbers[2], minutes=numbers[3])
        if opens == closes:
            raise UsageError(f"--hours {text!r} starts when it ends: leave it out for all day")
        if opens < _DAY and closes <= _DAY:
            return opens, (closes - opens) % _DAY or _DAY
    raise UsageError(f"--hours {text!r}: expected two times of day, like 22:00-06:00")
