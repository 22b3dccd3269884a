"""MegaDetector's results format, version 1.4, which Timelapse reads."""

import json
import posixpath
from datetime import UTC, datetime

import dpa
from dpa.results.text import counted
from dpa.review.formats.source import Source, Target, Written

_FILE = "megadetector.json"
_USUAL = ("animal", "person", "vehicle")  # which readers expect as 1, 2 and 3


def write(source: Source, target: Target) -> Written:
    names = dict.fromkeys([*_USUAL, *source.classes])
    numbers, root = {name: str(n) for n, name in enumerate(names, 1)}, _root(source)
    images = []
    for video, boxes in source.boxes():
        detections = [
            {
                "category": numbers[box.find],
                "conf": round(box.score, 3),
                "bbox": [round(edge, 4) for edge in box.area],
                "frame_number": box.frame,
            }
            for box in boxes
            if not box.is_parked
        ]
        image = {"file": video.uri.removeprefix(root), "frame_rate": round(video.frame_rate, 3)}
        # An empty list would say that nothing was there.
        failure = {"failure": video.doubt, "detections": None} if video.doubt else {}
        images.append(image | {"detections": detections} | ({} if detections else failure))
    document = {
        "info": {
            "format_version": "1.4",
            "detector": f"dpa {dpa.__version__}",
            "detection_completion_time": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}",
        },
        "detection_categories": {number: name for name, number in numbers.items()},
        "images": images,
    }
    target.write(_FILE, json.dumps(document, indent=1).encode())
    videos = counted(len(images), "video")
    return Written(f"Wrote {target.uri}/{_FILE}: {videos}, with paths from {root}", [])


def _root(source: Source) -> str:
    """The folder that was scanned, if one holds all the videos, or else their common folder."""
    common = posixpath.commonprefix([video.uri for video in source.videos]).rpartition("/")[0] + "/"
    scanned = source.column("SELECT sources FROM scans WHERE sources IS NOT NULL")
    folders = (uri.rstrip("/") + "/" for text in scanned for uri in json.loads(text))
    return min((each for each in folders if common.startswith(each)), key=len, default=common)
