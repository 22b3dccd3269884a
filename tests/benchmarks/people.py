"""Finding people with each model, and following and counting them."""

import csv
import io
import json
import sys
import tempfile
import time
from pathlib import Path

import dpa
from tests.benchmarks import inputs
from tests.benchmarks.inputs import DATA, SHARED
from tests.benchmarks.runners import DPA, Timing, plain_decode, ratio, run, scan, show, timed

YOLOX = "--find", "person", "--model", DATA / "models/yolox_nano.onnx"
_CAMPUS, _CAMPUS_S, _CAMPUS_WIDTH = DATA / "clips/campus.avi", 79.5, 768
_LINES = {"a": 256, "b": 384, "c": 512}


def _archive(work, copies):
    """Without the river, whose canoe has paddlers. Its truth has the cars too."""
    cameras = "--only", "room", "park", "office", "road", "--copies", str(copies)
    folder = inputs.archive(work / f"people-{copies}", *cameras)
    rows = (folder / "truth.csv").read_text().splitlines(keepends=True)
    (folder / "people.csv").write_text("".join(r for r in rows if not r.endswith(",car\n")))
    return folder / "videos", folder / "people.csv"


def find(work, objects_python):
    def scanned(name, *arguments, **how):
        timing = show(name, scan(*arguments, **how))
        hours = timing.scan["duration_s"] / 3600
        ratio("calls an hour", timing.scan["detector_calls"] / hours, "")
        return timing.seconds

    scanned("DETR, one copy", *_archive(work, 1), *YOLOX[:2], dpa=(objects_python, "-m", "dpa"))
    videos, truth = _archive(work, 10)
    seconds = {"spark": scanned("YOLOX on Spark", videos, truth, *YOLOX, "--engine", "spark")}
    decoding_s = show("PyAV decoding", plain_decode(videos)).seconds
    seconds["local"] = scanned("YOLOX, local", videos, truth, *YOLOX, "--engine", "local")
    for engine, own_s in seconds.items():
        ratio(f"{engine} against decoding", decoding_s / own_s)


def follow(work):
    with tempfile.TemporaryDirectory() as name:
        folder, config = Path(name), Path(name, "lines.toml")

        def draw(shift=0):
            ends = {n: (x + shift) / _CAMPUS_WIDTH for n, x in _LINES.items()}
            config.write_text(
                "".join(f"lines.{n} = [[{x}, 0], [{x}, 1]]\n" for n, x in ends.items())
            )

        for title, source in (("campus", _CAMPUS), ("48 minutes", _archive(work, 1)[0])):
            out = folder / title
            command = "scan", source, "--out", out, *YOLOX, "--tracks", "--config", config
            print(f" {title}")
            show("PyAV decoding", plain_decode(source))
            draw(shift=20)
            show("dpa scan --tracks", Timing(timed(DPA, *command)))
            draw()
            show("moving the lines", Timing(timed(DPA, *command)))
            show("dpa counts", Timing(timed(DPA, "counts", out, repeats=3)))
            for kind in ("mot", "coco", "megadetector"):
                seconds = timed(DPA, "export", out, "--as", kind, "--to", folder / kind)
                show(f"dpa export --as {kind}", Timing(seconds))
            start, settings = time.perf_counter(), {"model": YOLOX[-1], "tracks": True}
            dpa.scan(source, folder / f"{title}, again", find="person", **settings)
            show("dpa.scan(tracks=True)", Timing(time.perf_counter() - start))
        _score_campus(folder / "campus", folder / "mot/clips/campus.txt")


def _score_campus(out, tracks):
    scorer = SHARED / "tools/score_tracks.py", DATA / "tracks/campus.txt"
    score = json.loads(run(sys.executable, *scorer, tracks, *_LINES.values()))
    rows = csv.DictReader(io.StringIO(run(DPA, "counts", out, "--format", "csv")))
    counts = [int(row["count"]) for row in rows if row["measure"] == "crossings"]
    true = [count for pair in score["crossings"].values() for count in pair]
    off = sum(abs(a - b) for a, b in zip(counts, true, strict=True))
    calls = sum(dpa.read(out, "scans")["detector_calls"].to_pylist()) / _CAMPUS_S
    print(f"  campus: IDF1 {score['idf1']}, {calls:.2f} calls a second, {off} off of {sum(true)}")
