"""Find the date and time that a recorder wrote into a file's path."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple


class Stamp(NamedTuple):
    start: datetime  # naive unless the name gives its own zone
    length: timedelta | None = None  # where the name also gives an end


# Day-first and month-first dates cannot be told apart, so only year-first ones are read.
_YEAR, _MONTH = r"(?P<year>199\d|20\d\d)", r"(?P<month>0[1-9]|1[0-2])"
_DAY, _HOUR = r"(?P<day>[0-2]\d|3[01])", r"(?P<hour>[01]\d|2[0-3])"
_DATE = rf"{_YEAR}[-_.]?{_MONTH}[-_.]?{_DAY}"
_MINUTE, _SECOND = r"(?P<minute>[0-5]\d)", r"(?P<second>[0-5]\d)"
_CLOCK = rf"{_HOUR}[-_.:h]?{_MINUTE}[-_.:m]?{_SECOND}s?"
_SHORT_CLOCK = r"(?P<hour>[01]?\d|2[0-3])"
_HALF = r"(?:[\s_-]?(?P<half>[ap]m)(?![a-z]))"
_OFFSET = r"(?:0\d|1[0-4]):?(?:00|30|45)"
# A minus sign is an offset only in ISO form; elsewhere it starts a counter or the end time.
_ZONE = rf"(?P<offset>[ _]?(?:utc|gmt)?(?:\+|(?(iso)-(?!0000)|(?!))){_OFFSET}|z|[ _-]?utc)"
_END = rf"{_HALF}?(?:{_ZONE}(?![a-z\d]))?(?!\d)"
_BETWEEN = r"(?:(?P<iso>t)|[-_. ]{0,3}|,? at |, )"

_IN_NAME = [
    re.compile(rf"(?<!\d){pattern}", re.IGNORECASE)
    for pattern in (
        rf"{_DATE}{_BETWEEN}{_CLOCK}(?:[.,](?P<fraction>\d{{1,9}})|(?P<ms>\d{{3}}))?{_END}",
        rf"{_DATE}[-_ ](?:at )?{_SHORT_CLOCK}[-.:]{_MINUTE}[-.:]{_SECOND}{_HALF}?(?!\d)",
        r"(?P<epoch>1[3-9]\d{8}(?:\.\d{1,9}|(?:\d{3}){1,2})?)(?![\da-z])",
        rf"{_DATE}{_BETWEEN}{_HOUR}[-_.:h]{_MINUTE}{_END}",
        rf"{_DATE}(?P<iso>t)?{_HOUR}{_MINUTE}?{_END}",
        # After a compact date, four digits are as likely a counter.
        rf"{_YEAR}-{_MONTH}-{_DAY}(?P<iso>t)?[_ ](?!000[1-9]){_HOUR}{_MINUTE}{_END}",
    )
]
_DATE_FOLDERS = (
    rf"/(?:\w+=)?{_YEAR}(?:[-_.y]|/(?:month=)?)?{_MONTH}(?:[-_.m]|/(?:day=)?)?{_DAY}d?"
    r"(?:[ap]m)?"
)
_OTHER_FOLDERS = r"(?:/[^/]+)*?"
_MINUTES = rf"{_MINUTE}(?:[-_.m]?{_SECOND}s?)?$"
_IN_FOLDERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_DATE_FOLDERS}{_OTHER_FOLDERS}/(?:[^/]*[-_ ])??{_CLOCK}{_HALF}?(?!\d)[^/]*$",
        rf"{_DATE_FOLDERS}[-_/]?(?:hour=)?{_HOUR}h?(?:/[^/]+)?/{_MINUTES}",
        rf"{_DATE_FOLDERS}{_OTHER_FOLDERS}/{_HOUR}[-_.:h]{_MINUTE}$",
    )
]
_FRIGATE = re.compile(r"/\d{4}-\d\d-\d\d/\d\d/[^/]+/\d\d\.\d\d$")
_END_STAMP = re.compile(
    rf"(?:[-_~ ]+|[-_ ]to[-_ ])(?:{_DATE}[-_t ]?)?{_CLOCK}(?!\d)", re.IGNORECASE
)


def find_stamp(folder: str, stem: str) -> tuple[Stamp | None, str, str]:
    """The stamp, and the text of the file's name before and after it."""
    for pattern in _IN_NAME:
        if (found := pattern.search(stem)) and (start := from_fields(found.groupdict())):
            after = stem[found.end() :]
            return Stamp(start, _length(start, after)), stem[: found.start()], after
    path = f"{folder}/{stem}"
    for pattern in _IN_FOLDERS:
        if (found := _innermost(pattern, path)) and (start := from_fields(found.groupdict())):
            if _FRIGATE.search(path):  # Frigate names its recordings in UTC, wherever it runs
                start = start.replace(tzinfo=UTC)
            before = path[len(folder) + 1 : found.start("hour")]
            after = path[max(found.end("minute"), found.end(found.lastindex or 0)) :]
            return Stamp(start, _length(start, after)), before, after
    return None, "", ""


def from_fields(fields: Mapping[str, str | None]) -> datetime | None:
    """The moment that a regular expression's named groups spell, if it exists."""
    try:
        if epoch := fields.get("epoch"):
            extra_digits = max(0, len(epoch.partition(".")[0]) - 10)  # milli- or microseconds
            return datetime.fromtimestamp(float(epoch) / 10**extra_digits, UTC)
        year, month, day, hour = (int(fields.get(key) or "") for key in _REQUIRED)
        if half := fields.get("half"):
            hour = hour % 12 + 12 * (half.lower() == "pm")
        fraction = fields.get("fraction") or fields.get("ms") or ""
        return datetime(
            year + 2000 if year < 100 else year,
            month,
            day,
            hour,
            int(fields.get("minute") or 0),
            int(fields.get("second") or 0),
            int(fraction[:6].ljust(6, "0")),
            _zone(fields.get("offset")),
        )
    except (ValueError, OverflowError, OSError):
        return None


_REQUIRED = ("year", "month", "day", "hour")


def _zone(text: str | None) -> timezone | None:
    if not text:
        return None
    if offset := re.search(r"([+-])(\d\d?):?(\d\d)?$", text):
        distance = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-distance if offset[1] == "-" else distance)
    if text.strip(" _-").upper() in ("Z", "UTC", "GMT"):
        return UTC
    raise ValueError(text)


def _innermost(pattern: re.Pattern[str], path: str) -> re.Match[str] | None:
    """The match that starts last, since an archive may itself sit in a dated folder."""
    last = None
    while found := pattern.search(path, last.start() + 1 if last else 0):
        last = found
    return last


def _length(start: datetime, after: str) -> timedelta | None:
    if not (found := _END_STAMP.match(after)):
        return None
    written = {key: int(value) for key, value in found.groupdict().items() if value}
    try:
        end = start.replace(**written)  # type: ignore[arg-type]
    except ValueError:
        return None
    return end - start if end > start else None
