"""From a results folder to a report."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dpa.archive.period import Period
from dpa.engine.guard import Guard
from dpa.engine.workers import Workers, available_cores
from dpa.errors import Failure
from dpa.results.manifest import DAY_S
from dpa.results.query import connect
from dpa.results.selection import dates_of
from dpa.results.text import counted
from dpa.review.content import Content, read_content
from dpa.review.folder import ReportFolder, media_names
from dpa.review.media import Media, SourceJob, Subject, render_source
from dpa.review.page import render_page
from dpa.settings import Settings

_MOST_PROBLEMS = 5


class Report(NamedTuple):
    page: Path
    events: int
    pictures: int
    clips: int
    warnings: list[str]


def write_report(
    out: str | os.PathLike[str],
    to: str | os.PathLike[str],
    settings: Settings,
    period: Period,
    find: Sequence[str] = (),
    clips: bool = False,
    on_progress: Callable[[float], None] | None = None,
) -> Report:
    """Write a static report into a local folder. on_progress hears of each share finished."""
    folder = ReportFolder(to)
    # With the days around the period, into which its incidents may run.
    with connect(out, settings.s3, partial(dates_of, period, margin_s=DAY_S)) as connection:
        content = read_content(connection, period, find)
    jobs = _source_jobs(content, folder.media, settings, clips)
    with folder.replacing():
        media = _render_sources(jobs, settings, on_progress)
        warnings = content.watched.warnings + _media_warnings(jobs, media)
        folder.write_page(render_page(content, media, folder.media.name, warnings))
    return Report(
        folder.page,
        len(media),
        sum(made.has_picture for made in media.values()),
        sum(made.clip is not None for made in media.values()),
        warnings,
    )


def _source_jobs(
    content: Content, folder: Path, settings: Settings, clips: bool
) -> list[SourceJob]:
    """One job for each file as it was scanned: its classes may date from different versions."""
    versions = {(video.uri, video.find): video.content_version for video in content.footage}
    subjects = defaultdict(list)
    events = content.events.to_pylist()
    # The newest, as its video is the likeliest to be there, and of the camera's present view.
    last = {(event["camera"], event["find"]): event["number"] for event in events}
    paths = {last[lane]: own.paths for lane, own in content.charts.items() if lane in last}
    for event in events:
        uri, number, start_s, end_s = (event[key] for key in ("uri", "number", "start_s", "end_s"))
        best_s = (start_s + end_s) / 2 if event["best_s"] is None else event["best_s"]
        focus = event["focus_x"], event["focus_y"], event["focus_w"], event["focus_h"]
        boxes = content.boxes.get(number, [])
        subjects[uri, versions[uri, event["find"]]].append(
            Subject(
                number,
                start_s,
                end_s,
                best_s,
                None if None in focus else focus,
                boxes,
                paths.get(number),
            )
        )
    padding_s = settings.clip_padding_s if clips else None
    return [
        SourceJob(uri, version, wanted, folder, padding_s, settings.s3)
        for (uri, version), wanted in subjects.items()
    ]


def _render_sources(
    jobs: list[SourceJob], settings: Settings, on_progress: Callable[[float], None] | None
) -> dict[int, Media]:
    jobs = sorted(jobs, key=lambda job: -len(job.subjects))
    guards = [Guard() for _ in range(settings.workers or available_cores())]
    events = sum(len(job.subjects) for job in jobs)
    finished = []
    with Workers(guards, settings.stall_timeout_s) as workers:
        for place, result in workers.side_by_side(partial(workers.call, render_source), jobs):
            finished.append((jobs[place], result))
            if on_progress:
                on_progress(len(jobs[place].subjects) / events)
    media: dict[int, Media] = {}
    for job, result in finished:
        numbers = [subject.number for subject in job.subjects]
        if isinstance(result, Failure):
            for number in numbers:  # a crash may have cut any of them short
                for name in media_names(number):
                    (job.folder / name).unlink(missing_ok=True)
            result = [Media(problems=[f"no picture: {result.reason}"]) for _ in numbers]
        media |= dict(zip(numbers, result, strict=True))
    return media


def _media_warnings(jobs: list[SourceJob], media: dict[int, Media]) -> list[str]:
    events: Counter[str] = Counter()
    sources: dict[str, set[str]] = defaultdict(set)
    for job in jobs:
        for subject in job.subjects:
            for problem in media[subject.number].problems:
                events[problem] += 1
                sources[problem].add(job.uri)
    warnings = []
    for problem, count in events.most_common(_MOST_PROBLEMS):
        others = len(sources[problem]) - 1
        where = min(sources[problem]) + (f" and {others:,} more" if others else "")
        warnings.append(f"{problem} ({counted(count, 'event')} in {where})")
    if others := len(events) - len(warnings):
        warnings.append(f"{counted(others, 'other problem')} cost pictures or clips too")
    return warnings
