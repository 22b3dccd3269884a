"""The pictures and clips of one source's events. This runs in a guarded worker."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from dpa.detectors.interface import Area, Box
from dpa.errors import StorageError, VideoError
from dpa.review.clips import Clip, write_clip
from dpa.review.folder import media_names
from dpa.review.pictures import close_crop, encoded, marked
from dpa.review.places import Paths, with_paths
from dpa.settings import S3Settings
from dpa.storage.stores import store_for
from dpa.video.access import Video, open_video
from dpa.video.container import MAX_PIXELS, open_container
from dpa.video.reader import RangeReader


class Subject(NamedTuple):
    """An event to picture."""

    number: int
    start_s: float
    end_s: float
    best_s: float
    focus: Area | None
    boxes: list[Box]
    paths: Paths | None = None  # its camera's, to be drawn on its picture too


class SourceJob(NamedTuple):
    uri: str
    content_version: str | None
    subjects: list[Subject]
    folder: Path
    clip_padding_s: float | None  # None for no clips
    s3: S3Settings


@dataclass
class Media:
    """What was written for one event, and why anything is missing."""

    has_picture: bool = False
    has_crop: bool = False
    has_paths: bool = False
    clip: Clip | None = None
    problems: list[str] = field(default_factory=list)


@contextmanager
def scanned_video(uri: str, content_version: str | None, s3: S3Settings) -> Iterator[Video]:
    """A video, if it is still what was scanned."""
    if (entry := store_for(uri, s3).stat(uri)) is None:
        raise StorageError("the video has been moved or deleted since the scan")
    if entry.version != content_version and not entry.unreadable:
        raise VideoError("the video has changed since the scan; scan it again")
    with open_video(uri, s3) as video:
        if video.reader.entry.version != entry.version:
            raise VideoError("the video is still being written")
        yield video


def render_source(job: SourceJob) -> list[Media]:
    """Each subject's media, in order."""
    media = {subject.number: Media() for subject in job.subjects}
    with ExitStack() as stack:
        video = stack.enter_context(scanned_video(job.uri, job.content_version, job.s3))
        _write_pictures(video, job, media)
        if job.clip_padding_s is not None:
            # A reader has one position, and the video's own demuxer may be using it.
            reader = RangeReader(store_for(job.uri, job.s3), video.reader.entry)
            source = stack.enter_context(open_container(reader))
            for subject in job.subjects:
                path = job.folder / media_names(subject.number)[2]
                span = subject.start_s - job.clip_padding_s, subject.end_s + job.clip_padding_s
                try:
                    media[subject.number].clip = write_clip(video, source, *span, path)
                except (VideoError, av.FFmpegError) as error:
                    path.unlink(missing_ok=True)
                    reason = getattr(error, "strerror", error)
                    media[subject.number].problems.append(f"no clip: {reason}")
    return list(media.values())


def _write_pictures(video: Video, job: SourceJob, media: dict[int, Media]) -> None:
    by_frame = defaultdict(list)
    for subject in job.subjects:
        by_frame[int(video.index.nearest(np.array(subject.best_s)))].append(subject)
    for frame, picture in video.pictures(by_frame, MAX_PIXELS):
        for subject in by_frame[frame]:
            made = media[subject.number]
            if picture is None:
                made.problems.append("no picture: the event's best frame is damaged")
                continue
            name, crop_name, _, paths_name = media_names(subject.number)
            (job.folder / name).write_bytes(encoded(marked(picture, subject.boxes, subject.focus)))
            if subject.paths:
                (job.folder / paths_name).write_bytes(encoded(with_paths(picture, subject.paths)))
            made.has_picture, made.has_paths = True, bool(subject.paths)
            area = subject.focus or next((box[2:] for box in subject.boxes), None)
            if area and area[2] * area[3] < 1:
                (job.folder / crop_name).write_bytes(encoded(close_crop(picture, area)))
                made.has_crop = True
