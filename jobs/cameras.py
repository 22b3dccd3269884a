"""A line for each camera, by which a user checks the names and clocks before a long run."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from dpa.archive.recording import Recording
from dpa.results.text import counted
from dpa.run.backlog import Backlog

_ORIGINS = {"path": "the path", "pattern": "path_pattern", "metadata": "the files' metadata"}


def camera_lines(backlog: Backlog) -> Iterator[str]:
    files = (each for each in backlog.discovery.recordings if not each.entry.uri.endswith("/"))
    for camera, group in groupby(files, lambda each: each.camera):
        own = list(group)
        facts = [counted(len(own), "file")]
        dated = [(time, origin) for time, origin in (_time(backlog, e) for e in own) if time]
        if dated:
            first, last = (f"{end(dated)[0]:%Y-%m-%d %H:%M:%S}" for end in (min, max))
            origins = " and ".join(sorted({_ORIGINS[origin or "path"] for _, origin in dated}))
            facts.append(f"{first} to {last} UTC from {origins}")
        if undated := len(own) - len(dated):
            facts.append(f"{undated:,} with no time in the path (a scan tries their metadata)")
        yield f"Camera {camera}: {', '.join(facts)}, such as {own[0].entry.uri}"


def _time(backlog: Backlog, recording: Recording) -> tuple[datetime | None, str | None]:
    if not recording.recorded_at:
        for video, _ in backlog.known.get(recording.entry.uri, ()):
            if video.time_source == "metadata":
                return video.recorded_at, video.time_source
    return recording.recorded_at, recording.time_source
