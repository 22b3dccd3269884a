"""Dividing jobs into Spark tasks."""

from collections.abc import Sequence

_LARGEST_BATCH = 1e9  # bytes of video, so that a cluster that grows finds tasks waiting
_SMALLEST_SHARE = 1 / 24  # of a core's work


def into_batches(weights: Sequence[float], cores: int) -> list[list[int]]:
    """Job numbers by task. Tasks shrink towards the end, so that the cores finish together."""
    # Size says only so much: a small file may be slow, and every file has a fixed cost.
    mean = sum(weights) / len(weights) or 1.0
    costs = [(weight + mean) / 2 for weight in weights]
    remaining = total = sum(costs)
    batches: list[list[int]] = []
    room = 0.0
    for job in sorted(range(len(costs)), key=lambda job: -costs[job]):
        if room < costs[job] / 2:
            batches.append([])
            room = min(max(remaining / 4, total * _SMALLEST_SHARE) / cores, _LARGEST_BATCH)
        batches[-1].append(job)
        room -= costs[job]
        remaining -= costs[job]
    return batches
