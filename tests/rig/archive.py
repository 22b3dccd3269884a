"""A tiny archive that scans in a moment, and the rows that its scans leave."""

import csv
from datetime import datetime, timedelta
from pathlib import Path

import av
import numpy as np

from dpa.results.query import connect

FPS, FILE_S = 5, 30
START = datetime(2026, 12, 1, 8)
# In the order of a scan. Each video has one event, or none.
EVENTS = {
    "gate/20261201T080000.mp4": (6, 12),
    "gate/20261201T080030.mp4": None,
    "gate/20261201T080100.mp4": (15, 22),
    "yard/20261201T080000.mp4": (20, 25),
    "yard/20261201T080030.mp4": (3, 8),
    "yard/20261201T080100.mp4": (11, 19),
}
_VIEWS = {
    "videos": "SELECT * EXCLUDE (scan_id, scanned_at) FROM videos",
    **{view: f"FROM {view}" for view in ("events", "incidents", "detections", "timeline")},
    **{view: f"FROM {view}" for view in ("tracks", "crossings", "visits")},
}


def name_at(camera, seconds):
    return f"{camera}/{START + timedelta(seconds=seconds):%Y%m%dT%H%M%S}.mp4"


def write_video(path, event=None, seconds=FILE_S):
    """A still scene, which a white block crosses between the event's start and end."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scene = np.random.default_rng(0).integers(60, 120, (12, 16, 3), np.uint8)
    scene = scene.repeat(10, 0).repeat(10, 1)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, width=160, height=120, thread_count=1)
        stream.cctx.options = {"preset": "ultrafast", "g": str(2 * FPS)}
        for number in range(seconds * FPS):
            image = scene.copy()
            if event and event[0] <= number / FPS < event[1]:
                left = round(130 * (number / FPS - event[0]) / (event[1] - event[0]))
                image[40:85, left : left + 30] = 240
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode(None))


def write_archive(folder):
    """Write the videos of EVENTS into `videos`, with `truth.csv` beside it."""
    for name, event in EVENTS.items():
        write_video(folder / "videos" / name, event)
    with (folder / "truth.csv").open("w", newline="") as file:
        rows = [(f"videos/{name}", *event, "person") for name, event in EVENTS.items() if event]
        csv.writer(file).writerows([("uri", "start_s", "end_s", "label"), *rows])


def select(out, sql, s3=None):
    with connect(out, s3) as connection:
        return connection.sql(sql).to_arrow_table().to_pylist()


def results(out, s3=None):
    """Every row of every view but `scans`, less the columns that name a run."""
    with connect(out, s3) as connection:
        return {
            view: connection.sql(f"{sql} ORDER BY ALL").to_arrow_table().to_pylist()
            for view, sql in _VIEWS.items()
        }


def assert_true_events(rows, truth=EVENTS):
    """Rows that are equal prove little unless they are right too."""
    found = [("/".join(row["uri"].split("/")[-2:]), row) for row in rows["events"]]
    assert [name for name, _ in found] == sorted(name for name in truth if truth[name])
    for name, row in found:
        assert np.allclose((row["start_s"], row["end_s"]), truth[name], atol=1), row
