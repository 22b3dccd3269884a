"""The order of the stages, for one wave, on any engine."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Generic, TypeVar

from dpa import stages
from dpa.engine.stage import Headcount, OnDone, Pieces, Stage
from dpa.pieces import Need, Piece, Receipt, new_tally, timed
from dpa.question import Question

Held = TypeVar("Held", bound=Pieces)
OnProgress = Callable[[str, float], None]  # hears a stage's name and a further share of the wave
Check = Callable[[Sequence[Headcount]], None]  # may stop the run, given those that were tried


class Pipeline(Generic[Held]):
    """A stage that no piece waits for is skipped, so a follow-up runs only what it needs."""

    def __init__(
        self,
        question: Question,
        pieces: Held,
        on_progress: OnProgress = lambda stage, share: None,
        check: Check = lambda census: None,
    ) -> None:
        self.pieces, self.seconds = pieces, new_tally()
        self._question, self._on_progress, self._check = question, on_progress, check
        self._whole = 1 + stages.CROP.weight * bool(question.search_model)

    def index(self) -> None:
        self._run(stages.INDEX, Need.INDEX, may_call=True)
        self._run_again(stages.INDEX)  # on the parts of videos that turned out to be long
        if any(not count.is_placed for count in self.pieces.census):
            self._run(stages.PLACE)
        self._run_again(stages.INDEX)  # on those that their camera's memory would change

    def ask(self) -> None:
        if self._question.is_change:
            self._run(stages.COMPARE)
        else:
            self._detect()
        if self._question.search_model:
            self._run(stages.CROP)

    def _detect(self) -> None:
        has_budget = self._question.settings.budget
        if has_budget:
            self._run(stages.SHARE, Need.ANCHORS)
        self._run(stages.ANCHOR, Need.ANCHORS, may_call=True)
        self._run(stages.FIT, Need.FIT)
        if has_budget:
            self._run(stages.BID, Need.PLAN)
            self._run(stages.PRICE, Need.PLAN)
        self._run(stages.INSPECT, Need.PLAN)
        if self._question.settings.tracks:
            self._run(stages.HAND_OVER)

    def resolve(self, attempt_id: str) -> list[Receipt]:
        question = replace(self._question, attempt_id=attempt_id)
        with self._stage(stages.RESOLVE) as on_done:
            return self.pieces.receipts(stages.RESOLVE, question, on_done)

    def _run(self, stage: Stage[Piece], need: Need | None = None, may_call: bool = False) -> None:
        waiting = [count for count in self.pieces.census if need in (None, count.needs)]
        # An untried detector first meets a few videos, so that one that fails on all stops early.
        if may_call and any(count.is_trial for count in waiting):
            self._run(stages.on_trial(stage))
            self._check([count for count in self.pieces.census if count.is_trial])
        if waiting:
            with self._stage(stage) as on_done:
                self.pieces = self.pieces.through(stage, self._question, on_done)
            self._check(self.pieces.census)

    def _run_again(self, stage: Stage[Piece]) -> None:
        census = self.pieces.census
        if waiting := sum(count.pieces for count in census if count.needs == Need.INDEX):
            weight = stage.weight * waiting / sum(count.pieces for count in census)
            self._on_progress(stage.name, -weight / self._whole)  # they had been counted as done
            self._run(replace(stage, weight=weight))

    @contextmanager
    def _stage(self, stage: Stage) -> Iterator[OnDone]:
        self._on_progress(stage.name, 0)
        with timed(self.seconds, f"{stage.name}_s", time.perf_counter):
            yield lambda share: self._on_progress(stage.name, share * stage.weight / self._whole)
