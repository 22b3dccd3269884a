"""The engine that maps stage functions over a Spark cluster."""

import pickle
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import pandas as pd
from pyspark.sql import SparkSession

from dpa.errors import DpaError
from udfs.batches import into_batches
from udfs.stage import JOBS_SCHEMA, RESULTS_SCHEMA, run_jobs


class SparkEngine:
    name = "spark"

    def __init__(self, spark: SparkSession, stall_timeout_s: float, lanes: int = 1) -> None:
        self._lanes = lanes  # jobs that a task runs at once
        self._spark, self._stall_timeout_s = spark, stall_timeout_s
        master = str(spark.sparkContext.master)
        self.shares_disk = master.startswith("local") and not master.startswith("local-cluster")

    def map(
        self,
        function: Callable[[Any], Any],
        jobs: Sequence[Any],
        weights: Sequence[float] | None = None,
        on_done: Callable[[float], None] | None = None,
    ) -> list[Any]:
        context = self._spark.sparkContext
        batches = into_batches(weights or [1.0] * len(jobs), context.defaultParallelism)
        payloads = [
            pickle.dumps(
                (function, self._stall_timeout_s, self._lanes, {job: jobs[job] for job in batch})
            )
            for batch in batches
        ]
        # One row to a task and no shuffle, so adaptive execution has nothing to merge.
        self._spark.conf.set("spark.sql.leafNodeDefaultParallelism", str(len(batches)))
        self._spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "1")
        rows = pd.DataFrame({"task": range(len(batches)), "jobs": payloads})
        stage = self._spark.createDataFrame(rows, JOBS_SCHEMA).mapInPandas(run_jobs, RESULTS_SCHEMA)
        group = secrets.token_hex(8)

        def collect() -> list[Any]:
            context.setJobGroup(group, _title(function))
            return stage.collect()

        with ThreadPoolExecutor(1) as pool:
            collecting, reported = pool.submit(collect), 0
            try:
                while wait([collecting], timeout=0.5).not_done:
                    finished = self._finished_tasks(group)
                    if on_done and finished > reported:
                        on_done(sum(map(len, batches[reported:finished])) / len(jobs))
                        reported = finished
                results = {row.job: pickle.loads(row.result) for row in collecting.result()}
            except KeyboardInterrupt:
                context.cancelJobGroup(group)
                raise
            except Exception as error:
                raise DpaError(f"Spark could not run the scan: {_cause(error)}") from error
        if on_done:
            on_done(sum(map(len, batches[reported:])) / len(jobs))
        return [results[job] for job in range(len(jobs))]

    def _finished_tasks(self, group: str) -> int:
        tracker = self._spark.sparkContext.statusTracker()
        found = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
        stages = filter(None, (tracker.getStageInfo(n) for job in found for n in job.stageIds))
        return sum(stage.numCompletedTasks for stage in stages)


def _title(function: Callable[[Any], Any]) -> str:
    """For Spark's UI: the stage's name, which is bound to its function as text."""
    return " ".join(
        ["dpa", *(arg for arg in getattr(function, "args", ()) if isinstance(arg, str))]
    )


def _cause(error: Exception) -> str:
    """The line of a Spark error that says what happened."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if "Error:" in line or "Exception:" in line]
    cause = (causes or lines or [type(error).__name__])[-1][:500]
    if "ModuleNotFoundError" in cause:
        return f"{cause}; give the executors the packed environment (docs/production.md)"
    return cause
