"""Whole commands, timed, with their events scored against the truth."""

import csv
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.inputs import SHARED

CORES = 2
ROOT = Path(__file__).resolve().parents[2]
DPA = Path(sys.executable).with_name("dpa")
TUNED = ["-fs", "4", "-df", "4", "-tb", "0", "-tp", "1s", "-t", "0.75", "-l", "0.5s"]


class Timing(NamedTuple):
    seconds: float
    quality: dict | None = None
    scan: dict | None = None  # the row of the scans view
    worker_mb: float = 0.0

    def __str__(self):
        text = f"{self.seconds:7.2f} s"
        if self.quality:
            text += "  recall {recall}  precision {precision}  time IoU {time_iou}"
            text = text.format(**self.quality)
        if self.scan:
            calls, decoded = self.scan["detector_calls"], self.scan["frames_decoded"]
            text += f"  calls {calls / self.scan['samples']:.1%}"
            text += f"  decoded {decoded / self.scan['frames_total']:.1%}"
        return text + (f"  worker {self.worker_mb:.0f} MB" if self.worker_mb else "")


def show(name, timing):
    print(f"  {name:34}{timing}", flush=True)
    return timing


def ratio(name, value, unit="×"):
    print(f"  => {name}: {value:.2f}{unit}", flush=True)


def run(*command, **options):
    return subprocess.run(
        [*map(str, command)], check=True, capture_output=True, text=True, cwd=ROOT, **options
    ).stdout


def timed(*command, repeats=1, **options):
    """The median wall time."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        run(*command, **options)
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[repeats // 2]


def score(truth, found_csv):
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as found:
        print(found_csv, file=found, flush=True)
        return json.loads(run(sys.executable, SHARED / "tools/score_events.py", truth, found.name))


def largest_worker_mb():
    """The peak resident size of the running dpa workers, from Linux's own record."""
    peaks = [0.0]
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if b"dpa.engine.guard" in (process / "cmdline").read_bytes():
                peaks.append(int((process / "status").read_text().split("VmHWM:")[1].split()[0]))
    return max(peaks) / 1024


def scan(source, truth, *arguments, out=None, dpa=(DPA,), env=None):
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
        out, worker_mb = out or folder, 0.0
        command = *dpa, "scan", source, "--out", out, "--workers", CORES, *arguments
        running = pool.submit(timed, *command, env=env)
        while True:
            with suppress(TimeoutError):
                seconds = running.result(timeout=1)
                break
            worker_mb = max(worker_mb, largest_worker_mb())
        [row] = json.loads(run(DPA, "query", out, "FROM scans", "--format", "json", env=env))
        events = run(DPA, "events", out, "--format", "csv", env=env)
        return Timing(seconds, score(truth, events), row, worker_mb)


def plain_decode(videos):
    return Timing(timed(sys.executable, Path(__file__).with_name("plain_decode.py"), videos, CORES))


def dense_job(videos, truth):
    with tempfile.NamedTemporaryFile("r", suffix=".csv") as found:
        seconds = timed(sys.executable, "-m", "tests.benchmarks.dense_job", videos, found.name)
        return Timing(seconds, score(truth, found.read()))


def dvr_scan(program, paths, truth, *arguments):
    """Two files at a time."""

    def events(path):
        stamps = run(program, "-i", path, "-so", "-q", *arguments).strip().split(",")
        seconds = [
            sum(float(field) * 60**power for power, field in enumerate(stamp.split(":")[::-1]))
            for stamp in stamps
            if stamp
        ]
        return [(path, *span) for span in zip(seconds[::2], seconds[1::2], strict=True)]

    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        rows = [row for found in pool.map(events, paths) for row in found]
    seconds = time.perf_counter() - start
    with tempfile.TemporaryFile("w+") as table:
        csv.writer(table).writerows([("uri", "start_s", "end_s"), *rows])
        table.seek(0)
        return Timing(seconds, score(truth, table.read()))
