"""A video's camera and stamp, from its absolute path alone."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from dpa.archive.stamps import Stamp, find_stamp, from_fields


class Name(NamedTuple):
    camera: str
    home: str  # the folder that holds the camera's files, without its date folders
    stamp: Stamp | None
    time_source: str | None
    fits_pattern: bool = False

    @property
    def path_time(self) -> datetime | None:
        return self.stamp and self.stamp.start.replace(tzinfo=self.stamp.start.tzinfo or UTC)


_DATE = r"(?:19|20)\d\d[-_.y]?[01]\d[-_.m]?[0-3]\dd?"
_DAHUA_FOLDERS = re.compile(rf"/{_DATE}/(\d{{3}})/dav(?:/\d\d)?$")
# Folders that say when or how a video was stored, and not where it was filmed.
_FILING_FOLDER = re.compile(
    rf"/(?:{_DATE}(?:[ap]m|[-_t ]?\d\d[^/]*)?(?:/\d\d)?"
    r"|(?:19|20)\d\d(?:[-_/]?[01]\d(?:/\d\d){0,3})?"
    r"|(?:year|month|day|hour|date|dt)=[^/]*"
    r"|dav|mp4record|record|(?:main|sub)[-_]?stream)$",
    re.IGNORECASE,
)
# What recorders put before the time whatever the camera: a plain word, a counter or a date.
_FILLER = re.compile(
    r"(?:rec(?:ord(?:ing)?)?|rec[ms]\w\w(?:_dst)?|vid(?:eo)?|clip|out(?:put)?|seg(?:ment)?"
    r"|cap(?:ture)?|event|motion|(?:md)?alarm|export|mov|img|pxl|file|part|chunk|stream)"
    rf"(?:[-_]?\d{{3,}})?|\d\dm\d\ds|0\d{{3,}}|{_DATE}",
    re.IGNORECASE,
)
_CHANNEL = r"((?:ch|channel|cam|camera)[-_ ]?\d{1,3})(?![a-z\d])"
_LEADING_CHANNEL = re.compile(_CHANNEL, re.IGNORECASE)
_LATER_CHANNEL = re.compile(rf"(?<![a-z\d]){_CHANNEL}", re.IGNORECASE)


def read_name(uri: str, path_pattern: re.Pattern[str] | None = None) -> Name:
    """What the user's pattern does not capture comes from the common recorders' layouts."""
    folder, _, file_name = uri.rpartition("/")
    stem = file_name.rpartition(".")[0] or file_name
    stamp, before, after = find_stamp(folder, stem)
    home, folder_camera = _read_folder(folder)
    channel = _LATER_CHANNEL.search(after) if stamp else _LEADING_CHANNEL.match(stem)
    camera = _without_filler(before) or (channel[1] if channel else folder_camera)
    time_source = "path" if stamp else None
    if not (path_pattern and (found := path_pattern.search(uri))):
        return Name(camera, home, stamp, time_source)
    fields = found.groupdict()
    camera = "-".join(filter(None, [fields.get("site"), fields.get("camera") or camera]))
    if not (fields.get("year") or fields.get("epoch")):
        return Name(camera, home, stamp, time_source, fits_pattern=True)
    if start := from_fields(fields):
        return Name(camera, home, Stamp(start), "pattern", fits_pattern=True)
    return Name(camera, home, None, None)


@lru_cache(maxsize=4096)
def _without_filler(prefix: str) -> str:
    name = prefix.lstrip("-_. ").rstrip("-_. ([@")
    if _FILLER.fullmatch(name) or re.fullmatch(r"\d+-", prefix):  # Motion numbers its events
        return ""
    return re.sub(r"(?<=\d)_main$", "", name)  # Dahua's main stream


@lru_cache(maxsize=4096)
def _read_folder(folder: str) -> tuple[str, str]:
    """A folder without its filing levels, and the camera that this names."""
    channel = ""
    if dahua := _DAHUA_FOLDERS.search(folder):
        folder, channel = folder[: dahua.start()], "" if dahua[1] == "001" else f"_{dahua[1]}"
    while (filing := _FILING_FOLDER.search(folder)) and folder[: filing.start()] not in (
        "",
        "s3:/",
    ):
        folder = folder[: filing.start()]
    camera = re.sub(r"^(?:camera|cam|channel)(?:_?id)?=", "", folder.rpartition("/")[2])
    return re.sub(rf"/{_DATE}(?:/\d\d)?(?=/)", "", folder), (camera or "camera") + channel
