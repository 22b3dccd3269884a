"""Choosing the engine for a scan."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dpa.archive.recording import Recording
from dpa.engine.local import Engine, LocalEngine, available_cores
from dpa.settings import Settings
from dpa.storage.store import is_s3
from udfs.session import has_java, is_submitted, spark_session

_SPARK_FROM_BYTES = 20e9  # by then its start-up is a few percent of the scan


@contextmanager
def open_engine(settings: Settings, recordings: Sequence[Recording]) -> Iterator[Engine]:
    is_large = sum(recording.entry.size for recording in recordings) > _SPARK_FROM_BYTES
    # On S3 a second job for each core works while the first waits. Not with a model to load twice.
    is_light = settings.find == ("motion",) and settings.detector is None
    lanes = 2 if is_light and any(is_s3(each.entry.uri) for each in recordings) else 1
    cores = settings.workers or available_cores()
    prefers_spark = is_submitted() or (is_large and has_java())
    if settings.engine == "spark" or (settings.engine == "auto" and prefers_spark):
        with spark_session(cores) as spark:
            from udfs.engine import SparkEngine

            yield SparkEngine(spark, settings.stall_timeout_s, lanes)
    else:
        with LocalEngine(cores * lanes, settings.stall_timeout_s) as engine:
            yield engine
