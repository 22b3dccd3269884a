"""The engine that keeps a wave's pieces in a DataFrame."""

import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Thread
from typing import Any, Self

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema

from dpa.engine.stage import Headcount, OnDone, Stage, census_of
from dpa.errors import DpaError
from dpa.pieces import Piece, Receipt
from dpa.question import Question

from .schemas import Record, as_dicts, from_dicts, schema_of
from .session import SHORT_TRACEBACKS
from .stages import apply_stage, start_workers, take_census

_FIRST_PROGRESS_S, _PROGRESS_EVERY_S = 2.0, 8.0  # asking Spark costs 20 ms


class SparkEngine:
    name = "spark"

    def __init__(self, spark: SparkSession, lanes: int = 1) -> None:
        self.spark, self.lanes = spark, lanes
        master = str(spark.sparkContext.master)
        self.shares_disk = master.startswith("local") and not master.startswith("local-cluster")
        self._held: list[DataFrame] = []

    @property
    def cores(self) -> int:
        return self.spark.sparkContext.defaultParallelism

    def warm_up(self, stall_timeout_s: float) -> None:
        """On one machine, load the Python workers on the cores that Spark's start leaves idle."""
        lanes, tasks = self.lanes, self.spark.sparkContext.parallelize(range(self.cores))

        def start() -> None:
            with suppress(Exception):  # the first stage will meet the same error, and report it
                tasks.foreach(lambda _: start_workers(lanes, stall_timeout_s))

        if self.shares_disk and self.spark.conf.get(SHORT_TRACEBACKS) == "false":
            Thread(target=start, daemon=True).start()

    def load(self, pieces: Sequence[Piece]) -> "PieceFrame":
        self.close()
        records: Any = as_dicts(list(pieces), Piece)
        if hasattr(DataFrame, "toArrow"):  # from Spark 4, which then starts no Python worker for it
            records = pa.Table.from_pylist(records, to_arrow_schema(schema_of(Piece)))
        rows = self.spark.createDataFrame(records, schema_of(Piece))
        return PieceFrame(self, self.hold(rows), census_of(pieces))

    def hold(self, rows: DataFrame) -> DataFrame:
        """Cached until the wave ends, so that no stage runs twice. The rows are few and small."""
        self._held.append(rows.repartition(1).persist())
        return self._held[-1]

    def close(self) -> None:
        while self._held:
            self._held.pop().unpersist()

    def fetch(
        self, totals: DataFrame, kind: type[Record], title: str, on_done: OnDone
    ) -> list[Record]:
        """Run a stage for its totals, and report its progress meanwhile."""
        context, group = self.spark.sparkContext, secrets.token_hex(8)

        def collect() -> list[Record]:
            context.setJobGroup(group, f"dpa {title}")
            return from_dicts((row.asDict(recursive=True) for row in totals.collect()), kind)

        with ThreadPoolExecutor(1) as pool:
            collecting, reported = pool.submit(collect), 0.0
            pause_s = _FIRST_PROGRESS_S
            try:
                while wait([collecting], timeout=pause_s).not_done:
                    pause_s = min(1.2 * pause_s, _PROGRESS_EVERY_S)
                    if (finished := self._finished_share(group)) > reported:
                        on_done(finished - reported)
                        reported = finished
                records = collecting.result()
            except (KeyboardInterrupt, SystemExit):
                context.cancelJobGroup(group)
                raise
            except Exception as error:
                raise DpaError(_cause(error)) from error
        on_done(1 - reported)
        return records

    def _finished_share(self, group: str) -> float:
        tracker = self.spark.sparkContext.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)))
        stages = filter(None, (tracker.getStageInfo(n) for job in jobs for n in job.stageIds))
        running = [stage for stage in stages if stage.numActiveTasks and stage.numTasks > 1]
        return max((stage.numCompletedTasks / stage.numTasks for stage in running), default=0)


class PieceFrame:
    def __init__(self, engine: SparkEngine, rows: DataFrame, census: list[Headcount]) -> None:
        self._engine, self.rows, self.census = engine, rows, census

    def through(self, stage: Stage[Piece], question: Question, on_done: OnDone) -> Self:
        rows = self._engine.hold(self._apply(stage, question))
        census = self._engine.fetch(take_census(rows), Headcount, stage.name, on_done)
        return type(self)(self._engine, rows, census)

    def receipts(self, stage: Stage[Receipt], question: Question, on_done: OnDone) -> list[Receipt]:
        return self._engine.fetch(self._apply(stage, question), Receipt, stage.name, on_done)

    def _apply(self, stage: Stage, question: Question) -> DataFrame:
        count = max(1, sum(state.pieces for state in self.census))
        return apply_stage(
            self.rows, count, self._engine.cores, stage, question, self._engine.lanes
        )


def _cause(error: Exception) -> str:
    """The line of a Spark error that says what happened."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if "Error:" in line or "Exception:" in line]
    cause = (causes or lines or [type(error).__name__])[-1][:500]
    if cause.startswith("dpa.errors."):
        return cause.partition(": ")[2]
    hint = "; give the executors the packed environment (docs/production.md)"
    return f"Spark could not run the scan: {cause}{hint if 'ModuleNotFoundError' in cause else ''}"
