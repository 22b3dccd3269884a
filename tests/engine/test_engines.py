"""A crash or a hang costs one video, on both engines."""

from contextlib import contextmanager

import pytest

from dpa.engine.guard import Guard
from dpa.engine.local import LocalEngine
from dpa.engine.stage import By, Stage
from dpa.engine.workers import Workers
from dpa.errors import Blame, DpaError
from dpa.pieces import Piece, Receipt
from dpa.question import Question
from dpa.settings import Settings
from dpa.udfs.engine import SparkEngine
from dpa.udfs.session import spark_session
from tests.engine import hazards

QUESTION = Question(Settings(stall_timeout_s=1), None, "")


@contextmanager
def local_engine():
    with Workers([Guard(), Guard()], QUESTION.settings.stall_timeout_s) as workers:
        yield LocalEngine(workers)


@contextmanager
def spark_engine():
    with spark_session(2) as spark:
        yield SparkEngine(spark)


@pytest.fixture(scope="module", params=[local_engine, spark_engine])
def engine(request):
    with request.param() as opened:
        yield opened


def through(engine, names, by, on_done=lambda share: None):
    stage = Stage("hazard", hazards.misbehave_on_each, by, lambda piece: True, Piece)
    pieces = [Piece(name, "gate", stretch=number // 3) for number, name in enumerate(names)]
    return engine.load(pieces).through(stage, QUESTION, on_done)


@pytest.mark.parametrize("by", [By.STRETCH, By.CAMERA])
def test_only_the_video_at_fault_fails(engine, by):
    shares = []
    done = through(engine, ["first", "crash", "hang", "slow", "raise", "last"], by, shares.append)
    listing = Stage("list", hazards.list_failures, By.WAVE, lambda piece: True, Receipt)
    [receipt] = done.receipts(listing, QUESTION, lambda share: None)
    crash, hang, raised = (video.error for video in receipt.troubled)
    assert crash == "the decoder crashed (Segmentation fault)"
    assert hang.startswith("the decoder hung: no progress for 1 s")
    assert raised == "a fault in dpa: unexpected ValueError: no good"
    assert {count.blame: count.pieces for count in done.census} == {None: 3, Blame.PROGRAM: 3}
    assert sum(shares) == pytest.approx(1)


def test_a_fault_of_the_machine_stops_the_stage_with_its_cause(engine):
    with pytest.raises(DpaError, match=r"^.Errno 28. No space left on device$"):
        through(engine, ["first", "full"], By.STRETCH)


def test_a_worker_killed_from_outside_costs_nothing(tmp_path):
    with Workers([Guard()], 10) as workers:
        assert workers.call(hazards.killed_once, tmp_path / "marker") == "done"


def test_a_large_job_reaches_a_worker_that_is_still_warming_up():
    with Workers([Guard(1, hazards.chatter)], 10) as workers:
        assert workers.call(len, bytes(5_000_000)) == 5_000_000
