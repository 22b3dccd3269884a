"""The mixture's speed beside scikit-learn's, and the focus beside frame differencing.

    python -m tests.benchmarks.attention [--data ../shared/data]

Times are CPU time on one thread. Without the footage only the mixture is measured.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from dpa.attention.features import WORKING_PIXELS
from dpa.attention.focus import Focus, attend_frame, find_focus
from dpa.attention.mixture import TRUNCATION, default_prior, iterate, nearest_seeds
from dpa.attention.sequence import read_frames, with_neighbours
from dpa.attention.statistics import Statistics
from dpa.video.access import open_video
from tests.attention.labelled import object_masks, score
from tests.attention.reference import reference_iteration, reference_mixture
from tests.attention.scenes import clusters

CLIPS = ("park.mp4", "campus.avi", "river.mp4")
ROUNDS, ITERATIONS = 7, 10


def timed(function, *arguments, **options):
    started = time.process_time()
    result = function(*arguments, **options)
    return result, 1000 * (time.process_time() - started)


def iteration_ms(dtype):
    """Ours and scikit-learn's, each an M step, an E step and the bound, from the same start."""
    points = clusters(np.random.default_rng(0), TRUNCATION, 7, WORKING_PIXELS)[0].astype(dtype)
    # Overlapping clusters, as in pictures, where few responsibilities are exactly 0 or 1.
    points += np.random.default_rng(1).normal(0, 10, points.shape).astype(dtype)
    prior = default_prior(points)
    shares = np.arange(TRUNCATION)[:, None] == nearest_seeds(points, TRUNCATION)
    statistics, model = Statistics(points), reference_mixture(points, shares, prior)
    moments = statistics.moments(shares)
    ours, theirs = [], []
    for _ in range(ROUNDS):  # in turns, so that both meet the same load on the machine
        for _ in range(ITERATIONS):
            (moments, _), ms = timed(iterate, statistics, moments, prior)
            ours.append(ms)
        theirs += [timed(reference_iteration, model, points)[1] for _ in range(ITERATIONS)]
    return np.median(ours), np.median(theirs)


def largest_difference_blob(picture, neighbour):
    """The usual recipe: blur, threshold the difference at 25, dilate, take the largest blob."""
    first, second = (
        cv2.GaussianBlur(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY), (5, 5), 0)
        for each in (picture, neighbour)
    )
    changed = cv2.dilate((cv2.absdiff(first, second) > 25).astype(np.uint8), None, iterations=2)
    blobs = cv2.connectedComponentsWithStats(changed)[2][1:]
    if not len(blobs):
        return None
    return Focus(*blobs[blobs[:, cv2.CC_STAT_AREA].argmax(), :4] / (changed.shape[::-1] * 2))


def follow(path):
    """Each method's focus in every frame, and what the mixture took."""
    foci, costs, mixture = defaultdict(dict), defaultdict(list), None
    with open_video(path) as video:
        frames = read_frames(video, range(len(video.index.times_s)))
        for frame, neighbour in with_neighbours(frames):
            pair = frame.picture, neighbour.picture, neighbour.time_s - frame.time_s
            warm, warm_ms = timed(attend_frame, *pair, previous=mixture)
            cold, cold_ms = timed(find_focus, *pair)
            mixture = warm.mixture
            foci["warm (attend)"][frame.number] = warm.focus
            foci["cold (scan)"][frame.number] = cold
            foci["difference blob"][frame.number] = largest_difference_blob(*pair[:2])
            if cold:  # still frames are cheaper, and would flatter the means
                costs["warm ms"].append(warm_ms)
                costs["cold ms"].append(cold_ms)
                costs["warm iterations"].append(len(mixture.bounds))
                costs["components"].append(mixture.n_components)
                if frame.number % 10 == 0:
                    costs["cold iterations"].append(len(attend_frame(*pair).mixture.bounds))
    return foci, costs


def report_clip(data, clip):
    foci, costs = follow(data / "clips" / clip)
    print(f"\n{clip}: " + ", ".join(f"{k} {np.mean(v):.1f}" for k, v in sorted(costs.items())))
    for method, found in foci.items():
        result = score(found, object_masks(data, clip))
        line = f"  {method:16} near an object in {result.near:.1%} of {result.occupied} frames"
        line += f", median box {result.median_area:.1%}"
        if result.empty:
            line += f", no focus in {result.silent:.1%} of {result.empty} empty frames"
        print(line)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        print(f"One iteration on {WORKING_PIXELS:,} points with {TRUNCATION} components")
        for dtype in (np.float32, np.float64):
            ours, theirs = iteration_ms(dtype)
            print(
                f"  {dtype.__name__}: {ours:.2f} ms, scikit-learn {theirs:.1f} ms, "
                f"{theirs / ours:.0f} times faster"
            )
        if not (data / "masks").is_dir():
            print(f"No footage in {data}, so the focus is not scored.")
            return
        print("\nMeans over frames with motion; the paper took 9 s and 6 to 7 iterations a frame.")
        for clip in CLIPS:
            report_clip(data, clip)


if __name__ == "__main__":
    main()
