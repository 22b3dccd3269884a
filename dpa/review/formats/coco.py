"""COCO's detection format, with the frames that it is about, which FiftyOne and CVAT read."""

import json
from collections import Counter
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

import dpa
from dpa.errors import Failure
from dpa.results.text import counted
from dpa.review.formats.source import Source, Target, Written
from dpa.review.pictures import encoded
from dpa.review.scanned import Scanned, open_scanned
from dpa.video.limits import MAX_PIXELS

_FILE, _PICTURES = "labels.json", "data"

Size = tuple[int, int]


class _Job(NamedTuple):
    video: Scanned
    files: dict[float, str]  # by the frame's time
    target: Target


def write(source: Source, target: Target) -> Written:
    categories = {name: number for number, name in enumerate(source.classes, 1)}
    seen = [(video, boxes) for video, boxes in source.boxes() if boxes]
    jobs = [
        _Job(
            source.scanned[video.uri, boxes[0].find],
            {box.time_s: f"{source.names[video.uri]}-{box.frame:06}.jpg" for box in boxes},
            target,
        )
        for video, boxes in seen
    ]
    sizes = target.guarded(_write_frames, jobs)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    tracks, problems = dict[str, int](), Counter[str]()
    for number, (video, boxes) in enumerate(seen):
        if isinstance(size := sizes[number], Failure):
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
    with open_scanned(job.video, job.target.settings.s3) as video:
        numbers = video.index.nearest(np.array(list(job.files))).tolist()
        files = dict(zip(numbers, job.files.values(), strict=True))
        for number, picture in video.pictures(files, MAX_PIXELS):
            if picture is not None:
                job.target.write(f"{_PICTURES}/{files[number]}", encoded(picture))
        return video.index.header.display.upright
