"""Each video's place on a timeline, which of it went unread, and where the detector looked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import duckdb

from dpa.archive.period import Period

Span = tuple[float, float]

_NOMINAL_S = 60.0  # the room given to a video of unknown length when nothing bounds it
_ALL_TIME = datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_MOST_LOOKS = 100_000  # beyond this, neighbouring looks are summed
_ROUNDING_S = 0.5  # the sample grid ends about this close to a video's end

_VIDEOS = """
SELECT uri, camera, find, status, error, content_version, expected_missed_events,
  CASE WHEN duration_s > 0 THEN duration_s END, from_us / 1e6, (to_us - from_us) / 1e6
FROM named_videos SEMI JOIN selected_videos USING (uri, find)
ORDER BY camera, find, from_us, uri
"""

_READABLE_RUNS = """
SELECT uri, find, CASE WHEN NOT readable THEN coalesce(outage, 'unreadable') END, start_s, end_s
FROM report_timeline
WHERE NOT readable OR (uri, find) IN (SELECT (uri, find) FROM selected_videos WHERE status <> 'ok')
ORDER BY start_s
"""

_LOOKS = """
SELECT uri, find, round(min(start_s), 2), round(max(end_s), 2), round(sum(end_s - start_s), 2)
FROM report_timeline WHERE looked GROUP BY uri, find, floor(start_s / {step_s}) ORDER BY 3
"""


@dataclass
class Footage:
    """One video and class. Spans are offsets into the video."""

    uri: str
    camera: str
    find: str
    status: str
    error: str | None
    content_version: str | None
    expected_missed_events: float | None
    duration_s: float | None
    recorded: float | None  # seconds since the epoch
    length_s: float  # its duration, or else how long it might be
    position: float = 0.0  # `recorded`, or its place among undated videos laid end to end
    unread: list[Span] = field(default_factory=list)
    unseen: list[tuple[float, float, str]] = field(default_factory=list)  # blind, frozen or moved
    looks: list[tuple[float, float, float]] = field(default_factory=list)  # span, seconds seen

    @property
    def is_doubtful(self) -> bool:
        """Whether footage was lost, but the results cannot say exactly which."""
        return self.status != "ok" and not self.unread


def read_footage(connection: duckdb.DuckDBPyConnection) -> list[Footage]:
    """The selected videos, by camera, class and time."""
    videos = {(row[0], row[2]): Footage(*row) for row in connection.sql(_VIDEOS).fetchall()}
    laid_s: dict[tuple[str, str], float] = defaultdict(float)
    for video in videos.values():
        if video.recorded is None:
            video.length_s = video.duration_s or _NOMINAL_S
            video.position = laid_s[video.camera, video.find]
            laid_s[video.camera, video.find] += video.length_s
        else:
            video.position = video.recorded

    runs = defaultdict(list)
    for uri, find, kind, start_s, end_s in connection.sql(_READABLE_RUNS).fetchall():
        runs[uri, find, kind != "unreadable"].append((start_s, end_s))
        if kind not in (None, "unreadable"):
            videos[uri, find].unseen.append((start_s, end_s, kind))
    for key, video in videos.items():
        unread = runs.get((*key, False), [])
        if video.status != "ok" and video.duration_s:
            # What the timeline does not vouch for was not read.
            silent = gaps(runs.get((*key, True), []), (0, video.duration_s))
            unread += [span for span in silent if span[1] - span[0] > _ROUNDING_S]
        video.unread = merged(unread)

    step_s = max(sum(video.duration_s or 0 for video in videos.values()) / _MOST_LOOKS, 0.01)
    for uri, find, *look in connection.sql(_LOOKS.format(step_s=step_s)).fetchall():
        videos[uri, find].looks.append(tuple(look))
    return list(videos.values())


def extent(videos: Sequence[Footage], period: Period) -> Span:
    """What a timeline of these videos spans."""
    start = min(video.position for video in videos)
    end = max(video.position + (video.duration_s or _NOMINAL_S) for video in videos)
    # Asked-for time with no recording is worth showing, until it dwarfs the footage.
    margin = end - start
    if period.since:
        start = max(period.since.timestamp(), start - margin)
        if end <= start:  # only videos of unknown length reach into the period
            end = start + _NOMINAL_S
    if period.until:
        end = min(period.until.timestamp(), end + margin)
    return start, end


def left_out(span: Span, period: Period) -> list[Span]:
    """The times that the period excludes. If it has hours, so is all beyond the span."""
    start, end = period.since or _ALL_TIME[0], period.until or _ALL_TIME[1]
    if period.hours:
        start, end = (datetime.fromtimestamp(edge, UTC) for edge in span)
    windows = [(a.timestamp(), b.timestamp()) for a, b in period.windows(start, end)]
    return gaps(windows, (_ALL_TIME[0].timestamp(), _ALL_TIME[1].timestamp()))


def merged(spans: Iterable[Span], bridge_s: float = 1e-3) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + bridge_s:
            start, reached = joined.pop()
            end = max(end, reached)
        joined.append((start, end))
    return joined


def gaps(spans: Iterable[Span], within: Span, bridge_s: float = 1e-3) -> list[Span]:
    """The parts of `within` that no span covers."""
    edges = [within[0], *(edge for span in merged(spans, bridge_s) for edge in span), within[1]]
    clipped = [min(max(edge, within[0]), within[1]) for edge in edges]
    pairs = zip(clipped[::2], clipped[1::2], strict=True)
    return [(start, end) for start, end in pairs if end - start > bridge_s]
