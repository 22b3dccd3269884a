"""Choosing the engine for a scan."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING

from dpa.engine.guard import Guard
from dpa.engine.local import LocalEngine
from dpa.engine.stage import Engine
from dpa.engine.workers import Workers, available_cores
from dpa.question import Step
from dpa.run.backlog import Backlog
from dpa.storage.store import is_s3
from dpa.warm_up import warm_up

from .session import has_java, is_submitted, spark_session

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SPARK_FROM_BYTES = 20e9  # by then its start-up is a few percent of the scan
_SHARE_READ = {Step.INDEX: 1.0, Step.ASK: 0.15, Step.CROP: 0.05, Step.RESOLVE: 0.0}
_RESOLVED_WHILE_SPARK_STARTS = 1000  # videos


@contextmanager
def open_engine(
    backlog: Backlog, spark: "SparkSession | None" = None, started: Guard | None = None
) -> Iterator[Engine]:
    """`started` is the command line's worker, already loading, for the local engine to use."""
    settings, pending = backlog.question.settings, backlog.pending
    to_read = sum(each.entry.size * _SHARE_READ[change.step] for each, change in pending.items())
    # On S3 a second job for each core works while the first waits. Not with a model to load twice.
    lanes = (
        2 if backlog.question.is_motion and any(is_s3(each.entry.uri) for each in pending) else 1
    )
    cores = settings.workers or available_cores()
    is_slight = len(pending) < _RESOLVED_WHILE_SPARK_STARTS and all(
        change.step == Step.RESOLVE for change in pending.values()
    )
    wants_spark = {
        "auto": is_submitted() or (to_read > _SPARK_FROM_BYTES and has_java()),
        "spark": is_submitted() or not is_slight,
        "local": False,
    }
    if spark or wants_spark[settings.engine]:
        if started:
            started.stop()
        with nullcontext(spark) if spark else spark_session(cores, lean=bool(started)) as session:
            from .engine import SparkEngine

            with closing(SparkEngine(session, lanes)) as engine:
                engine.warm_up(settings.stall_timeout_s)
                yield engine
        return
    guards = [started or Guard(1, warm_up), *(Guard(1, warm_up) for _ in range(cores * lanes - 1))]
    with Workers(guards, settings.stall_timeout_s) as workers:
        for guard in guards[: len(pending)]:
            guard.start()
        yield LocalEngine(workers)
