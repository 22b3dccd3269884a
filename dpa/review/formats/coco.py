"""COCO's detection format, with the frames that it is about, which FiftyOne and CVAT read."""

import json
from collections import Counter
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

import dpa
from dpa.engine.guard import Guard
from dpa.engine.workers import Workers, available_cores
from dpa.errors import Blame, Failure, MachineError, StorageError
from dpa.results.text import counted
from dpa.review.formats.source import Source, Target, Video, Written
from dpa.review.media import scanned_video
from dpa.review.pictures import encoded
from dpa.video.limits import MAX_PIXELS

_FILE, _PICTURES = "labels.json", "data"

Size = tuple[int, int]


class _Job(NamedTuple):
    video: Video
    files: dict[float, str]  # by the frame's time
    target: Target


def write(source: Source, target: Target) -> Written:
    categories = {name: number for number, name in enumerate(source.classes, 1)}
    seen = [(video, boxes) for video, boxes in source.boxes() if boxes]
    jobs = [
        _Job(
            video, {b.time_s: f"{source.names[video.uri]}-{b.frame:06}.jpg" for b in boxes}, target
        )
        for video, boxes in seen
    ]
    guards = [Guard() for _ in range(target.settings.workers or available_cores())]
    with Workers(guards, target.settings.stall_timeout_s) as workers:
        sizes = dict(workers.side_by_side(partial(workers.call, _write_frames), jobs))
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    tracks, problems = dict[str, int](), Counter[str]()
    for number, (video, boxes) in enumerate(seen):
        if isinstance(size := sizes[number], Failure):
            if size.blame == Blame.MACHINE:
                raise size.error()
            problems[size.reason] += 1
            if not (video.width and video.height):
                continue
            size = video.width, video.height
        for time_s, own in groupby(boxes, lambda box: box.time_s):
            image = {"file_name": jobs[number].files[time_s], "width": size[0], "height": size[1]}
            images.append({"id": len(images) + 1, **image, "video": video.uri, "time_s": time_s})
            for box in own:
                x, y, w, h = np.multiply(box.area, size * 2).round(2).tolist()
                track = box.track_id and tracks.setdefault(box.track_id, len(tracks) + 1)
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": len(images),
                        "category_id": categories[box.find],
                        "bbox": [x, y, w, h],
                        "area": round(w * h, 2),
                        "segmentation": [],
                        "iscrowd": 0,
                        "score": round(box.score, 4),
                        **({"attributes": {"track_id": track}} if track else {}),
                    }
                )
    document = {
        "info": {"description": "Detections", "version": f"dpa {dpa.__version__}"},
        "licenses": [],
        "categories": [
            {"id": n, "name": name, "supercategory": ""} for name, n in categories.items()
        ],
        "images": images,
        "annotations": annotations,
    }
    target.write(_FILE, json.dumps(document).encode())
    return Written(
        f"Wrote {target.uri}/{_FILE}: {counted(len(images), 'frame')}, "
        f"{counted(len(annotations), 'detection')}",
        [f"no frames from {counted(count, 'video')}: {why}" for why, count in problems.items()],
    )


def _write_frames(job: _Job) -> Size:
    """In a guarded worker. It gives the video's width and height."""
    with scanned_video(job.video.uri, job.video.content_version, job.target.settings.s3) as video:
        numbers = video.index.nearest(np.array(list(job.files))).tolist()
        files = dict(zip(numbers, job.files.values(), strict=True))
        for number, picture in video.pictures(files, MAX_PIXELS):
            try:
                if picture is not None:
                    job.target.write(f"{_PICTURES}/{files[number]}", encoded(picture))
            except StorageError as error:
                raise MachineError(str(error)) from None
        return video.index.header.display.upright
