"""Choosing the engine for a scan."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dpa.archive.recording import Recording
from dpa.engine.local import Engine, LocalEngine, available_cores
from dpa.settings import Settings
from udfs.session import has_java, is_submitted, spark_session

_SPARK_FROM_BYTES = 20e9  # by then its start-up is a few percent of the scan


@contextmanager
def open_engine(settings: Settings, recordings: Sequence[Recording]) -> Iterator[Engine]:
    is_large = sum(recording.entry.size for recording in recordings) > _SPARK_FROM_BYTES
    prefers_spark = is_submitted() or (is_large and has_java())
    if settings.engine == "spark" or (settings.engine == "auto" and prefers_spark):
        with spark_session(settings.workers or available_cores()) as spark:
            from udfs.engine import SparkEngine

            yield SparkEngine(spark, settings.stall_timeout_s)
    else:
        with LocalEngine(settings.workers, settings.stall_timeout_s) as engine:
            yield engine
