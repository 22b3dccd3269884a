"""What a video's absolute path says of its camera and time, before its siblings have a say."""

import re
from datetime import UTC, datetime
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from dpa.archive.makers import any_of
from dpa.archive.pattern import PathPattern
from dpa.archive.stamps import Stamp, find_stamp, from_fields
from dpa.identity import digest


class Where(Enum):
    """The places of text that may or may not tell cameras apart."""

    FOLDER = "a folder that is a number"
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
            elif is_kept and where == Where.FOLDER:
                place = text
            elif is_kept:
                is_enough = where == Where.WORDS and not (name or more) and is_shared(place)
                place, more = "" if is_enough else place, [*more, text]
        name = "" if self.label.parts and _FILLER.fullmatch(name) else name
        camera = "_".join(filter(None, [name or place, *more]))
        return f"{self.site}-{camera}" if self.site else camera


USUALLY_CAMERA = (Where.FOLDER, Where.IN_NAME)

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
_SHARED, _KIND, _CHANNEL, _TAIL, _LENS = (
    re.compile(any_of(field), re.IGNORECASE)
    for field in ("shared", "kind", "channel", "tail", "lens")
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
_TOKEN = re.compile(
    r"\[[^]]*\]|\(\d+\)"  # a recorder's flags, and what it adds to a name that is taken
    rf"|(?<![^\W_])(?:(?P<id>{_ID}|(?=\D{{0,5}}\d)[\da-f]{{5,}})|\d+[pk])(?![^\W_])"
    r"|(?P<number>\d+)|(?P<word>[^\W\d_]+(?:\d\d?(?![^\W_]))?)",
    re.IGNORECASE,
)
_ROOTS = ("", "s3:/")
_CACHED = 1 << 14


def read_name(uri: str, pattern: PathPattern | None = None) -> Name:
    """What the user's pattern does not capture comes from the general rules."""
    folder, _, file_name = uri.rpartition("/")
    stem = file_name.rpartition(".")[0] or file_name
    stamps, before, after, undated = find_stamp(folder, stem)
    home, place = _read_folder(undated)
    if stamps:
        label = _label(before, after)
    else:
        label = Label(channel[1]) if (channel := _LEADING_CHANNEL.match(stem)) else Label()
    if place[0] in "0123456789abcdefABCDEF":
        written = stem.removeprefix(before).removesuffix(after) if stamps else None
        home, place, label = _past_serial(home, place, label, stem, written)
    found = _TRAITS.search(uri, 0, len(folder) + 1 + len(stem))
    trait = found.lastgroup if found else None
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
    return stamp and (stamp.start if stamp.start.tzinfo else stamp.start.replace(tzinfo=UTC))


def is_shared(place: str) -> bool:
    return bool(_SHARED.fullmatch(place))


def _captured(name: Name, fields: dict[str, str | None]) -> Name:
    label = Label(camera) if (camera := fields.get("camera")) else name.label
    name = name._replace(label=label, site=fields.get("site"), fits_pattern=True)
    if not (fields.get("year") or fields.get("epoch")):
        return name
    if start := from_fields(fields):
        return name._replace(stamps={"": Stamp(start)}, time_source="pattern")
    return name._replace(stamps={}, fits_pattern=False)


@lru_cache(maxsize=_CACHED)
def _label(before: str, after: str) -> Label:
    name, parts = _leading(before)
    if not name and (channel := _LATER_CHANNEL.search(after)):
        return Label(channel[1])
    tokens = [(token.lastgroup, token[0]) for token in _TOKEN.finditer(after)]
    words = [text for kind, text in tokens if kind == "word" and not _KIND.fullmatch(text)]
    numbers = [(Where.AFTER, text) for kind, text in tokens if kind == "number" and len(text) < 3]
    return Label(name, (*parts, *[(Where.WORDS, "_".join(words))] * bool(words), *numbers[:2]))


@lru_cache(maxsize=_CACHED)
def _leading(before: str) -> Label:
    name = _TAIL.sub("", before).lstrip("-_. ").rstrip("-_. ([@")
    if _FILLER.fullmatch(name):
        return Label()
    if _CHANNEL.fullmatch(name) or _CHANNEL.fullmatch(before):
        return Label(name)
    numbers, shape = _NUMBER.findall(name), _NUMBER.sub("\0", name)
    if not shape.strip("\0-_ ") and all(map(str.isdigit, numbers)):
        return Label("", tuple((Where.BEFORE, number) for number in numbers))
    return Label(shape, tuple((Where.IN_NAME, number) for number in numbers))


def _without_next(shape: str) -> str:
    return re.sub(r"[-_ ]*(?:\(\0\)|\0)", "", shape, count=1).lstrip("-_ ")


def _past_serial(
    home: str, place: str, label: Label, stem: str, written: str | None
) -> tuple[str, str, Label]:
    """A folder that repeats a file's number or date is filing. Any other number may be."""
    parent = home.rpartition("/")[0]
    if parent in _ROOTS:
        return home, place, label
    if written is None:
        is_repeated = place.isdigit() and bool(re.match(rf"0*{place}[-_]video", stem))
    else:
        is_repeated = len(place) > 5 and place.isdigit() and place in written
    if is_repeated:
        return *_read_folder(parent), label
    if _SERIAL.fullmatch(place) and not label.name:
        return *_read_folder(parent), Label("", ((Where.FOLDER, place), *label.parts))
    return home, place, label


@lru_cache(maxsize=_CACHED)
def _read_folder(folder: str) -> tuple[str, str]:
    """A folder without its filing levels, and the camera that this names."""
    lens = ""
    if device := _LENS.search(folder):
        folder, lens = folder[: device.start()], f"_{device['lens']}" if device["lens"] else ""
    while (filing := _FILING_FOLDER.search(folder)) and folder[: filing.start()] not in _ROOTS:
        folder = folder[: filing.start()]
    camera = re.sub(r"^(?:camera|cam|channel)(?:_?id)?=", "", folder.rpartition("/")[2])
    return re.sub(rf"/{_DATE}(?:/\d\d)?(?=/)", "", folder), (camera or "camera") + lens
