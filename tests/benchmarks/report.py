"""What large reports cost: `python -m tests.benchmarks.report`."""

import os
import shutil
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.demo_archive import FILE_S, START, make_archive
from tests.results import sample
from tests.review.sources import report_of, rows_for


def pictured(folder):
    """2,000 events in 100 videos, each with its pictures."""
    make_archive(folder)
    files, videos = sorted(folder.rglob("*.mp4")), []
    spans = [(start, start + 2) for start in range(0, FILE_S, FILE_S // 20)]
    for number in range(100):
        source = files[number % len(files)]
        (link := folder / f"{number}.mp4").symlink_to(source)
        recorded_at = START + timedelta(seconds=number * FILE_S)
        camera = source.parent.name
        videos.append(rows_for(link, recorded_at, *spans, camera=camera, duration_s=FILE_S))
    return videos


def large_site(folder):
    """A day of 140 cameras in four-minute files, with 100,800 events. The videos are not there."""
    starts = [START + timedelta(minutes=4 * number) for number in range(360)]
    return [
        sample.video(
            f"camera-{camera}/{start:%Y%m%dT%H%M%S}Z",
            start,
            *((at_s + (camera * number) % 7919 / 100, at_s + 90) for at_s in (10, 130)),
            duration_s=240,
            covered_s=240,
        )
        for camera in range(140)
        for number, start in enumerate(starts)
    ]


def time_in_browser(path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        ).new_page()
        steps = {
            "opening": lambda: page.goto(path.as_uri()),
            "filtering": lambda: page.fill("[name=opens]", "08:30"),
        }
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            print(f"  {name}, until drawn: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    for make in (pictured, large_site):
        with TemporaryDirectory() as scratch:
            videos, before_s = make(Path(scratch)), sum(os.times()[:4])
            report = report_of(Path(scratch), *videos)
            media_mb = sum(path.stat().st_size for path in report.page.parent.rglob("*.jpg")) / 1e6
            spent_s = sum(os.times()[:4]) - before_s
            print(f"{report.events:,} events stored and written in {spent_s:.0f} CPU s")
            print(f"  page {report.page.stat().st_size / 1e6:.1f} MB, pictures {media_mb:.0f} MB")
            time_in_browser(report.page)
