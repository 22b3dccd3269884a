"""A crash or a hang costs one job, on both engines."""

from contextlib import contextmanager

import pytest

from dpa.engine.guard import Failure
from dpa.engine.local import LocalEngine
from tests.engine.hazards import killed_once, misbehave
from udfs.engine import SparkEngine
from udfs.session import spark_session


@contextmanager
def spark_engine(workers, stall_timeout_s):
    with spark_session(workers) as spark:
        yield SparkEngine(spark, stall_timeout_s)


@pytest.mark.parametrize("open_engine", [LocalEngine, spark_engine])
def test_only_the_job_at_fault_fails(open_engine):
    shares = []
    with open_engine(2, 1.0) as engine:
        jobs = ["first", "crash", "hang", "slow", "raise", "last"]
        first, crash, hang, slow, raised, last = engine.map(misbehave, jobs, None, shares.append)
    assert (first, slow, last) == ("first", "slow", "last")
    assert crash == Failure("the decoder crashed (Segmentation fault)")
    assert hang.reason.startswith("the decoder hung: no progress for 1 s")
    assert raised.reason == "unexpected ValueError: no good"
    assert sum(shares) == pytest.approx(1)


def test_a_worker_killed_from_outside_costs_nothing(tmp_path):
    with LocalEngine(1, 10) as engine:
        assert engine.map(killed_once, [tmp_path / "marker"]) == ["done"]
