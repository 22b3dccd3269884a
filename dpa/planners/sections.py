"""The `dpa` planner: Chen et al.'s uniform anchors, budget allocation and VoIDP-SCP."""

from collections.abc import Generator, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from dpa.chain.inference import smooth
from dpa.chain.model import ChainModel
from dpa.chain.track import UNASKED, Track
from dpa.planners.allocation import (
    allocate_batch,
    allocate_incremental,
    reachable_increments,
    share_by_rank,
)
from dpa.planners.baselines import UniformPlanner
from dpa.planners.batches import BATCH, ask_in_batches
from dpa.planners.interface import Answers, Ask, Bid, Grant
from dpa.planners.shares import whole_shares
from dpa.planners.voidp import Section

# The paper always has a budget. Without one, a call must put this many half-samples right.
_LEAST_INCREMENT = 0.25
_TABLE_BYTES = 100e6  # kept between the steps of an allocation


class Placed(NamedTuple):
    """One class's section, whose node 0 is sample `origin`."""

    section: Section
    row: int
    origin: int


class DpaPlanner(UniformPlanner):
    """Each class has its own sections; they share the budget, and any answer already paid for."""

    def wanted(self, samples: int) -> float:
        return np.ceil(samples / self.settings.section_size)

    def share_anchors(self, bids: Sequence[Bid], budget: int) -> list[int]:
        return whole_shares(
            np.array([self.wanted(samples) for (samples,) in bids]), budget
        ).tolist()

    def bid(self, track: Track, answers: Answers, models: Sequence[ChainModel]) -> Bid:
        """The distinct reward increments, then how often each occurs."""
        offered = [np.empty(0)]
        for section, _, _ in self.sections(track, answers, models):
            offered.append(reachable_increments(section))
            section.forget()
        joined = np.concatenate(offered).astype(np.float32)
        return np.ravel(np.unique(joined[joined > 0], return_counts=True))

    def allocate(self, bids: Sequence[Bid], budget: int) -> list[Grant]:
        """Each track's part of the allocation over one long list of every track's sections."""
        return list(map(Grant, share_by_rank([bid.reshape(2, -1) for bid in bids], budget)))

    def inspect(
        self,
        track: Track,
        answers: Answers,
        models: Sequence[ChainModel],
        grant: Grant | None,
        ask: Ask,
    ) -> None:
        if grant and not grant.calls:
            return
        placed = self.sections(track, answers, models)
        keep = len(placed) * 64 * self.settings.section_size**3 < _TABLE_BYTES
        curves = [entry.section if keep else _Forgetful(entry.section) for entry in placed]
        allocate = allocate_batch if self.settings.allocation == "batch" else allocate_incremental
        if grant is None:
            budgets = allocate(curves, answers.size, _LEAST_INCREMENT)
        else:
            budgets = allocate(curves, grant.calls)
        waiting = (
            _follow(entry, budget, answers)
            for entry, budget in zip(placed, budgets.tolist(), strict=True)
            if budget
        )
        _run_side_by_side(waiting, track, answers, ask)

    def sections(
        self, track: Track, answers: Answers, models: Sequence[ChainModel]
    ) -> list[Placed]:
        """The sections between answers and unreadable samples, in order. Equal ones are shared.

        Where a budget too small for the anchors left a longer stretch, there is no section.
        """
        chains = []
        for row, model in zip(answers, models, strict=True):
            rise, fall, _, _ = smooth(track, np.full_like(row, UNASKED), model)
            # Dummy nodes stand before and after the track, in state 0 like unreadable samples.
            states = np.concatenate(([0], np.where(track.readable, row, 0), [0]))
            chains.append((np.append(rise, 0), np.append(fall, 1), states))
        known = np.concatenate(([True], (answers[0] != UNASKED) | ~track.readable, [True]))
        placed, distinct = [], dict[tuple, Section]()
        for a, b in pairwise(np.flatnonzero(known).tolist()):
            if not 1 < b - a <= 2 * self.settings.section_size:
                continue
            for row_index, (rise, fall, states) in enumerate(chains):
                key = (np.round([rise[a:b], fall[a:b]], 12).tobytes(), states[a], states[b])
                if key not in distinct:
                    distinct[key] = Section(rise[a:b], fall[a:b], states[a], states[b])
                placed.append(Placed(distinct[key], row_index, a - 1))
        return placed


class _Forgetful:
    """A section's curve without its tables. It solves ahead, so as to start over less often."""

    def __init__(self, section: Section) -> None:
        self.section, self.most_calls, self.solved = section, section.most_calls, 0

    def increment(self, budget: int) -> float:
        if budget > self.solved:
            self.solved = 2 * budget
            self.section.reward(self.solved)
            self.section.forget()
        return self.section.increment(budget)


def _follow(placed: Placed, budget: int, answers: Answers) -> Iterator[int]:
    """Yields the samples of one conditional plan; each is answered before the next is taken."""
    plan: Generator[int, int, None] = placed.section.plan(budget)
    try:
        node = next(plan)
        while True:
            yield (sample := placed.origin + node)
            node = plan.send(int(answers[placed.row, sample] == 1))
    except StopIteration:
        return


def _run_side_by_side(
    waiting: Iterator[Iterator[int]], track: Track, answers: Answers, ask: Ask
) -> None:
    active: list[Iterator[int]] = []
    while active := active + list(islice(waiting, BATCH - len(active))):
        wanted = [(plan, sample) for plan in active if (sample := next(plan, None)) is not None]
        active = [plan for plan, _ in wanted]
        ask_in_batches(np.unique([sample for _, sample in wanted]).astype(int), track, answers, ask)
