"""A scan's S3 traffic, counted at a proxy: `python -m tests.benchmarks.traffic VIDEOS [OPTION...]`.

The options are those of `dpa scan`.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.rig.minio import environment, minio_server
from tests.rig.proxy import Proxy


def main(videos, options):
    size = sum(path.stat().st_size for path in videos.rglob("*") if path.is_file())
    with tempfile.TemporaryDirectory() as folder, minio_server(Path(folder)) as minio:
        bucket = minio.new_bucket()
        minio.upload(videos, f"{bucket}/videos")
        with Proxy(minio.endpoint) as proxy:
            scan = ["scan", f"{bucket}/videos", "--out", f"{bucket}/out", *options]
            variables = os.environ | environment(proxy.endpoint)
            subprocess.run([sys.executable, "-m", "dpa", *scan], env=variables, check=True)
    source = bucket.removeprefix("s3:/") + "/videos/"
    requests, moved, phase = Counter(), Counter(), "survey"
    for request in proxy.requests:
        if request.method == "GET" and "/_index/" in request.path:
            phase = "later fetches"  # no stage reads an index until every survey is over
        kind = phase if request.path.startswith(source) else "listings, indexes and results"
        requests[kind] += 1
        moved[kind] += sum(request.sent) + int(request.headers.get("content-length", 0))
    print(f"| Traffic | Requests | MB | Share of {size / 1e6:.0f} MB |\n" + "| --- " * 4 + "|")
    for kind, count in requests.items():
        print(f"| {kind} | {count} | {moved[kind] / 1e6:.1f} | {moved[kind] / size:.1%} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
