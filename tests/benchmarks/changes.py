"""Patches pasted into real cameras: the figures of docs/investigating.md. It needs ../shared."""

import argparse
import os
import tempfile
import time
import tomllib
import warnings
from pathlib import Path

import av
import numpy as np

import dpa
from tests.benchmarks.inputs import DATA, archive, made

FILE_S, STAY_S = 240, 300
# When each is pasted; its left, top and side as shares of the picture's width and height; Y, U, V.
PATCHES = {
    ("archive", "park"): (101.3, (0.4, 0.55, 0.12), (70, 110, 160)),
    ("archive", "river"): (163, (0.3, 0.7, 0.12), (70, 110, 160)),
    ("hard", "curtain"): (61, (0.55, 0.3, 0.12), (70, 110, 160)),
    ("hard", "carpark"): (131, (0.2, 0.6, 0.12), (70, 110, 160)),
    ("archive-1", "park"): (219, (0.6, 0.75, 0.08), (40, 128, 128)),
    ("archive-1", "river"): (95, (0.55, 0.6, 0.1), (200, 128, 128)),
    ("hard-7", "curtain"): (200, (0.3, 0.45, 0.1), (60, 160, 120)),
    ("hard-7", "carpark"): (77, (0.5, 0.15, 0.1), (60, 128, 128)),
}


def paste(source, target, camera, start_s, place, colour):
    (width, height), fps = camera["size"], camera["fps"]
    x, y, side = (np.multiply(place, (width, height, height)) // 2).astype(int)
    target.mkdir(parents=True)
    for number, path in enumerate(sorted(source.iterdir())):
        if number * FILE_S > start_s + STAY_S:
            os.link(path, target / path.name)
            continue
        with av.open(str(path)) as clip, av.open(str(target / path.name), "w") as output:
            stream = output.add_stream(camera["codec"], fps, camera["options"])
            stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = width, height, "yuv420p"
            for count, frame in enumerate(clip.decode(video=0)):
                planes = frame.to_ndarray().copy()
                if 0 <= number * FILE_S + count / fps - start_s < STAY_S:
                    planes[2 * y : 2 * (y + side), 2 * x : 2 * (x + side)] = colour[0]
                    chromas = planes[height:].reshape(2, height // 2, width // 2)
                    chromas[:, y : y + side, x : x + side] = np.reshape(colour[1:], (2, 1, 1))
                frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
                frame.pts = count
                output.mux(stream.encode(frame))
            output.mux(stream.encode())


def measure(name, videos):
    with tempfile.TemporaryDirectory() as out:
        dpa.scan(videos, out)
        start = time.perf_counter()
        read = dpa.scan(videos, out, find="change").totals["bytes_read"]
        seconds = time.perf_counter() - start
        spans = sorted(
            [round(row[end].timestamp() % 28800, 1) for end in ("started_at", "ended_at")]
            for row in dpa.read(out, "events").to_pylist()
            if row["find"] == "change"
        )
    share = read / sum(path.stat().st_size for path in videos.rglob("*.*"))
    print(f"{name}: {spans}, {share:.1%} of the bytes read, {seconds:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/cameras"))
    work, hard = parser.parse_args().work, ("--cameras", DATA / "hard-cameras.toml")
    warnings.simplefilter("ignore")
    cameras = tomllib.loads((DATA / "cameras.toml").read_text() + hard[1].read_text())
    options = {"archive": (), "archive-1": ("--seed", "1"), "hard": hard}
    for name, own in (options | {"hard-7": (*hard, "--seed", "7")}).items():
        measure(f"{name}, untouched", archive(work / name, *own) / "videos")
    for (name, camera), patch in PATCHES.items():

        def make(target, source=work / name / f"videos/{camera}0", how=(cameras[camera], *patch)):
            paste(source, target / "pasted", *how)

        videos = made(work / f"{name}-{camera}-pasted", make)
        measure(f"{name}, {camera}, pasted from {patch[0]} to {patch[0] + STAY_S} s", videos)


if __name__ == "__main__":
    main()
