"""Driver time and memory for many objects: `python -m tests.benchmarks.discovery [COUNT...]`.

MinIO holds tiny objects named like 100 cameras' files. Each figure is one `dpa scan` process.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from dpa.archive.period import Period
from dpa.engine.local import LocalEngine
from dpa.errors import VideoError
from dpa.run.backlog import Backlog
from dpa.run.scan import Scan
from dpa.settings import Settings
from tests.rig.archive import name_at
from tests.rig.minio import environment, minio_server
from tests.rig.proxy import Proxy

CAMERAS = 100


def fill(minio, count):
    bucket = minio.new_bucket()

    def put(number):
        key = f"videos/{name_at(f'camera-{number % CAMERAS}', 600 * (number // CAMERAS))}"
        minio.client.put_object(Bucket=bucket.removeprefix("s3://"), Key=key, Body=b"x")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(put, range(count)))
    return f"{bucket}/videos", f"{bucket}/out"


def measure(minio, *arguments):
    # A child's peak memory starts from its parent's, so a small process launches the scan.
    launcher = (
        "import resource, subprocess, sys, time; start = time.monotonic(); "
        "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(time.monotonic() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
    )
    scan = [sys.executable, "-m", "dpa", "scan", *arguments]
    with Proxy(minio.endpoint) as proxy:
        variables = os.environ | environment(proxy.endpoint)
        printed = subprocess.check_output([sys.executable, "-c", launcher, *scan], env=variables)
    wall_s, cpu_s, peak_mb = map(float, printed.split())
    return f"{wall_s:.1f} | {cpu_s:.1f} | {peak_mb:.0f} | {len(proxy.requests)}"


def main(counts):
    with tempfile.TemporaryDirectory() as folder, minio_server(Path(folder)) as minio:
        os.environ.update(environment(minio.endpoint))
        print("| Objects | Run | Wall s | CPU s | Peak MB | Requests |\n" + "| --- " * 6 + "|")
        for count in counts:
            source, out = fill(minio, count)
            first = measure(minio, source, "--out", out, "--dry-run")
            print(f"| {count:,} | all new, `--dry-run` | {first} |", flush=True)
            # Each object gets a row, so that a rerun has results to compare with.
            with patch("dpa.ask.anchoring.open_piece", side_effect=VideoError("not a video")):
                backlog = Backlog([source], out, Settings(), Period())
                Scan(backlog).run(lambda _: nullcontext(LocalEngine()))
            print(f"| {count:,} | nothing new | {measure(minio, source, '--out', out)} |")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [10_000, 100_000])
