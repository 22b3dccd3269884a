"""The pandas UDF that runs a batch of a stage's jobs on an executor."""

import os
import pickle
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd
from pyspark import SparkFiles, TaskContext

import dpa
from dpa.engine.guard import Guard

JOBS_SCHEMA = "task long, jobs binary"
RESULTS_SCHEMA = "job long, result binary"


def run_jobs(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for batch in batches:
        for payload in batch["jobs"]:
            function, stall_timeout_s, jobs = pickle.loads(payload)
            context = TaskContext.get()
            guard = _guard(stall_timeout_s, context.cpus() if context else 1)
            results = [pickle.dumps(guard.run(function, job)) for job in jobs.values()]
            yield pd.DataFrame({"job": list(jobs), "result": results})


@cache
def _guard(stall_timeout_s: float, threads: int) -> Guard:
    """One for each Python worker, which Spark reuses, so that models and kernels load once."""
    if not os.access(Path(dpa.__file__).parent, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", f"{SparkFiles.getRootDirectory()}/numba")
    return Guard(stall_timeout_s, threads)
