"""Naming a million listed paths: `python -m tests.benchmarks.naming`."""

import time
from datetime import datetime, timedelta
from unittest.mock import patch

from dpa.archive.discover import discover
from dpa.archive.period import Period
from dpa.settings import Settings
from dpa.storage.store import Entry

PATHS, CAMERAS = 1_000_000, 50
LAYOUTS = {
    "a folder for each camera": "camera-{c}/{t:%Y%m%dT%H%M%S}Z.mp4",
    "date folders, local time": "camera-{c}/{t:%Y/%m/%d/%H%M%S}.mp4",
    "the camera after the time": "clips/{t:%Y-%m-%d_%H-%M-%S}-door{c}_{n:03}.mp4",
    "a counter before the time": "camera-{c}/Gate_{n}_{t:%Y%m%d%H%M%S}.mkv",
    "the day first": "camera-{c}/{t:%d-%m-%Y %H.%M.%S}.mp4",
    "ids and small copies": "camera-{h}/Rec{s}02_{t:%Y%m%d_%H%M%S}_6D28808_{x:X}.mp4",
    "event folders, no time": "events/{c}/{t:%Y-%m-%d}/{x}/{x}-video.mp4",
}


def entries(layout):
    for number in range(PATHS):
        n, c = divmod(number, CAMERAS)
        moment = datetime(2026, 11, 1) + timedelta(minutes=5 * n)
        path = layout.format(c=c, n=n, t=moment, x=100_000 + number, h=c // 2, s="MS"[c % 2])
        yield Entry(f"s3://videos/{path}", 10**6, "version", 0.0)


if __name__ == "__main__":
    for name, layout in LAYOUTS.items():
        listed = list(entries(layout))
        with patch("dpa.archive.listing.store_for") as store_for:
            store_for().stat.return_value, store_for().list.return_value = None, listed
            start = time.perf_counter()
            found = discover(["s3://videos"], None, Settings(timezone="Europe/Paris"), Period())
        print(
            f"{name}: {time.perf_counter() - start:.1f} s, {len(found.newest)} cameras", flush=True
        )
        del found
