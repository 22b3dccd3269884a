"""Motion on footage of many kinds: the figures of docs/motion.md. It needs ../shared."""

import argparse
import csv
import shutil
import subprocess
import sys
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

import dpa

SHARED = Path(__file__).resolve().parents[3] / "shared"
sys.path.insert(0, str(SHARED / "tools"))
from score_events import read, score, without  # noqa: E402

DATA = SHARED / "data"
HELD_OUT = [
    "hall",
    "ir-deer",
    "london-junction",
    "mall-corridor",
    "thermal-runner",
    "train-night",
    "trap-cat",
]
FEWEST_INVENTED = 30


def archive(folder, *options):
    if not folder.exists():
        subprocess.run(
            [sys.executable, SHARED / "tools/make_archive.py", folder, *options], check=True
        )
    return folder / "videos", read(folder / "truth.csv"), {}


def events_of(videos, out, **settings):
    """By video, each event's start, end and confidence."""
    dpa.scan(videos, out, **settings)
    found = defaultdict(list)
    for row in dpa.read(out, "events").to_pylist():
        found["/".join(row["uri"].split("/")[-2:])].append(
            (row["start_s"], row["end_s"], row["confidence"])
        )
    return found


def spans(found):
    return {video: [event[:2] for event in own] for video, own in found.items()}


def show(table, name, figures):
    table.writerow([name, *figures.values()])


def ranked(found, truth, unsure):
    """The confidence of each event, and whether it touches a true one."""
    for video, own in found.items():
        for start_s, end_s, confidence in own:
            if kept := without([(start_s, end_s)], unsure.get(video, [])):
                pairs = product(kept, truth.get(video, []))
                yield confidence, any(a < d and c < b for (a, b), (c, d) in pairs)


def night_by_night(videos, work):
    """Each camera's files arrive one at a time."""
    files = sorted(videos.glob("*/*"), key=lambda path: path.name)
    for name in dict.fromkeys(path.name for path in files):
        found = events_of([path for path in files if path.name == name], work)
    return spans(found)


def in_clips(videos, folder, seconds):
    """The same footage, as a recorder of short files would have written it."""
    for path in [] if folder.exists() else sorted(videos.glob("*/*T080000Z.*")):
        (folder / path.parent.name).mkdir(parents=True)
        for start in range(0, 240, seconds):
            name = f"20261201T08{start // 60:02}{start % 60:02}Z.mkv"
            cut = ["-ss", str(start), "-i", path, "-t", str(seconds), "-c", "copy"]
            subprocess.run(
                ["ffmpeg", "-nostdin", "-v", "error", *cut, folder / path.parent.name / name],
                check=True,
            )
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/cameras"))
    work, hard = parser.parse_args().work, ("--cameras", DATA / "hard-cameras.toml")
    warnings.simplefilter("ignore")
    sets = {
        "wild": (
            DATA / "wild/videos",
            read(DATA / "wild/truth.csv"),
            read(DATA / "wild/unsure.csv"),
        ),
        "hard": archive(work / "hard", *hard),
        "hard, seed 7": archive(work / "hard-7", *hard, "--seed", "7"),
        "archive": archive(work / "archive"),
        "clips": (DATA / "clips", read(DATA / "clips/truth.csv"), {}),
        "variations": (DATA / "variations/same", read(DATA / "variations/truth.csv"), {}),
        "quiet": (DATA / "variations/quiet", {}, {}),
    }
    shutil.rmtree(results := work / "results", ignore_errors=True)
    table = csv.writer(sys.stdout)
    table.writerow(["footage", *score({}, {})])
    found = {name: events_of(videos, results / name) for name, (videos, *_) in sets.items()}
    for name, (_, truth, unsure) in sets.items():
        show(table, name, score(truth, spans(found[name]), unsure))
    for is_held in (False, True):
        _, truth, unsure = sets["wild"]
        half = [
            {
                video: own
                for video, own in each.items()
                if (video.split("/")[0] in HELD_OUT) == is_held
            }
            for each in (truth, spans(found["wild"]))
        ]
        show(table, "wild, held out" if is_held else "wild, for development", score(*half, unsure))
    for name in ("hard", "archive"):
        videos = sets[name][0]
        nightly = night_by_night(videos, results / f"{name} nightly")
        show(table, f"{name}: a file a night against one scan", score(spans(found[name]), nightly))
    short = in_clips(sets["hard"][0], work / "hard-in-clips", 20)
    at_once = spans(events_of(short, results / "short"))
    nightly = night_by_night(short, results / "short nightly")
    show(table, "hard in 20 s files: a file a night against one scan", score(at_once, nightly))
    kinds = (
        row["kind"] for name in sets for row in dpa.read(results / name, "outages").to_pylist()
    )
    print(
        "blind, frozen or moved rows:", sum(kind in ("blind", "frozen", "moved") for kind in kinds)
    )

    for name in ("wild", "clips", "hard", "archive"):
        estimate = sum(dpa.read(results / name, "videos")["expected_missed_events"].to_pylist())
        dense = shutil.copytree(results / name, results / f"{name} dense")
        every = spans(events_of(sets[name][0], dense, planner="dense"))
        missed = sum(
            not any(a < d and c < b for c, d, _ in found[name].get(video, []))
            for video, own in every.items()
            for a, b in own
            if b - a >= 2
        )
        print(f"{name}: estimated {estimate:.1f} more events; on every sample there are {missed}")

    for threshold in (0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005):
        pairs = [
            pair
            for name, (videos, truth, unsure) in sets.items()
            for pair in ranked(
                events_of(videos, results / name, threshold=threshold), truth, unsure
            )
        ]
        true, invented = (
            np.array([c for c, own in pairs if own == side]) for side in (True, False)
        )
        order = np.sign(true[:, None] - invented)
        auc = (order.mean() + 1) / 2 if len(invented) else 1
        print(f"threshold {threshold}: {len(true)} true, {len(invented)} invented, AUC {auc:.3f}")
        if len(invented) >= FEWEST_INVENTED:
            break


if __name__ == "__main__":
    main()
