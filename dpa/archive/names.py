"""What a video's absolute path says of its camera and time, before its siblings have a say."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from dpa.archive.clock import as_utc
from dpa.archive.makers import any_of
from dpa.archive.pattern import PathPattern
from dpa.archive.stamps import Stamp, find_stamp, from_fields
from dpa.identity import digest


class Where(StrEnum):
    """The places of text that may or may not tell cameras apart."""

    FOLDER = "a folder that is a number"
    UNDER_DATE = "likewise, below a date's folder"
    IN_NAME = "a number in the name before the time"
    BEFORE = "a number that is all there is before the time"
    WORDS = "the words after the time"
    AFTER = "a number after the time"


Part = tuple[Where, str]


class Label(NamedTuple):
    """The text around a time."""

    name: str = ""  # with a NUL for each IN_NAME part
    parts: tuple[Part, ...] = ()


class Name(NamedTuple):
    home: str  # the folder that holds the camera's files, without its filing folders
    place: str  # the camera that this names
    label: Label
    stamps: dict[str, Stamp]  # by date_order, or under "" alone if the order is plain
    time_source: str = "path"
    trait: str | None = None  # `ending`, `copy` or `preview`, as in the table of makers
    site: str | None = None
    fits_pattern: bool = False

    @property
    def stamp(self) -> Stamp | None:
        """If every order of the date that is possible gives the same."""
        if plain := self.stamps.get(""):
            return plain
        return own.pop() if len(own := set(self.stamps.values())) == 1 else None

    @property
    def usual_camera(self) -> str:
        return self.camera([where in USUALLY_CAMERA for where, _ in self.label.parts])

    @property
    def view(self) -> str:
        """Equal for the files of one camera and time, whatever their siblings say."""
        return self.camera([where != Where.AFTER for where, _ in self.label.parts])

    def camera(self, counts: list[bool]) -> str:
        """Given whether each of the label's parts counts."""
        name, place, more = self.label.name, self.place, list[str]()
        for (where, text), is_kept in zip(self.label.parts, counts, strict=True):
            if where == Where.IN_NAME:
                name = re.sub("\0", text, name, count=1) if is_kept else _without_next(name)
            elif is_kept and where in FOLDERS:
                place = text
            elif is_kept:
                is_enough = where == Where.WORDS and not (name or more) and is_shared(place)
                place, more = "" if is_enough else place, [*more, text]
        name = "" if self.label.parts and _FILLER.fullmatch(name) else name
        camera = "_".join(filter(None, [name or place, *more]))
        return f"{self.site}-{camera}" if self.site else camera


FOLDERS = (Where.FOLDER, Where.UNDER_DATE)
USUALLY_CAMERA = (*FOLDERS, Where.IN_NAME)

_DATE = r"(?:19|20)\d\d[-_.y]?[01]\d[-_.m]?[0-3]\dd?"
_ID = r"(?=[a-f-]*\d)[\da-f]{8}(?:(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]*)"
_FILING_FOLDER = re.compile(
    rf"/(?:{_DATE}(?:[ap]m|[-_t ]?\d\d[^/]*)?(?:/\d\d)?"
    r"|(?:19|20)\d\d(?:[-_/]?[01]\d(?:/\d\d){0,3})?"
    r"|[0-3]?\d[-_.][0-3]?\d[-_.](?:20)?\d\d"
    rf"|(?:year|month|day|hour|date|dt)=[^/]*|{any_of('filing')})$",
    re.IGNORECASE,
)
_FILLER = re.compile(rf"{any_of('filler')}|0\d{{3,}}|{_DATE}", re.IGNORECASE)
_SHARED, _KIND, _LAST_KIND, _CHANNEL, _SERIES, _EVENT, _TAIL, _LENS = (
    re.compile(any_of(field), re.IGNORECASE)
    for field in ("shared", "kind", "last_kind", "channel", "series", "event", "tail", "lens")
)
_TRAITS = re.compile(
    "|".join(f"(?P<{own}>{any_of(own)})" for own in ("preview", "copy", "utc", "ending")),
    re.IGNORECASE,
)
_SHORT_CHANNEL = r"((?:ch|channel|cam|camera)[-_ ]?\d{1,3})(?![a-z\d])"
_LEADING_CHANNEL = re.compile(_SHORT_CHANNEL, re.IGNORECASE)
_LATER_CHANNEL = re.compile(rf"(?<![a-z\d]){_SHORT_CHANNEL}", re.IGNORECASE)
# Not one that is part of a word or of a network address.
_NUMBER = re.compile(rf"(?<![^-_ (])(?:{_ID}|\d+)(?![^-_ )])|(?<=[a-z])\d{{4,}}", re.IGNORECASE)
_SERIAL = re.compile(rf"\d{{3,}}|{_ID}", re.IGNORECASE)
# A recorder's flags, what it adds to a name that is taken, ids, sizes and long numbers.
_NOISE = re.compile(
    r"\[[^]]*\]|\(\d+\)|(?<![^\W_])(?=[a-f]{0,7}\d)"
    r"(?:(?:(?!0\d+[a-f]\b)(?:[\da-f]{5,}(?:(?:-[\da-f]{4}){3}-[\da-f]{12})?|(?-i:[\dA-F]{4}))"
    r"|\d+[pk])(?![^\W_])|\d{3,})",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"(\d+)|([^\W\d_]+(?:\d\d?(?![^\W_]))?)")
_DATED_LEVELS = re.compile(rf"/{_DATE}(?:/\d\d)?(?=/)")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_NO_LABEL = Label()
_ROOTS = ("", "s3:/")
_CACHED = 1 << 14


def read_name(uri: str, pattern: PathPattern | None = None) -> Name:
    """What the user's pattern does not capture comes from the general rules."""
    folder, _, file_name = uri.rpartition("/")
    stem = file_name.rpartition(".")[0] or file_name
    if event := _EVENT.fullmatch(stem):  # whose number may look like a time
        folder, stem = folder.removesuffix(f"/{event['number']}"), ""
    stamps, before, after, undated = find_stamp(folder, stem)
    home, place, is_serial = _read_folder(undated)
    if stamps:
        label = _leading(before) if before else _NO_LABEL
        label = _with_trailing(label, after) if after else label
    else:
        label = Label(channel[1]) if (channel := _LEADING_CHANNEL.match(stem)) else _NO_LABEL
    if is_serial:
        # One that repeats the file's date is filing. Any other may be.
        is_date = stamps and len(place) > 5 and place in stem[len(before) : len(stem) - len(after)]
        if is_date or not label.name:
            where = Where.FOLDER if undated.startswith(home) else Where.UNDER_DATE
            label = label if is_date else Label("", ((where, place), *label.parts))
            home, place, _ = _read_folder(home.rpartition("/")[0])
    trait = _trait(f"{folder}/{stem}".encode().translate(_ZEROS))
    if trait == "utc":
        stamps = {key: Stamp(own.start.replace(tzinfo=UTC)) for key, own in stamps.items()}
    name = Name(home, place, label, stamps, "path", trait)
    return _captured(name, fields) if pattern and (fields := pattern.fields(uri)) else name


def identity_of(uri: str) -> str:
    """What a move keeps: the camera, the file's name, and the time as its path writes it."""
    name = read_name(uri)
    return digest(name.usual_camera, uri.rpartition("/")[2], path_time(name.stamp))


def path_time(stamp: Stamp | None) -> datetime | None:
    """As it is written, and taken for UTC if it has no zone."""
    return stamp and (stamp.start if stamp.start.tzinfo else as_utc(stamp.start))


def is_shared(place: str) -> bool:
    return bool(_SHARED.fullmatch(place))


def is_series(name: str, numbers: Iterable[str]) -> bool:
    """Whether all of these are numbers that a recorder gives its channels."""
    return all(_SERIES.fullmatch(name.replace("\0", number)) for number in numbers)


def _captured(name: Name, fields: dict[str, str | None]) -> Name:
    has_time = fields.get("year") or fields.get("epoch")
    # Text around a date that only the pattern settles names no camera unless the pattern says so.
    label = name.label
    if has_time and name.stamps and "" not in name.stamps:
        label = Label("", tuple(part for part in label.parts if part[0] in FOLDERS))
    label = Label(camera) if (camera := fields.get("camera")) else label
    name = name._replace(label=label, site=fields.get("site"), fits_pattern=True)
    if not has_time:
        return name
    if start := from_fields(fields):
        return name._replace(stamps={"": Stamp(start)}, time_source="pattern")
    return name._replace(stamps={}, fits_pattern=False)


def _with_trailing(label: Label, after: str) -> Label:
    if not label.name and (channel := _LATER_CHANNEL.search(after)):
        return Label(channel[1])
    parts = _trailing(_NOISE.sub(" ", after))
    return Label(label.name, label.parts + parts) if parts else label


@lru_cache(maxsize=_CACHED)
def _trailing(text: str) -> tuple[Part, ...]:
    tokens = _TOKEN.findall(text)
    words = [word for _, word in tokens if word and not _KIND.fullmatch(word)]
    while words and _LAST_KIND.fullmatch(words[-1]):
        words.pop()
    numbers = [(Where.AFTER, number) for number, _ in tokens if 0 < len(number) < 3]
    return *[(Where.WORDS, "_".join(words))] * bool(words), *numbers[:2]


@lru_cache(maxsize=_CACHED)
def _leading(before: str) -> Label:
    name = _TAIL.sub("", before).lstrip("-_. ").rstrip("-_. ([@")
    if _FILLER.fullmatch(name):
        return Label()
    if _CHANNEL.fullmatch(name):
        return Label(name)
    numbers, shape = _NUMBER.findall(name), _NUMBER.sub("\0", name)
    if not shape.strip("\0-_ ") and all(map(str.isdigit, numbers)):
        return Label("", tuple((Where.BEFORE, number) for number in numbers))
    return Label(shape, tuple((Where.IN_NAME, number) for number in numbers))


def _without_next(shape: str) -> str:
    return re.sub(r"[-_ ]*(?:\(\0\)|\0)", "", shape, count=1).lstrip("-_ ")


@lru_cache(maxsize=_CACHED)
def _trait(path: bytes) -> str | None:
    """The path's digits are all zeros, so that most files share an answer."""
    found = _TRAITS.search(path.decode())
    return found.lastgroup if found else None


@lru_cache(maxsize=_CACHED)
def _read_folder(folder: str) -> tuple[str, str, bool]:
    """A folder without its filing levels, the camera that this names, and if that is a number."""
    lens = ""
    if device := _LENS.search(folder):
        folder, lens = folder[: device.start()], f"_{device['lens']}" if device["lens"] else ""
    while (filing := _FILING_FOLDER.search(folder)) and folder[: filing.start()] not in _ROOTS:
        folder = folder[: filing.start()]
    camera = re.sub(r"^(?:camera|cam|channel)(?:_?id)?=", "", folder.rpartition("/")[2])
    home, place = _DATED_LEVELS.sub("", folder), (camera or "camera") + lens
    return home, place, bool(_SERIAL.fullmatch(place)) and home.rpartition("/")[0] not in _ROOTS
