"""What a second question costs. Bytes are counted at a proxy, and frames by the detector."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from tests.benchmarks.inputs import DATA
from tests.benchmarks.runners import DPA, run, score, timed
from tests.rig import minio
from tests.rig.proxy import Proxy

YOLOX = "--detector", "tests.benchmarks.yolox:Yolox"
CLOCKS = {
    "clock offset": "clock_offset_s = -40000",
    "time zone": "timezone = 'Asia/Tokyo'\npath_pattern = '(?P<year>\\d{4})(?P<month>\\d\\d)"
    "(?P<day>\\d\\d)T(?P<hour>\\d\\d)(?P<minute>\\d\\d)'",
    "merge gap": "merge_gap_s = 20",
}
# Each applies to every camera, and the region moves an edge of nearly every event.
LIMITS = {
    "region": "include = [[[0, 0], [0.55, 0], [0.45, 1], [0, 1]]]",
    "size limit": "min_size = 0.02",
    "threshold": "threshold = 0.99",
}


def scan(source, out, config, *options, **how):
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        print(config, file=file, flush=True)
        return timed(DPA, "scan", source, "--out", out, "--config", file.name, *options, **how)


def costs(videos, work):
    """Each follow-up comes after a default scan, and is compared with a fresh scan."""
    size = sum(path.stat().st_size for path in videos.rglob("*.*"))
    with (
        tempfile.TemporaryDirectory(dir=work) as name,
        minio.minio_server(Path(name)) as server,
        Proxy(server.endpoint) as proxy,
    ):
        folder, bucket = Path(name), server.new_bucket()
        for prefix in ("videos", "moved"):
            server.upload(videos, f"{bucket}/{prefix}")
        log = folder / "frames.log"
        own = {"FRAME_LOG": str(log), "YOLOX": str(DATA / "models/yolox_nano.onnx")}
        variables = os.environ | minio.environment(proxy.endpoint) | own

        def follow_up(title, before, config="", *options, source="videos"):
            out, fresh = folder / title, folder / f"{title}, fresh"
            shutil.copytree(folder / before, out)
            earlier = folder / f"{before}.log"
            log.write_text(earlier.read_text() if earlier.exists() else "")
            proxy.requests.clear()
            scan(f"{bucket}/{source}", out, config, *options, env=variables)
            share, frames = proxy.bytes_read() / size, log.read_text().splitlines()
            log.rename(folder / f"{title}.log")
            scan(f"{bucket}/{source}", fresh, config, *options, env=variables)
            find = options[options.index("--find") + 1] if options else "motion"
            events = [
                run(DPA, "events", o, "--find", find, "--format", "csv") for o in (fresh, out)
            ]
            (folder / "fresh.csv").write_text(events[0])
            agreement = score(folder / "fresh.csv", events[1])
            sql = "SELECT detector_calls FROM scans ORDER BY started_at DESC LIMIT 1"
            calls = [
                json.loads(run(DPA, "query", o, sql, "--format", "json")) for o in (out, fresh)
            ]
            stored = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
            print(
                f"  {title:26} bytes {share:6.2%}  calls {calls[0][0]['detector_calls']:4}"
                f" (fresh {calls[1][0]['detector_calls']:4})  shown twice"
                f" {len(frames) - len(set(frames))}  time IoU with fresh {agreement['time_iou']}"
                f" ({agreement['true_events']} events)  OUT {stored / size:.2%}",
                flush=True,
            )

        scan(f"{bucket}/videos", folder / "first", "", env=variables)
        for title, config in (CLOCKS | LIMITS).items():
            follow_up(title, "first", config)
        follow_up("folder moved", "first", source="moved")
        follow_up("new detector", "first", "", "--find", "person", *YOLOX)
        follow_up("another class", "new detector", "", "--find", "boat", *YOLOX)
        for title, config in (LIMITS | {"threshold": "threshold = 0.8"}).items():
            follow_up(f"{title}, person", "new detector", config, "--find", "person", *YOLOX)


def times(videos, work, *options):
    with tempfile.TemporaryDirectory(dir=work) as name:
        folder = Path(name)
        first_s = scan(videos, folder / "first", "", *options)
        print(f"  {'first scan':26}{first_s:7.2f} s", flush=True)
        for title, config in (CLOCKS | LIMITS).items():
            shutil.copytree(folder / "first", folder / title)
            seconds = scan(videos, folder / title, config, *options)
            print(f"  {title:26}{seconds:7.2f} s  {first_s / seconds:.1f}× faster", flush=True)
