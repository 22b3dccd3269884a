import heapq

import numpy as np
import pytest

from udfs.batches import into_batches

MB = 1e6


def finishing_time(weights, cores):
    """When the last core is done, if each takes the next task as Spark does."""
    busy = [0.0] * cores
    for batch in into_batches(weights, cores):
        heapq.heapreplace(busy, busy[0] + sum(weights[job] for job in batch))
    return max(busy)


@pytest.mark.parametrize("weights", [[5.0], [0, 0, 0], [1, 1e12, 1], list(range(500))])
def test_every_job_is_in_one_task(weights):
    batches = into_batches(weights, cores=4)
    assert all(batches)
    assert sorted(job for batch in batches for job in batch) == list(range(len(weights)))


def test_short_files_share_tasks():
    assert 8 <= len(into_batches([MB] * 10_000, cores=8)) <= 200


def test_a_few_files_get_a_task_each():
    assert len(into_batches([MB] * 6, cores=2)) == 6


def test_cores_finish_together_whatever_the_sizes():
    weights = list(MB * np.random.default_rng(0).lognormal(2, 1.2, 2000))
    assert finishing_time(weights, cores=16) < 1.1 * sum(weights) / 16
