"""List an archive's videos with their cameras and times."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

from dpa.archive.clock import true_times
from dpa.archive.listing import list_videos
from dpa.archive.names import Name, read_name
from dpa.archive.period import Period
from dpa.archive.recording import Recording
from dpa.archive.repeated_hour import choose_pass
from dpa.settings import Settings
from dpa.storage.store import Entry
from dpa.storage.stores import store_for
from dpa.video.limits import MAX_DURATION_S

_LONGEST_VIDEO = timedelta(seconds=MAX_DURATION_S)
_UNKNOWN_TIME_LAST = datetime.max.replace(tzinfo=UTC)


class Discovery(NamedTuple):
    recordings: list[Recording]  # by camera, time and URI
    skipped: list[tuple[str, str]]  # URI and reason
    newest: dict[str, datetime]  # by camera, whatever the period
    warnings: list[str]  # doubts about cameras and times, for the user to read


class _Video(NamedTuple):
    recording: Recording
    home: str
    length: timedelta | None  # as its name states
    doubt: timedelta  # how much later it may really have begun


def discover(
    sources: Sequence[str], out: str | None, settings: Settings, period: Period
) -> Discovery:
    """The videos that may overlap the period. No video's bytes are read."""
    entries, skipped = list_videos(sources, out, settings.s3)
    namer = _Namer(settings)
    videos = sorted(map(namer.name, entries), key=lambda video: _order(video.recording))
    newest: dict[str, datetime] = {}
    series: dict[tuple[str, str], list[_Video]] = defaultdict(list)
    recordings = []
    for video in videos:
        entry, camera, recorded_at, *_ = video.recording
        if entry.uri.endswith("/"):  # an unreadable folder may hold any camera
            recordings.append(video.recording)
            continue
        seen = recorded_at or datetime.fromtimestamp(entry.modified, UTC)
        newest[camera] = max(seen, newest.get(camera, seen))
        if period.has_camera(camera):
            series[camera, video.home].append(video)
    for files in series.values():
        recordings += _within(files, period)
    warnings = [
        *namer.warnings(),
        *_unmatched_cameras(period.cameras, "--camera", newest),
        *_unmatched_cameras(tuple(settings.cameras), "the settings' camera", newest),
        *_shared_names(series),
    ]
    return Discovery(sorted(recordings, key=_order), skipped, newest, warnings)


def _order(recording: Recording) -> tuple[str, datetime, str]:
    return recording.camera, recording.recorded_at or _UNKNOWN_TIME_LAST, recording.entry.uri


class _Namer:
    """Gives entries their camera and true time, and remembers those that stayed in doubt."""

    def __init__(self, settings: Settings) -> None:
        self._s3 = settings.s3
        self._camera = cache(settings.camera)
        self._pattern = re.compile(settings.path_pattern) if settings.path_pattern else None
        self._twins = cache(self._list_twins)
        self._unfit: list[str] = []
        self._doubtful: list[str] = []

    def name(self, entry: Entry) -> _Video:
        name = read_name(entry.uri, self._pattern)
        if self._pattern and not name.fits_pattern:
            self._unfit.append(entry.uri)
        start, doubt = self._start(entry, name)
        recording = Recording(entry, name.camera, start, name.time_source, name.path_time)
        return _Video(recording, name.home, name.stamp.length if name.stamp else None, doubt)

    def warnings(self) -> Iterator[str]:
        if self._unfit:
            yield f"path_pattern does not fit {_some(self._unfit)}"
        if self._doubtful:
            yield (
                "nothing tells which pass of autumn's repeated hour is meant by "
                f"{_some(self._doubtful)}; the first is assumed"
            )

    def _start(self, entry: Entry, name: Name) -> tuple[datetime | None, timedelta]:
        if name.stamp is None:
            return None, timedelta()
        first, *later = true_times(name.stamp.start, self._camera(name.camera))
        if not later:
            return first, timedelta()
        twins = self._twins(entry.uri.rpartition("/")[0])[name.camera, name.stamp.start]
        if start := choose_pass(entry, first, later[0], twins):
            return start, timedelta()
        self._doubtful.append(entry.uri)
        return first, later[0] - first

    def _list_twins(self, folder: str) -> dict[tuple[str, datetime], list[Entry]]:
        """Listed afresh, so that a file's time does not depend on which sources were named."""
        twins = defaultdict(list)
        for entry in store_for(folder, self._s3).list(folder or "/"):
            name = read_name(entry.uri, self._pattern)
            if name.stamp and entry.uri.rpartition("/")[0] == folder:
                twins[name.camera, name.stamp.start].append(entry)
        return twins


def _within(files: list[_Video], period: Period) -> Iterator[Recording]:
    """Those of one camera's files, given in time order, that may overlap the period."""
    for index, video in enumerate(files):
        start = video.recording.recorded_at
        if not (start and period.is_timed) or period.overlaps(
            start, _latest_end(files, index, start)
        ):
            yield video.recording


def _latest_end(files: list[_Video], index: int, start: datetime) -> datetime:
    """A file ends where its name says, or else by the time that the camera begins the next."""
    video = files[index]
    if video.doubt:
        return start + _LONGEST_VIDEO
    # A length read across a change of clocks is wrong, so it gets an hour to spare.
    end = start + (video.length + timedelta(hours=1) if video.length else _LONGEST_VIDEO)
    for later in range(index + 1, len(files)):
        entry, _, begins, *_ = files[later].recording
        if begins is None or begins >= end:
            break
        # A much smaller file may be a short clip from the middle of this one.
        if begins > start and 4 * entry.size >= video.recording.entry.size:
            return max(begins + files[later].doubt, start + (video.length or timedelta()))
    return end


def _unmatched_cameras(
    names: Sequence[str], origin: str, found: dict[str, datetime]
) -> Iterator[str]:
    if missing := [name for name in names if name not in found]:
        known = ", ".join(sorted(found)[:10]) + (", ..." if len(found) > 10 else "")
        yield f"no video is from {origin} {', '.join(missing)}; the cameras are {known}"


def _shared_names(series: dict[tuple[str, str], list[_Video]]) -> Iterator[str]:
    """Two folders that record at once under one name are two cameras, or a copy."""
    reach: dict[str, tuple[datetime, str]] = {}
    spans = []
    for (camera, home), files in series.items():
        if times := [time for video in files if (time := video.recording.recorded_at)]:
            spans.append((times[0], times[-1], camera, home))
    clashes = {}
    for first, last, camera, home in sorted(spans):
        if camera in reach and first <= reach[camera][0]:
            clashes[camera] = f"{reach[camera][1]} and {home}"
        reach[camera] = max((last, home), reach.get(camera, (last, home)))
    if clashes:
        camera = min(clashes)
        yield (
            f"{clashes[camera]} both record as camera {camera} at the same time; "
            "if they are different cameras, tell them apart with path_pattern"
        )


def _some(uris: list[str]) -> str:
    return min(uris) + (f" and {len(uris) - 1} more" if len(uris) > 1 else "")
