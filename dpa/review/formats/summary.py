"""One short video of all the chosen events, with camera and time drawn in."""

import json
from collections import defaultdict
from datetime import tzinfo
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dpa.errors import DpaError, Failure
from dpa.results.event_table import moment
from dpa.results.schema import Row
from dpa.results.text import counted, duration, printable
from dpa.review.formats.source import Source, Target, Written, tallied
from dpa.review.scanned import Scanned, open_scanned
from dpa.settings import S3Settings
from dpa.video.encoder import TICK, Encoder
from dpa.video.index import PacketIndex

_VIDEO, _CHAPTERS = "dpa-summary.mp4", "dpa-summary.json"
_LENGTH_S, _BRIEFEST_S, _RATE = 120.0, 0.5, 12
_SMALLEST, _LARGEST = (640, 360), (960, 540)
_CAPTION = 32  # pixels

_EVENTS = """
SELECT event_id, camera, find, strftime(started_at, '%Y-%m-%dT%H:%M:%S.%gZ') AS started_at, uri,
  start_s, end_s
FROM selected_events AS e ORDER BY e.started_at, uri, start_s, find
"""


class _Job(NamedTuple):
    file: Scanned
    events: list[tuple[Row, int, Path]]  # each with its number of frames, and a file for them
    size: tuple[int, int]
    zone: tzinfo
    s3: S3Settings


def write(source: Source, target: Target) -> Written:
    events = source.connection.sql(_EVENTS).to_arrow_table().to_pylist()
    if not events:
        return Written("No event is chosen, so there is no summary to write", [])
    sizes = [(video.width or _LARGEST[0], video.height or _LARGEST[1]) for video in source.videos]
    width, height = (np.clip(np.max(sizes, axis=0), _SMALLEST, _LARGEST) // 2 * 2).tolist()
    counts = frame_counts(np.array([event["end_s"] - event["start_s"] for event in events]))
    with TemporaryDirectory(prefix="dpa-") as folder:
        scenes, by_file = [], defaultdict(list)
        for number, (event, count) in enumerate(zip(events, counts, strict=True)):
            scenes.append((event, count, Path(folder, f"{number}.mp4")))
            by_file[source.scanned[event["uri"], event["find"]]].append(scenes[-1])
        how = (width, height), source.period.tz, target.settings.s3
        jobs = [_Job(file, own, *how) for file, own in by_file.items()]
        for job, made in zip(jobs, target.guarded(_write_scenes, jobs), strict=True):
            for event, *_ in job.events if isinstance(made, Failure) else ():
                event["missing"] = made.reason  # type: ignore[union-attr]
        problems = tallied([f"left out: {e['missing']}" for e in events if "missing" in e], "event")
        if not (scenes := [scene for scene in scenes if "missing" not in scene[0]]):
            raise DpaError(problems[0])
        with target.drafting(_VIDEO) as path:
            length_s = _join(scenes, path)
    target.write(_CHAPTERS, json.dumps(events, indent=1).encode())
    contents = f"{counted(len(scenes), 'event')} in {duration(length_s)}"
    return Written(f"Wrote {target.uri}/{_VIDEO}: {contents}", problems)


def frame_counts(lengths_s: np.ndarray) -> list[int]:
    """Short events play at their own speed, and the others are hurried to one length that fits."""
    ordered = np.sort(lengths_s.clip(_BRIEFEST_S))
    shares_s = (_LENGTH_S - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)
    longest_s = next(iter(shares_s[shares_s < ordered]), np.inf)
    return (_RATE * np.minimum(lengths_s, longest_s).clip(_BRIEFEST_S)).astype(int).tolist()


def _write_scenes(job: _Job) -> None:
    """In a guarded worker. Each scene gets the same header, so that they join by copying."""
    (width, height), file = job.size, job.file
    with open_scanned(file, job.s3) as video:
        for event, count, path in job.events:
            frames = _frames(video.index, event["start_s"], event["end_s"], count)
            speed = (event["end_s"] - event["start_s"]) * _RATE / count
            note = f"{event['find']}{f'  ×{speed:.0f}' if speed >= 1.5 else ''}"
            with av.open(str(path), "w") as output:
                encoder, written = Encoder(output, _RATE), 0
                for number, picture in video.pictures(frames, width * height):
                    offset_s = video.index.times_s[number]
                    clock_s = None if file.recorded_s is None else file.recorded_s + offset_s
                    time = moment(clock_s, file.uri, offset_s, job.zone)
                    right = f"{time}  {note}" if picture is not None else f"{time}  damaged"
                    shown = np.vstack([_fitted(picture, job.size), _tag(file.camera, right, width)])
                    for _ in range(frames.count(number)):
                        output.mux(encoder.encode(shown, written / _RATE))
                        written += 1
                output.mux(encoder.finish())


def _frames(index: PacketIndex, start_s: float, end_s: float, count: int) -> list[int]:
    """Evenly spread. When they are far apart keyframes stand in, as only those need be fetched."""
    step_s = (end_s - start_s) / count
    times_s = start_s + step_s * (np.arange(count) + 0.5)
    keys_s = index.packets["time_s"][index.entries[:-1]]
    nearest_s = keys_s[np.searchsorted((keys_s[1:] + keys_s[:-1]) / 2, times_s)]
    is_near = (np.abs(nearest_s - times_s) <= step_s) & (start_s <= nearest_s) & (nearest_s < end_s)
    return sorted(index.nearest(np.where(is_near & (step_s > 0.5), nearest_s, times_s)).tolist())


def _fitted(picture: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    canvas = np.zeros((*size[::-1], 3), np.uint8)
    if picture is not None:
        scale = min(np.divide(size, picture.shape[1::-1]))
        width, height = (max(round(side * scale), 1) for side in picture.shape[1::-1])
        left, top = (size[0] - width) // 2, (size[1] - height) // 2
        canvas[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
    return canvas


def _tag(camera: str, facts: str, width: int) -> np.ndarray:
    """A strip under the picture, so that it hides nothing. A long name keeps its end."""
    pen = ImageDraw.Draw(strip := Image.new("RGB", (width, _CAPTION), (16, 16, 16)))
    camera, facts, font = printable(camera), printable(facts), _font()
    while len(camera) > 12 and font.getlength(f"{camera}      {facts}") > width:
        camera = f"…{camera[2:]}"
    pen.text((8, _CAPTION / 2), f"{camera}    {facts}", "white", font, anchor="lm")
    return np.asarray(strip)


@cache
def _font() -> ImageFont.FreeTypeFont:
    """OpenCV's own has only ASCII."""
    from matplotlib import get_data_path

    return ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 20)


def _join(scenes: list[tuple[Row, int, Path]], path: Path) -> float:
    """Note where each event begins, and give the length."""
    written, step = 0, round(1 / TICK / _RATE)
    with av.open(str(path), "w", "mp4", options={"movflags": "+faststart"}) as output:
        for event, _, scene in scenes:
            event["summary_offset_s"] = round(written / _RATE, 3)
            with av.open(str(scene)) as source:
                if not written:
                    stream = output.add_stream_from_template(source.streams.video[0])
                for packet in (each for each in source.demux() if each.size):
                    packet.stream, packet.time_base, packet.duration = stream, TICK, step
                    packet.pts = packet.dts = written * step
                    output.mux(packet)
                    written += 1
    return written / _RATE
