"""Find the date and time that a recorder wrote into a file's path."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, timedelta, timezone
from functools import cache, lru_cache
from typing import NamedTuple


class Stamp(NamedTuple):
    start: datetime  # naive unless the name gives its own zone
    length: timedelta | None = None  # where the name also gives an end


# The stamps by date_order, or under "" alone if the order is plain; the text before and after the
# time in the file's name; and the folder, less a level that only that time shows to be a date.
Found = tuple[dict[str, Stamp], str, str, str]

_FIELDS = ("year", "month", "day", "hour", "minute", "second", "half", "fraction", "ms", "offset")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Hours from UTC. CST, BST and IST each name several zones, and so are left to the camera's.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONES |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5}
_ZONES |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_FIRST_SHORT_YEAR = 2010  # two digits that would mean an earlier one are a day or a month

_YEAR, _MONTH = r"(?P<year>199\d|20\d\d)", r"(?P<month>0[1-9]|1[0-2])"
_DAY, _HOUR = r"(?P<day>[0-2]\d|3[01])", r"(?P<hour>[01]\d|2[0-3])"
_DATE = rf"{_YEAR}[-_.y年]?{_MONTH}[-_.m月]?{_DAY}[d日]?"
_MINUTE, _SECOND = r"(?P<minute>[0-5]\d)", r"(?P<second>[0-5]\d)"
_SECONDS = rf"[-_.:m分]?{_SECOND}(?:s(?![a-z])\d{{0,3}}|秒)?"  # and perhaps the length
_CLOCK = rf"{_HOUR}[-_.:h时時]?{_MINUTE}{_SECONDS}"
_LOOSE_CLOCK = rf"(?P<hour>[01]\d|2[0-3]|\d(?=[-_.:h]))[-_.:h]?{_MINUTE}"
_HALF = r"(?:[\s_-]?(?P<half>[ap])\.?m\.?(?![a-z]))"
_HOURS, _QUARTER = r"(?:0\d|1[0-4])", r"(?:00|30|45)"
# Elsewhere than in ISO form or after a dotted time, a minus sign starts a counter or the end time.
_MINUS = r"(?:(?(iso)|(?<=[.:]\d\d) ?)-(?!0000))"
_ZONE = (
    rf"(?P<offset>[ _-]?(?:utc|gmt)[-+]\d\d?(?:[:_.]?{_QUARTER})?"
    rf"|[ _]?\+{_HOURS}(?:[-:_.]?{_QUARTER})?|{_MINUS}{_HOURS}[:_]?{_QUARTER}(?![:_]\d\d(?!\d))"
    rf"|z|[ _-]?(?:utc|(?-i:{'|'.join(name for name in _ZONES if name != 'Z')})))"
)
_END = rf"{_HALF}?(?:{_ZONE}(?![a-z\d]))?(?!\d)"
_BETWEEN = r"(?:(?P<iso>t)|[-_. ]{0,3}|,? at |, )"
_APART = r"(?:(?P<iso>t)|[-_. ]{1,3}|,?[ _]at[ _]|,[ _])"

_MONTH_WORD = rf"(?<![a-z])(?P<month>{'|'.join(_MONTHS)})(?:[a-z]{{0,4}}(?:ry|ch|il|st|er)|[ey])?"
_YEAR_LAST = rf"(?P<a>\d\d|\d(?!\d))[-_.]?(?P<b>\d\d|(?<!\d)\d(?!\d))[-_.]?{_YEAR}"
_SHORT_YEAR = r"(?P<a>\d\d)(?P<gap>[-_.]?)(?P<b>\d\d)(?P=gap)(?P<c>\d\d)"
_OTHER_DATES = (
    _YEAR_LAST,
    rf"{_YEAR}[-_. ]?{_MONTH_WORD}[-_. ]?(?P<day>\d\d?)",
    rf"(?P<day>\d\d?)[-_. ]?{_MONTH_WORD}[-_., ]{{0,2}}{_YEAR}",
    rf"{_MONTH_WORD}[-_. ]?(?P<day>\d\d?)[-_., ]{{1,2}}{_YEAR}",
)


def _compiled(*patterns: str, start: str = "") -> list[re.Pattern[str]]:
    return [re.compile(start + pattern, re.IGNORECASE) for pattern in patterns]


(_USUAL,) = _compiled(
    rf"(?<!\d){_DATE}{_BETWEEN}{_CLOCK}(?:[.,](?P<fraction>\d{{1,9}})|(?P<ms>\d{{3}}))?{_END}"
)
_IN_NAME = _compiled(
    rf"{_YEAR}[-_.](?P<month>\d\d?)[-_.](?P<day>\d\d?){_APART}{_LOOSE_CLOCK}{_SECONDS}{_END}",
    rf"{_DATE}{_APART}{_LOOSE_CLOCK}{_SECONDS}{_END}",
    r"(?P<epoch>1[3-9]\d{8}(?:\.\d{1,9}|(?:\d{3}){1,2})?)(?![\da-z])",
    *(rf"{own}{_APART}{_LOOSE_CLOCK}(?:{_SECONDS})?{_END}" for own in _OTHER_DATES),
    rf"(?=\d{{14}}(?!\d)){_YEAR_LAST}{_CLOCK}",
    rf"{_DATE}{_BETWEEN}{_HOUR}[-_.:h]{_MINUTE}{_END}",
    rf"{_DATE}(?P<iso>t)?{_HOUR}{_MINUTE}?{_END}",
    # After a compact date, four digits are as likely a counter.
    rf"{_YEAR}-{_MONTH}-{_DAY}(?P<iso>t)?[_ ](?!000[1-9]){_HOUR}{_MINUTE}{_END}",
    start=r"(?<!\d)",
)
_DATE_FOLDERS = (
    rf"/(?:\w+=)?{_YEAR}(?:[-_.y]|/(?:month=)?)?{_MONTH}(?:[-_.m]|/(?:day=)?)?{_DAY}d?"
    r"(?:[ap]m)?"
)
_OTHER_FOLDERS = r"(?:/[^/]+)*?"
_CLOCK_IN_NAME = rf"{_OTHER_FOLDERS}/(?:[^/]*[-_ ])??{_CLOCK}{_HALF}?(?!\d)(?=[^/]*$)"
_IN_FOLDERS = _compiled(
    rf"{_DATE_FOLDERS}{_CLOCK_IN_NAME}",
    rf"{_DATE_FOLDERS}[-_/]?(?:hour=)?{_HOUR}h?(?:/[^/]+)?/{_MINUTE}(?:{_SECONDS})?$",
    rf"{_DATE_FOLDERS}{_OTHER_FOLDERS}/{_HOUR}[-_.:h]{_MINUTE}$",
    *(rf"(?P<dated>/{own}){_CLOCK_IN_NAME}" for own in _OTHER_DATES),
)
# Six digits may be anything, so these come last.
_SHORT_IN_NAME = _compiled(
    rf"{_SHORT_YEAR}{_APART}{_LOOSE_CLOCK}{_SECONDS}{_END}",
    rf"(?<![a-f])(?=\d{{12}}(?![\da-z])){_SHORT_YEAR}{_CLOCK}",
    start=r"(?<!\d)",
)
_SHORT_IN_FOLDERS = _compiled(rf"(?P<dated>(?:/\d\d-\d\d)?/{_SHORT_YEAR}){_CLOCK_IN_NAME}")
_ALL_IN_FOLDERS = re.compile(
    rf"/(?P<year>(?:20)?\d\d)/{_MONTH}/{_DAY}/{_HOUR}/{_MINUTE}/{_SECOND}$"
)
_END_STAMP = re.compile(
    rf"(?:[-_~ ]+|[-_ ]to[-_ ])(?:{_DATE}[-_t ]?)?{_CLOCK}(?!\d)", re.IGNORECASE
)
_MONTH_FOLDER = re.compile(r"/(\d\d)-(\d\d)/")
_HAS_DATE = re.compile(r"(?:\D*\d){8}")
_HAS_CLOCK = re.compile(r"(?<!\d)\d\d\D?\d\d|^\d\d$")


def find_stamp(folder: str, stem: str) -> Found:
    if (usual := _USUAL.search(stem)) and (read := _read_usual(usual, folder, stem)):
        return read
    for in_name, in_folders in ((_IN_NAME, _IN_FOLDERS), (_SHORT_IN_NAME, _SHORT_IN_FOLDERS)):
        for pattern in in_name if _HAS_DATE.match(stem) else ():
            if found := pattern.search(stem):
                after = stem[found.end() :]
                if stamps := _stamps(found.groupdict(), after):
                    return stamps, stem[: found.start()], after, folder
        path = f"{folder}/{stem}"
        for pattern in in_folders if _HAS_CLOCK.search(stem) else ():
            if found := _innermost(pattern, path):
                fields, after = found.groupdict(), path[found.end() :]
                if stamps := _stamps(fields, after):
                    before = path[len(folder) + 1 : found.start("hour")]
                    if before and (again := _repeating(fields, stem, folder)):
                        return again
                    if "dated" in fields:
                        folder = folder[: found.start()] + folder[found.end("dated") :]
                    return stamps, before, after, folder
    if deep := _ALL_IN_FOLDERS.search(folder):
        return _stamps(deep.groupdict(), ""), "", "", folder[: deep.start()]
    return {}, "", "", folder


def from_fields(fields: Mapping[str, str | None]) -> datetime | None:
    """The moment that a regular expression's named groups spell, if it exists."""
    try:
        if epoch := fields.get("epoch"):
            extra_digits = max(0, len(epoch.partition(".")[0]) - 10)  # milli- or microseconds
            return datetime.fromtimestamp(float(epoch) / 10**extra_digits, UTC)
        return _moment(*map(fields.get, _FIELDS))
    except (ValueError, OverflowError, OSError):
        return None


def _moment(*texts: str | None) -> datetime:
    """From those of _FIELDS."""
    year, month, day, hour, minute, second, half, fraction, ms, offset = texts
    hours, fraction = _number(hour), fraction or ms
    return datetime(
        _number(year) + (2000 if len(year or "") < 3 else 0),
        _number(month),
        _number(day),
        hours % 12 + 12 * (half in "pP") if half else hours,
        _number(minute or "0"),
        _number(second or "0"),
        int(fraction[:6].ljust(6, "0")) if fraction else 0,
        _zone(offset) if offset else None,
    )


@cache
def _number(text: str | None) -> int:
    return _MONTHS.index(text[:3].lower()) + 1 if text and text.isalpha() else int(text or "")


def _read_usual(found: re.Match[str], folder: str, stem: str) -> Found | None:
    """Most names have this form, and are read without a dictionary of its groups."""
    try:
        start, after = _moment(*found.group(*_FIELDS)), stem[found.end() :]
    except ValueError:
        return None
    stamp = Stamp(start, _length(start, after) if after else None)
    return {"": stamp}, stem[: found.start()], after, folder


def _repeating(fields: dict[str, str | None], stem: str, folder: str) -> Found | None:
    """A name may repeat its folder's date with a short year, and go on to the start and end."""
    short = f"{fields.get('year')}{fields.get('month')}{fields.get('day')}"[2:]
    if (found := _SHORT_IN_NAME[0].search(stem)) and found[0].startswith(short):
        after = stem[found.end() :]
        if stamp := _stamps(found.groupdict(), after).get("ymd"):
            return {"": stamp}, stem[: found.start()], after, folder
    return None


def _stamps(fields: dict[str, str | None], after: str) -> dict[str, Stamp]:
    starts = _readings(fields) if "a" in fields else [("", from_fields(fields))]
    return {order: Stamp(start, _length(start, after)) for order, start in starts if start}


def _readings(fields: dict[str, str | None]) -> Iterator[tuple[str, datetime | None]]:
    in_month = _MONTH_FOLDER.match(fields.get("dated") or "")
    numbers = fields["a"], fields["b"], fields.get("c") or fields["year"]
    for order, own in _dates(numbers, in_month and in_month.groups()):
        fields["year"], fields["month"], fields["day"] = own
        yield order, from_fields(fields)


@lru_cache(maxsize=4096)
def _dates(
    numbers: tuple[str, str, str], in_month: tuple[str, ...] | None
) -> list[tuple[str, tuple[str, str, str]]]:
    """The year, month and day in each order that can be meant. A month's folder may tell."""
    a, b, c = numbers
    orders = {"dmy": (c, b, a), "mdy": (c, a, b)}
    if len(c) == 2:
        years = range(_FIRST_SHORT_YEAR - 2000, (date.today() + timedelta(days=1)).year - 1999)
        orders = {n: own for n, own in (orders | {"ymd": numbers}).items() if int(own[0]) in years}
    possible = [(name, own) for name, own in orders.items() if int(own[1]) <= 12]
    return [each for each in possible if each[1][:2] == in_month] or possible


@cache
def _zone(text: str) -> timezone:
    if (hours := _ZONES.get(text.strip(" _-").upper())) is not None:
        return timezone(timedelta(hours=hours)) if hours else UTC
    if not (offset := re.search(r"([+-])(\d\d?)(?:[-:_.]?(\d\d))?$", text)):
        raise ValueError(text)
    distance = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
    return timezone(-distance if offset[1] == "-" else distance)


def _innermost(pattern: re.Pattern[str], path: str) -> re.Match[str] | None:
    """The match that starts last, since an archive may itself sit in a dated folder."""
    last, position = None, 0
    while found := pattern.search(path, position):
        last = found
        position = found.end("dated") if "dated" in pattern.groupindex else found.start() + 1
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
