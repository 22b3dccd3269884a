"""The stages that the pipeline is made of.

Each imports its work when it is called. The driver, and Spark's own Python workers, then do
without numba, OpenCV and PyAV, which cost 0.15 s and 100 MB in each process that loads them.
"""

from collections.abc import Callable
from dataclasses import replace

from dpa import heartbeat
from dpa.engine.guard import attempt
from dpa.engine.stage import By, Stage
from dpa.errors import Blame, Failure, MachineError, StorageError
from dpa.pieces import Need, Piece, Receipt, new_tally, timed
from dpa.question import Question
from dpa.storage.stores import store_for


def _each(
    work: Callable[[Question, Piece], list[Piece]], question: Question, stretch: list[Piece]
) -> list[Piece]:
    """A piece that fails drops out with its reason, and the rest of its stretch goes on."""
    done = []
    for number, piece in enumerate(stretch):
        heartbeat.begin(number, len(stretch))
        costs = new_tally()
        with timed(costs, "cpu_s"):
            result = attempt(work, question, piece)
        if isinstance(result, Failure) and result.blame == Blame.MACHINE:
            raise MachineError(result.reason)
        own = [piece.failing(result)] if isinstance(result, Failure) else result
        done += [first.costing(costs) for first in own[:1]] + own[1:]
    return done


def _timed(
    work: Callable[[Question, list[Piece]], list[Piece]], question: Question, camera: list[Piece]
) -> list[Piece]:
    costs = new_tally()
    with timed(costs, "cpu_s"):
        first, *others = work(question, camera)
    return [first.costing(costs), *others]


def _reach(question: Question, pieces: list[Piece]) -> list[Piece]:
    store, probe = store_for(question.out, question.settings.s3), f"{question.out}/{pieces[0].uri}"
    try:
        if store.read(probe) is None:
            raise StorageError(
                "they do not see the driver's files; give an s3:// prefix or a shared mount"
            )
        store.write(probe, b"")
    except StorageError as error:
        raise MachineError(f"the executors cannot use OUT: {error}") from None
    return pieces


def _index(question: Question, stretch: list[Piece]) -> list[Piece]:
    from dpa.ask.anchoring import open_piece

    return _each(open_piece, question, stretch)


def _place(question: Question, camera: list[Piece]) -> list[Piece]:
    from dpa.index.placing import place

    return place(question, camera)


def _share(question: Question, wave: list[Piece]) -> list[Piece]:
    from dpa.ask.budget import share

    return share(question, wave)


def _anchor(question: Question, stretch: list[Piece]) -> list[Piece]:
    from dpa.ask.anchoring import anchor_piece

    return _each(anchor_piece, question, stretch)


def _fit(question: Question, camera: list[Piece]) -> list[Piece]:
    from dpa.ask.fitting import fit_camera

    return _timed(fit_camera, question, camera)


def _bid(question: Question, stretch: list[Piece]) -> list[Piece]:
    from dpa.ask.inspection import bid_for

    return _each(bid_for, question, stretch)


def _price(question: Question, wave: list[Piece]) -> list[Piece]:
    from dpa.ask.budget import set_price

    return set_price(question, wave)


def _inspect(question: Question, stretch: list[Piece]) -> list[Piece]:
    from dpa.ask.inspection import inspect_piece

    return _each(inspect_piece, question, stretch)


def _hand_over(question: Question, camera: list[Piece]) -> list[Piece]:
    from dpa.resolve.handover import hand_over

    return hand_over(question, camera)


def _compare(question: Question, camera: list[Piece]) -> list[Piece]:
    from dpa.ask.changes import compare

    return _timed(compare, question, camera)


def _crop(question: Question, stretch: list[Piece]) -> list[Piece]:
    from dpa.search.cropping import crop_piece

    return _each(crop_piece, question, stretch)


def _resolve(question: Question, shard: list[Piece]) -> list[Receipt]:
    from dpa.resolve.publishing import publish

    return publish(question, shard)


def _bids(piece: Piece) -> bool:
    return piece.needs == Need.PLAN and piece.samples > 0  # a revised piece has no budget


REACH = Stage("reach", _reach, By.WAVE, lambda p: True, Piece)
INDEX = Stage("survey", _index, By.STRETCH, lambda p: p.needs == Need.INDEX, Piece, 0.7)
PLACE = Stage("survey", _place, By.CAMERA, lambda p: not p.is_placed, Piece)
SHARE = Stage("anchor", _share, By.WAVE, lambda p: p.needs == Need.ANCHORS, Piece)
ANCHOR = Stage("anchor", _anchor, By.STRETCH, lambda p: p.needs == Need.ANCHORS, Piece)
FIT = Stage("calibrate", _fit, By.CAMERA, lambda p: not p.failure, Piece)
BID = Stage("plan", _bid, By.STRETCH, _bids, Piece)
PRICE = Stage("plan", _price, By.WAVE, _bids, Piece)
INSPECT = Stage("inspect", _inspect, By.STRETCH, lambda p: p.needs == Need.PLAN, Piece, 0.27)
HAND_OVER = Stage("resolve", _hand_over, By.CAMERA, lambda p: not p.failure, Piece)
COMPARE = Stage("inspect", _compare, By.CAMERA, lambda p: not p.failure, Piece, 0.27)
CROP = Stage("crop", _crop, By.STRETCH, lambda p: not (p.failure or p.is_witness), Piece, 1)
RESOLVE = Stage("resolve", _resolve, By.SHARD, lambda p: True, Receipt, 0.03)


def on_trial(stage: Stage[Piece]) -> Stage[Piece]:
    takes = stage.takes
    return replace(stage, takes=lambda piece: piece.is_trial and takes(piece), weight=0)
