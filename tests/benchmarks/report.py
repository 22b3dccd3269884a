"""What a report of 10,000 pictured events costs: `python -m tests.benchmarks.report`."""

import os
import shutil
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.demo_archive import FILE_S, START, make_archive
from tests.review.sources import report_of, rows_for

VIDEOS, EVENTS_EACH = 500, 20


def write_large_report(folder):
    make_archive(folder)
    files, videos = sorted(folder.rglob("*.mp4")), []
    spans = [(start, start + 2) for start in range(0, FILE_S, FILE_S // EVENTS_EACH)]
    for number in range(VIDEOS):
        source = files[number % len(files)]
        (link := folder / f"{number}.mp4").symlink_to(source)
        recorded_at = START + timedelta(seconds=number * FILE_S)
        camera = source.parent.name
        videos.append(rows_for(link, recorded_at, *spans, camera=camera, duration_s=FILE_S))
    before_s = sum(os.times()[:4])
    report = report_of(folder, *videos)
    media_bytes = sum(path.stat().st_size for path in report.page.parent.rglob("*.jpg"))
    print(f"{report.pictures:,} events pictured in {sum(os.times()[:4]) - before_s:.0f} CPU s")
    print(f"page {report.page.stat().st_size / 1e6:.1f} MB, pictures {media_bytes / 1e6:.0f} MB")
    return report.page


def time_in_browser(path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        ).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        steps = {
            "opening": lambda: page.goto(path.as_uri()),
            "filtering": lambda: page.fill("[name=opens]", "10:00"),
        }
        before_s = 0.0
        for name, step in steps.items():
            step()
            page.wait_for_timeout(1000)
            metrics = session.send("Performance.getMetrics")["metrics"]
            spent_s = next(one["value"] for one in metrics if one["name"] == "TaskDuration")
            print(f"{name}: {spent_s - before_s:.2f} CPU s on the page's main thread")
            before_s = spent_s


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        time_in_browser(write_large_report(Path(scratch)))
