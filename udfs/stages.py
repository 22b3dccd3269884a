"""Stages as functions from DataFrame to DataFrame, around the plain functions in dpa."""

import gc
import os
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import pandas as pd
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as f

from dpa.detectors.devices import WORKER
from dpa.engine.guard import Guard
from dpa.engine.kernel_cache import make_room_for_kernels
from dpa.engine.stage import By, Stage, run_group
from dpa.engine.workers import Workers
from dpa.pieces import Piece
from dpa.question import Question
from dpa.warm_up import warm_up

from .schemas import from_frame, schema_of, to_frame

_CAMERA_TASKS_A_CORE = 2
_VISIBLE = "CUDA_VISIBLE_DEVICES"
_STATE = ("needs", "is_placed", "is_trial", "is_witness")

# Of pandas 3. Our frames hold plain objects, whose conversion it did not change.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)


def apply_stage(
    pieces: DataFrame, count: int, cores: int, stage: Stage, question: Question, lanes: int
) -> DataFrame:
    """A pandas UDF over `count` pieces. A stretch runs in up to `lanes` processes."""

    # All of a task's groups in one call, as a frame for each would cost 30 ms.
    def run(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        groups = stage.by.groups(piece for frame in frames for piece in from_frame(frame, Piece))
        workers = _workers(lanes, question.settings.stall_timeout_s)
        _assign_gpus(workers)
        ways = lanes if stage.by == By.STRETCH else 1
        shares = [own[lane::ways] for own in groups for lane in range(min(ways, len(own)))]
        done = workers.side_by_side(
            lambda share: run_group(stage, question, share, workers.call), shares
        )
        if rows := [row for _, own in done for row in own]:
            yield to_frame(rows, stage.gives)

    # By range, tasks start in order, and adaptive execution merges none of them.
    keys = list(stage.by.value)
    if stage.by == By.STRETCH:
        pieces = pieces.repartitionByRange(count, "task", "part")
    elif stage.by == By.CAMERA:
        pieces = pieces.repartitionByRange(min(count, _CAMERA_TASKS_A_CORE * cores), *keys)
    else:
        pieces = pieces.repartitionByRange(count, *keys) if keys else pieces.coalesce(1)
    return pieces.mapInPandas(run, schema_of(stage.gives))


def take_census(pieces: DataFrame) -> DataFrame:
    """A Headcount for each state that pieces are in."""
    states = pieces.groupBy(*_STATE, f.col("failure.blame").alias("blame"))
    return states.agg(f.min("failure.reason").alias("reason"), f.count("*").alias("pieces"))


def start_workers(lanes: int, stall_timeout_s: float) -> None:
    _assign_gpus(workers := _workers(lanes, stall_timeout_s))
    for guard in workers.guards:
        guard.start()


def _assign_gpus(workers: Workers) -> None:
    """Spark may hand a reused worker's next task other devices, and CUDA reads them only once."""
    context = TaskContext.get()
    if context and (gpus := context.resources().get("gpu")):
        for guard in workers.guards:
            if guard.variables.get(_VISIBLE) != (own := ",".join(gpus.addresses)):
                guard.variables[_VISIBLE] = own
                guard.stop()


@cache
def _workers(lanes: int, stall_timeout_s: float) -> Workers:
    """One pool for each Python worker, which Spark reuses, so that models and kernels load once."""
    # An executor's workers share this folder, and Spark removes it however they end.
    scratch = Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0], "dpa")
    scratch.mkdir(exist_ok=True)
    os.environ["TMPDIR"] = str(scratch)
    make_room_for_kernels(scratch)
    gc.freeze()  # Spark collects after every task, and pandas alone makes that 40 ms
    context = TaskContext.get()
    threads = int(context.cpus()) if context else 1
    guards = [Guard(threads, warm_up) for _ in range(lanes)]
    for guard in guards:  # an executor's first tasks have consecutive numbers
        guard.variables[WORKER] = str(context.partitionId() if context else 0)
    return Workers(guards, stall_timeout_s)
