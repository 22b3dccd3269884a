"""Searching a million crops: `python -m tests.benchmarks.searching`. It needs the objects extra."""

import resource
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from dpa.archive.period import Period
from dpa.detectors import search_models
from dpa.engine.workers import available_cores
from dpa.results.filing import file_attempts
from dpa.results.folder import ResultsFolder
from dpa.search.searching import search
from dpa.settings import Settings
from tests.benchmarks.inputs import made

DAYS, CAMERAS, VIDEOS, CROPS = 20, 100, 50, (3, 2, 3, 2)


def write_crops(out):
    """Random embeddings, for 400,000 events in 100,000 videos."""
    folder, rng = ResultsFolder(out), np.random.default_rng(0)
    model = search_models.prepare(None, "this benchmark")
    folder.prepare()
    for day in range(DAYS):
        rows = {"videos": [], "events": [], "crops": []}
        for camera, number in np.ndindex(CAMERAS, VIDEOS):
            start = datetime(2026, 12, day + 1, tzinfo=UTC) + timedelta(minutes=10 * number)
            video = {"camera": f"camera{camera}", "find": "motion"}
            video["uri"] = f"s3://videos/camera{camera}/{start:%Y%m%dT%H%M%S}Z.mp4"
            facts = {"status": "ok", "recorded_at": start, "duration_s": 600, "covered_s": 600}
            facts |= {"search_model": model.name, "search_model_id": model.fingerprint}
            rows["videos"].append(video | facts)
            for start_s, count in zip(range(20, 500, 120), CROPS, strict=True):
                event = video | {"start_s": start_s}
                times = {"started_at": start + timedelta(seconds=start_s)}
                times["ended_at"] = times["started_at"] + timedelta(seconds=9)
                rows["events"].append(event | times | {"end_s": start_s + 9, "confidence": 0.9})
                rows["crops"] += [
                    event | {"embedding": rng.bytes(768), "scale": 5e-4} for _ in range(count)
                ]
        folder.commit(file_attempts(folder, folder.new_id(), rows, {}))


def time_searches(out):
    model = search_models.prepare(None, "this benchmark")
    search_models.load(model.folder, available_cores()).of_text("a first text")
    for text in ("a white van", "a person on a bicycle", "a dog"):
        start = time.perf_counter()
        hits = search(out, Settings(), Period(), text=text)
        print(f"{time.perf_counter() - start:.2f} s: {hits.coverage}")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    if sys.argv[1:]:
        time_searches(sys.argv[1])
    else:  # in a process of its own, whose peak memory is then the search's
        Path("build").mkdir(exist_ok=True)
        out = made(Path("build/crops").absolute(), write_crops)
        subprocess.run([sys.executable, "-m", __spec__.name, out], check=True)
