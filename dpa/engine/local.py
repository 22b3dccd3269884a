"""The engine that keeps a wave's pieces in a list, for one machine."""

from collections.abc import Sequence
from functools import partial
from threading import Lock
from typing import Self

from dpa.engine.guard import attempt
from dpa.engine.stage import Call, OnDone, Output, Stage, census_of, run_group
from dpa.engine.workers import Workers
from dpa.pieces import Piece, Receipt
from dpa.question import Question


class LocalEngine:
    """Without workers, it runs the stages in this process."""

    name = "local"
    shares_disk = True

    def __init__(self, workers: Workers | None = None) -> None:
        self._workers = workers
        self.cores = len(workers.guards) if workers else 1

    def load(self, pieces: Sequence[Piece]) -> "ListedPieces":
        return ListedPieces(self._workers, list(pieces))


class ListedPieces:
    def __init__(self, workers: Workers | None, pieces: list[Piece]) -> None:
        self._workers, self.pieces = workers, pieces
        self.census = census_of(pieces)

    def through(self, stage: Stage[Piece], question: Question, on_done: OnDone) -> Self:
        passing = [piece for piece in self.pieces if not stage.takes(piece)]
        return type(self)(self._workers, passing + self._run(stage, question, on_done))

    def receipts(self, stage: Stage[Receipt], question: Question, on_done: OnDone) -> list[Receipt]:
        return self._run(stage, question, on_done)

    def _run(self, stage: Stage[Output], question: Question, on_done: OnDone) -> list[Output]:
        groups = stage.by.groups(filter(stage.takes, self.pieces))

        shares, counting = [0.0] * len(groups), Lock()

        def reach(number: int, share: float) -> None:
            with counting:
                if share > shares[number]:
                    on_done((share - shares[number]) / len(groups))
                    shares[number] = share

        def run(number: int) -> list[Output]:
            call: Call = attempt
            if self._workers:
                call = partial(self._workers.call, on_share=partial(reach, number))
            rows = run_group(stage, question, groups[number], call)
            reach(number, 1)
            return rows

        numbers = range(len(groups))
        workers = self._workers
        results = dict(
            workers.side_by_side(run, numbers) if workers else enumerate(map(run, numbers))
        )
        return [row for number in sorted(results) for row in results[number]]
