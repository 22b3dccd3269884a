"""List an archive's videos with their cameras and times."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dpa.archive.listing import FRAGMENT_HEADER, list_videos
from dpa.archive.naming import Named, Naming
from dpa.archive.period import Period
from dpa.archive.recording import Recording
from dpa.archive.siblings import Inferred
from dpa.settings import Settings
from dpa.storage.store import absolute
from dpa.video.limits import MAX_DURATION_S

_MANY_OBJECTS = 100_000
_LONGEST_VIDEO = timedelta(seconds=MAX_DURATION_S)
_UNKNOWN_TIME_LAST = datetime.max.replace(tzinfo=UTC)


class Discovery(NamedTuple):
    recordings: list[Recording]  # by camera, time and URI
    skipped: list[tuple[str, str]]  # URI and reason
    newest: dict[str, datetime]  # by camera, whatever the period
    warnings: list[str]  # doubts about cameras and times, for the user to read
    settings: Settings  # in which renamed cameras have their former tables
    # Files that an earlier scan may have taken for footage, with the footage that each copies.
    not_footage: dict[str, str | None]


@contextmanager
def _without_collection() -> Iterator[None]:
    """A long listing makes many objects and no garbage: collecting is a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
            gc.freeze()  # these two pass them to the oldest generation unexamined
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@_without_collection()
def discover(
    sources: Sequence[str],
    out: str | None,
    settings: Settings,
    period: Period,
    inferred: Inferred | None = None,
) -> Discovery:
    """The videos that may overlap the period. No video's bytes are read. `inferred` may grow."""
    entries, skipped = list_videos(sources, out, settings.s3)
    naming = Naming(entries, set(map(absolute, sources)), settings, inferred or Inferred())
    newest: dict[str, datetime] = {}
    series: dict[tuple[str, str], list[Named]] = defaultdict(list)
    closed = []  # an unreadable folder may hold any camera
    for video in naming.videos:
        if video.recording.entry.uri.endswith("/"):
            closed.append(video.recording)
        else:
            series[video.recording.camera, video.home].append(video)
    recordings = closed.copy()
    for (camera, home), files in sorted(series.items()):
        files.sort(key=lambda video: _order(video.recording))
        seen = _newest(files)
        newest[camera] = max(seen, newest.get(camera, seen))
        if period.has_camera(camera):
            recordings += _within(files, period) if period.is_timed else (own[0] for own in files)
        else:
            del series[camera, home]
    tables = [name for name in settings.cameras if name not in naming.heirs.values()]
    warnings = [
        *naming.warnings(),
        *_unmatched_cameras(period.cameras, "--camera", newest),
        *_unmatched_cameras(tables, "the settings' camera", newest),
        *_shared_names(series),
    ]
    not_footage: dict[str, str | None] = {
        uri: None for uri, why in skipped if why == FRAGMENT_HEADER
    }
    not_footage |= {uri: original for uri, original in naming.copies.items() if original}
    skipped += [(uri, f"a small copy of {own or 'footage'}") for uri, own in naming.copies.items()]
    if len(series) > len({camera for camera, _ in series}) or closed:
        recordings.sort(key=_order)
    return Discovery(recordings, sorted(skipped), newest, warnings, naming.settings, not_footage)


def _order(recording: Recording) -> tuple[str, datetime, str]:
    return recording.camera, recording.recorded_at or _UNKNOWN_TIME_LAST, recording.entry.uri


def _newest(files: list[Named]) -> datetime:
    """They are in time order. Those of unknown time come last, and count as when written."""
    times = []
    for entry, _, start, *_ in (video.recording for video in reversed(files)):
        times.append(start or datetime.fromtimestamp(entry.modified, UTC))
        if start:
            break
    return max(times)


def _within(files: list[Named], period: Period) -> Iterator[Recording]:
    """Those of one camera's files, given in time order, that may overlap the period."""
    for index, video in enumerate(files):
        start = video.recording.recorded_at
        if not start or period.overlaps(*_span(files, index, start)):
            yield video.recording


def _span(files: list[Named], index: int, stamp: datetime) -> tuple[datetime, datetime]:
    if not files[index].recording.is_end:
        return stamp, _latest_end(files, index, stamp)
    return stamp - _LONGEST_VIDEO, stamp + files[index].doubt


def _latest_end(files: list[Named], index: int, start: datetime) -> datetime:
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


def _shared_names(series: dict[tuple[str, str], list[Named]]) -> Iterator[str]:
    """Two folders that record at once under one name are two cameras, or a copy."""
    reach: dict[str, tuple[datetime, str]] = {}
    spans = []
    for (camera, home), files in series.items():
        if first := files[0].recording.recorded_at:
            last = next(filter(None, (own.recording.recorded_at for own in reversed(files))))
            spans.append((first, last, camera, home))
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
