"""From a results folder to a report."""

import os
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dpa.archive.period import Period
from dpa.engine.workers import in_workers
from dpa.errors import Failure
from dpa.results.manifest import DAY_S
from dpa.results.query import connect
from dpa.results.selection import dates_of
from dpa.results.text import counted
from dpa.review.content import Content, read_content
from dpa.review.folder import MEDIA_NAMES, ReportFolder, media_name
from dpa.review.media import Media, SourceJob, Subject, render_source
from dpa.review.page import render_page, render_rows
from dpa.settings import Settings
from dpa.storage.store import absolute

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
    on_progress: Callable[[float], None] = lambda share: None,
    config: str | None = None,
) -> Report:
    """Write a static report into a local folder. on_progress hears of each share finished."""
    folder = ReportFolder(to)
    # With the days around the period, into which its incidents may run.
    with connect(out, settings.s3, partial(dates_of, period, margin_s=DAY_S)) as connection:
        content = read_content(connection, os.fspath(out), period, find)
    jobs = _source_jobs(content, folder.media, settings, clips)
    options = ["--config", absolute(config)] if config and settings.s3.model_fields_set else []
    dismiss = shlex.join(["dpa", "dismiss", absolute(out), *options])
    with folder.replacing():
        media = _render_sources(jobs, settings, on_progress)
        warnings = content.watched.warnings + _media_warnings(jobs, media)
        page = render_page(content, media, folder.media.name, warnings, dismiss)
        folder.write_page(page, render_rows(content))
    return Report(
        folder.page,
        len(media),
        sum("picture" in made.pictures for made in media.values()),
        sum(made.clip is not None for made in media.values()),
        warnings,
    )


def _source_jobs(
    content: Content, folder: Path, settings: Settings, clips: bool
) -> list[SourceJob]:
    """One job for each file as it was scanned: its classes may date from different versions."""
    subjects = defaultdict(list)
    events = content.events.drop_columns(["started_at", "ended_at"]).to_pylist()
    # The newest, as its video is the likeliest to be there, and of the camera's present view.
    last = {(event["camera"], event["find"]): event["number"] for event in events}
    paths = {last[lane]: own.paths for lane, own in content.charts.items() if lane in last}
    for event in events:
        uri, number, start_s, end_s = (event[key] for key in ("uri", "number", "start_s", "end_s"))
        focus = event["focus_x"], event["focus_y"], event["focus_w"], event["focus_h"]
        subject = Subject(
            number,
            start_s,
            end_s,
            (start_s + end_s) / 2 if event["best_s"] is None else event["best_s"],
            None if None in focus else focus,
            content.boxes.get(number, []),
            paths.get(number),
        )
        subjects[content.scanned[uri, event["find"]]].append(subject)
        if number in content.befores:
            uri, time_s = content.befores[number]
            before = subject._replace(best_s=time_s, kind="before")
            subjects[content.scanned[uri, event["find"]]].append(before)
    padding_s = settings.clip_padding_s if clips else None
    jobs = (SourceJob(file, own, folder, padding_s, settings.s3) for file, own in subjects.items())
    return sorted(jobs, key=lambda job: -len(job.subjects))


def _render_sources(
    jobs: list[SourceJob], settings: Settings, on_progress: Callable[[float], None]
) -> dict[int, Media]:
    count = sum(len(job.subjects) for job in jobs)
    results = in_workers(
        render_source, jobs, settings, lambda job: on_progress(len(job.subjects) / count)
    )
    media: dict[int, Media] = defaultdict(Media)
    for job, result in zip(jobs, results, strict=True):
        for subject in job.subjects:
            if isinstance(result, Failure):
                own = MEDIA_NAMES.keys() - {"before"} if subject.kind == "picture" else {"before"}
                for kind in own:  # a crash may have cut any of them short
                    (job.folder / media_name(subject.number, kind)).unlink(missing_ok=True)
                media[subject.number].problems.append(f"no {subject.what}: {result.reason}")
            elif made := result.pop(subject.number, None):
                media[subject.number].add(made)
    return dict(media)


def _media_warnings(jobs: list[SourceJob], media: dict[int, Media]) -> list[str]:
    events: Counter[str] = Counter()
    sources: dict[str, set[str]] = defaultdict(set)
    for job in jobs:
        for subject in (each for each in job.subjects if each.kind == "picture"):
            for problem in media[subject.number].problems:
                events[problem] += 1
                sources[problem].add(job.file.uri)
    warnings = []
    for problem, count in events.most_common(_MOST_PROBLEMS):
        others = len(sources[problem]) - 1
        where = min(sources[problem]) + (f" and {others:,} more" if others else "")
        warnings.append(f"{problem} ({counted(count, 'event')} in {where})")
    if others := len(events) - len(warnings):
        warnings.append(f"{counted(others, 'other problem')} cost pictures or clips too")
    return warnings
