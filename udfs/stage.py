"""The pandas UDF that runs a batch of a stage's jobs on an executor."""

import os
import pickle
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd
from pyspark import TaskContext

from dpa.engine.kernel_cache import make_room_for_kernels
from dpa.engine.local import LocalEngine

JOBS_SCHEMA = "task long, jobs binary"
RESULTS_SCHEMA = "job long, result binary"


def run_jobs(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for batch in batches:
        for payload in batch["jobs"]:
            function, stall_timeout_s, lanes, jobs = pickle.loads(payload)
            context = TaskContext.get()
            workers = _workers(lanes, stall_timeout_s, context.cpus() if context else 1)
            results = [pickle.dumps(result) for result in workers.map(function, [*jobs.values()])]
            yield pd.DataFrame({"job": list(jobs), "result": results})


@cache
def _workers(lanes: int, stall_timeout_s: float, threads: int) -> LocalEngine:
    """One for each Python worker, which Spark reuses, so that models and kernels load once."""
    # An executor's workers share this folder, and Spark removes it however they end.
    scratch = Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0], "dpa")
    scratch.mkdir(exist_ok=True)
    os.environ["TMPDIR"] = str(scratch)
    make_room_for_kernels(scratch)
    return LocalEngine(lanes, stall_timeout_s, threads)
