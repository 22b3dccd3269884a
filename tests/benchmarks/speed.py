"""Each speed comparison, side by side in one run: make bench ARGS="archive s3"."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import dpa
from tests.benchmarks import follow_ups, history, inputs, people, runners
from tests.benchmarks.inputs import DATA
from tests.benchmarks.runners import DPA, ROOT, Timing, plain_decode, ratio, run, scan, show, timed
from tests.rig import minio
from tests.rig.proxy import Proxy

SPARK, LOCAL = ("--engine", "spark"), ("--engine", "local")


def ten_hours(options):
    folder = inputs.archive(options.work / "archive-10", "--copies", "10")
    return folder / "videos", folder / "truth.csv"


def one_hour(options):
    folder = inputs.archive(options.work / "archive-1", "--seed", "1")
    return folder / "videos", folder / "truth.csv"


def archive(options):
    """Ten hours: against decoding and DVR-Scan, and Spark against two plain processes."""
    videos, truth = ten_hours(options)
    ours = show("dpa on Spark", scan(videos, truth, *SPARK))
    local = show("dpa on two processes", scan(videos, truth, *LOCAL))
    road = DATA / "clips/road.mp4", DATA / "clips/truth.csv"
    start_s = scan(*road, *SPARK).seconds - scan(*road, *LOCAL).seconds
    ratio(
        f"Spark's overhead, less its {start_s:.1f} s start",
        (ours.seconds - start_s) / local.seconds,
    )
    for part in ("planning", "attention", "detector"):
        ratio(f"{part}'s share of CPU", 100 * ours.scan[f"{part}_cpu_s"] / ours.scan["cpu_s"], "%")
    hour = show("one hour on Spark", scan(*one_hour(options), *SPARK))
    ratio("time for ten times the footage", ours.seconds / hour.seconds)
    ratio("against decoding", show("PyAV decoding", plain_decode(videos)).seconds / ours.seconds)
    peer = runners.dvr_scan(options.dvr_scan, sorted(videos.rglob("*.*")), truth, *runners.TUNED)
    ratio("against DVR-Scan", show("DVR-Scan, tuned", peer).seconds / ours.seconds)


def dense(options):
    """One hour: against a plain dense Spark job."""
    videos, truth = one_hour(options)
    ours = show("dpa on Spark", scan(videos, truth, *SPARK))
    theirs = show("dense Spark job", runners.dense_job(videos, truth))
    ratio("against the dense job", theirs.seconds / ours.seconds)


def s3(options):
    """Ten hours from S3 to S3 with 30 ms added to every request. The servers share the cores."""
    videos, truth = ten_hours(options)
    with (
        tempfile.TemporaryDirectory(dir=options.work) as folder,
        minio.minio_server(Path(folder)) as server,
        Proxy(server.endpoint, latency_s=0.03) as proxy,
    ):
        bucket = server.new_bucket()
        server.upload(videos, f"{bucket}/videos")
        os.sync()
        slow = os.environ | minio.environment(proxy.endpoint)
        remote = scan(f"{bucket}/videos", truth, *SPARK, out=f"{bucket}/out", env=slow)
        show("from S3", remote)
        size = sum(path.stat().st_size for path in videos.rglob("*.*"))
        objects = f"{bucket.removeprefix('s3:/')}/videos/"
        print(f"  {len(proxy.requests)} requests, {len(proxy.reads(objects))} of them for video")
        ratio("bytes read over the archive's size", proxy.bytes_read(objects) / size)
    ratio("against local", remote.seconds / show("from files", scan(videos, truth, *SPARK)).seconds)


def person(options):
    """Four cameras: the calls of DETR, and ten copies with YOLOX against decoding."""
    people.find(options.work, options.objects_python)


def tracks(options):
    """Tracks, counts and exports, on a crowded clip and on the four cameras."""
    people.follow(options.work)


def small(options):
    """One 30-second clip, and the commands that should answer at once."""
    with tempfile.TemporaryDirectory() as folder:
        road, truth = DATA / "clips/road.mp4", Path(folder, "truth.csv")
        rows = (DATA / "clips/truth.csv").read_text().splitlines()
        truth.write_text("\n".join([rows[0], *(row for row in rows if "road" in row), ""]))
        ours = sorted((scan(road, truth) for _ in range(5)), key=lambda t: t.seconds)[2]
        theirs = [runners.dvr_scan(options.dvr_scan, [road], truth) for _ in range(5)]
        theirs = show("DVR-Scan, defaults", sorted(theirs, key=lambda t: t.seconds)[2])
        ratio("against DVR-Scan", theirs.seconds / show("dpa scan", ours).seconds)
        for name in ("scan_video, first call", "scan_video, again"):
            start = time.perf_counter()
            dpa.scan_video(road)
            show(name, Timing(time.perf_counter() - start))
        out = Path(folder, "out")
        run(DPA, "scan", road, "--out", out)
        for command in (
            ["--help"],
            ["scan", road, "--out", out],
            ["events", out],
            ["query", out, "FROM videos"],
            ["report", out, "--to", Path(folder, "report"), "--clips"],
            ["regions", road, "--out", Path(folder, "regions.png")],
            ["attend", road, "--out", Path(folder, "attend")],
            ["fit", road, "--labels", truth, "--out", Path(folder, "model.json")],
            ["evaluate", road, "--labels", truth, "--out", Path(folder, "evaluation")],
            ["compact", out],
            ["forget", out, "--before", "2000-01-01"],
        ):
            name = "scan, nothing new" if command[0] == "scan" else command[0]
            show(f"dpa {name}", Timing(timed(DPA, *command, repeats=3)))


def shapes(options):
    """Footage that suits the method less, with the default engine, against decoding."""
    for make in (
        inputs.busy,
        inputs.full_hd,
        inputs.long_gop,
        inputs.short_files,
        inputs.long_file,
    ):
        folder = make(options.work)
        ours = show(make.__name__, scan(folder / "videos", folder / "truth.csv"))
        decoding = show("PyAV decoding", plain_decode(folder / "videos"))
        ratio("time over decoding's", ours.seconds / decoding.seconds)


def stored(options):
    """A million stored events."""
    with tempfile.TemporaryDirectory() as folder:
        out = shutil.copytree(inputs.stored_events(options.work), Path(folder, "out"))
        for name, *arguments in (
            ("events", "--format", "csv"),
            ("events", "--camera", "camera7", "--since", "2026-12-10", "--hours", "22:00-06:00"),
            ("query", "SELECT camera, count(*) FROM incidents GROUP BY 1"),
            ("compact",),
            ("forget", "--before", "2026-12-05"),
        ):
            title = " ".join(["dpa", name, *arguments])[:33]
            show(title, Timing(timed(DPA, name, out, *arguments)))


def again(options):
    """Follow-ups: their costs on one hour, and their times on ten."""
    follow_ups.costs(one_hour(options)[0], options.work)
    follow_ups.times(ten_hours(options)[0], options.work)


def years(options):
    """2,880 stored videos against a million."""
    history.compare(options.work)


COMPARISONS = {
    each.__name__: each
    for each in (small, archive, again, years, dense, s3, shapes, stored, person, tracks)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(COMPARISONS)} (default all)")
    parser.add_argument("--work", type=Path, default=ROOT / "build/bench", help="for the footage")
    parser.add_argument("--dvr-scan", default=ROOT / ".venv-peers/bin/dvr-scan")
    parser.add_argument("--objects-python", default=sys.executable, help="has the objects extra")
    options = parser.parse_args()
    if not DATA.is_dir() or not shutil.which(options.dvr_scan):
        sys.exit(f"the benchmarks need the footage in {DATA} and DVR-Scan at {options.dvr_scan}")
    options.work = options.work.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    for name in ("road", "river"):  # compile the kernels
        scan(DATA / f"clips/{name}.mp4", DATA / "clips/truth.csv", *LOCAL)
    for name in options.names or COMPARISONS:
        print(f"{name}: {COMPARISONS[name].__doc__}", flush=True)
        COMPARISONS[name](options)


if __name__ == "__main__":
    main()
