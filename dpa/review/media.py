"""The pictures and clips of one source's events. This runs in a guarded worker."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from dpa.detectors.interface import Area, Box
from dpa.errors import VideoError
from dpa.review.clips import BROWSER, Clip, write_clip
from dpa.review.cuts import Cut
from dpa.review.folder import media_name
from dpa.review.pictures import close_crop, encoded, marked
from dpa.review.places import Paths, with_paths
from dpa.review.scanned import Scanned, open_scanned
from dpa.settings import S3Settings
from dpa.video.access import Video
from dpa.video.container import MAX_PIXELS


class Subject(NamedTuple):
    """An event to picture."""

    number: int
    start_s: float
    end_s: float
    best_s: float
    focus: Area | None
    boxes: list[Box]
    paths: Paths | None = None  # its camera's, to be drawn on its picture too
    kind: str = "picture"  # or `before`, for only that picture of a change

    @property
    def what(self) -> str:
        return "picture from before" if self.kind == "before" else "picture"


class SourceJob(NamedTuple):
    file: Scanned
    subjects: list[Subject]
    folder: Path
    clip_padding_s: float | None  # None for no clips
    s3: S3Settings


@dataclass
class Media:
    """What was written for one event, and why anything is missing."""

    pictures: set[str] = field(default_factory=set)  # their kinds
    clip: Clip | None = None
    problems: list[str] = field(default_factory=list)

    def add(self, other: "Media") -> None:
        self.pictures |= other.pictures
        self.clip, self.problems = self.clip or other.clip, self.problems + other.problems


def render_source(job: SourceJob) -> dict[int, Media]:
    """By the event's number."""
    media = {subject.number: Media() for subject in job.subjects}
    with open_scanned(job.file, job.s3) as video:
        _write_pictures(video, job, media)
        for subject in job.subjects:
            if (padding_s := job.clip_padding_s) is not None and subject.kind == "picture":
                path = job.folder / media_name(subject.number, "clip")
                cut = Cut(video, subject.start_s - padding_s, subject.end_s + padding_s)
                try:
                    media[subject.number].clip = write_clip([cut], path, BROWSER)
                except (VideoError, av.FFmpegError) as error:
                    path.unlink(missing_ok=True)
                    reason = getattr(error, "strerror", error)
                    media[subject.number].problems.append(f"no clip: {reason}")
    return media


def _write_pictures(video: Video, job: SourceJob, media: dict[int, Media]) -> None:
    by_frame = defaultdict(list)
    for subject in job.subjects:
        by_frame[int(video.index.nearest(np.array(subject.best_s)))].append(subject)
    for frame, picture in video.pictures(by_frame, MAX_PIXELS):
        for subject in by_frame[frame]:
            made = media[subject.number]
            if picture is None:
                made.problems.append(f"no {subject.what}: its frame is damaged")
                continue
            for kind, drawn in _drawn(picture, subject).items():
                (job.folder / media_name(subject.number, kind)).write_bytes(encoded(drawn))
                made.pictures.add(kind)


def _drawn(picture: np.ndarray, subject: Subject) -> dict[str, np.ndarray]:
    drawn = {subject.kind: marked(picture, subject.boxes, subject.focus)}
    if subject.kind == "picture":
        if subject.paths:
            drawn["paths"] = with_paths(picture, subject.paths)
        area = subject.focus or next((box[2:] for box in subject.boxes), None)
        if area and area[2] * area[3] < 1:
            drawn["crop"] = close_crop(picture, area)
    return drawn
