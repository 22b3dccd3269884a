"""The engine that keeps a wave's pieces in a list, for one machine."""

from collections.abc import Iterable, Sequence
from typing import Self

from dpa.engine.guard import attempt
from dpa.engine.stage import OnDone, Output, Stage, census_of, run_group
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

        def run(group: list[Piece]) -> list[Output]:
            return run_group(
                stage, question, group, self._workers.call if self._workers else attempt
            )

        ending: Iterable[tuple[int, list[Output]]] = enumerate(map(run, groups))
        if self._workers:
            ending = self._workers.side_by_side(run, groups)
        results = {}
        for number, rows in ending:
            results[number] = rows
            on_done(1 / len(groups))
        return [row for number in sorted(results) for row in results[number]]
