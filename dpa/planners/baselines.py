"""The baselines of Chen et al.'s section 5.1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dpa.chain.calibration import calibrate
from dpa.chain.inference import smooth
from dpa.chain.model import ChainModel, event_samples
from dpa.chain.track import UNASKED, Track
from dpa.planners.batches import ask_in_batches
from dpa.planners.choices import structure_for
from dpa.planners.interface import Answers, Ask, Bid, Grant
from dpa.planners.shares import meet_demand, whole_shares
from dpa.settings import Settings

_CALIBRATION_SHARE = 0.2
_LOG_ODDS_STEP, _LOG_ODDS_LIMIT = 0.1, 16.0


@dataclass(frozen=True)
class UniformPlanner:
    """Even steps. Without a budget, `uniform` asks once per `min_event_s` and `dense` always.

    Every call is an anchor. The paper's other planners build on these anchors.
    """

    settings: Settings

    def wanted(self, samples: int) -> float:
        """The anchors for this many samples when there is no budget."""
        step = 1 if self.settings.planner == "dense" else event_samples(self.settings)
        return np.ceil(samples / step)

    def anchor_bid(self, track: Track) -> Bid:
        return np.array([track.readable.sum()], float)

    def share_anchors(self, bids: Sequence[Bid], budget: int) -> list[int]:
        return whole_shares(np.ravel(bids), budget).tolist()

    def calls_to_cover(self, bids: Sequence[Bid]) -> int:
        return int(sum(map(self.wanted, np.ravel(bids))))

    def anchors(self, track: Track, allowance: int | None, share: float = 1) -> np.ndarray:
        readable = np.flatnonzero(track.readable)
        count = int(
            min(self.wanted(len(readable)) if allowance is None else allowance, len(readable))
        )
        return readable[(2 * np.arange(count) + 1) * len(readable) // max(2 * count, 1)]

    def calibrate(
        self, tracks: Sequence[Track], answers: Sequence[np.ndarray], carried: ChainModel | None
    ) -> ChainModel:
        structure = structure_for(self.settings)
        return calibrate(tracks, answers, structure, self.settings, carried)

    def bid(self, track: Track, answers: Answers, models: Sequence[ChainModel]) -> Bid:
        return np.empty(0)

    def allocate(self, bids: Sequence[Bid], budget: int) -> list[Grant]:
        return [Grant(0)] * len(bids)

    def inspect(
        self,
        track: Track,
        answers: Answers,
        models: Sequence[ChainModel],
        grant: Grant | None,
        ask: Ask,
    ) -> None:
        """The anchors were everything."""


class RankingPlanner(UniformPlanner):
    """`most-relevant` asks the likeliest samples, and `most-uncertain` those nearest to even odds.

    The paper ranks by a model trained on labels. Without one, a fifth of the calls are anchors
    to calibrate on. Without a budget these spend as much as `uniform`.
    """

    def share_anchors(self, bids: Sequence[Bid], budget: int) -> list[int]:
        return super().share_anchors(bids, self._for_calibration(budget))

    def anchors(self, track: Track, allowance: int | None, share: float = 1) -> np.ndarray:
        if allowance is None:
            allowance = self._for_calibration(self.wanted(track.readable.sum()))
        return super().anchors(track, allowance)

    def bid(self, track: Track, answers: Answers, models: Sequence[ChainModel]) -> Bid:
        """A histogram of the scores: its bins, then their counts."""
        _, scores = self._scores(track, answers, models)
        return np.ravel(np.unique(np.floor(scores / _LOG_ODDS_STEP), return_counts=True))

    def allocate(self, bids: Sequence[Bid], budget: int) -> list[Grant]:
        """The best bins whole, and the last in proportion."""
        lowest = round(_LOG_ODDS_LIMIT / _LOG_ODDS_STEP) + 1
        demand = np.zeros((len(bids), 2 * lowest + 1))
        for row, bid in zip(demand, bids, strict=True):
            bins, counts = bid.astype(int).reshape(2, -1)
            row[lowest - bins] = counts
        return list(map(Grant, meet_demand(demand.cumsum(axis=1), budget)[0].tolist()))

    def inspect(
        self,
        track: Track,
        answers: Answers,
        models: Sequence[ChainModel],
        grant: Grant | None,
        ask: Ask,
    ) -> None:
        if grant is None:
            asked = int(np.count_nonzero(answers[0] != UNASKED))
            grant = Grant(max(int(self.wanted(track.readable.sum())) - asked, 0))
        samples, scores = self._scores(track, answers, models)
        shuffled = np.random.default_rng(track.seed).permutation(len(samples))  # breaks ties
        best = shuffled[np.argsort(-scores[shuffled], kind="stable")[: grant.calls]]
        ask_in_batches(np.sort(samples[best]), track, answers, ask)

    def _for_calibration(self, calls: float) -> int:
        return 0 if self.settings.chain else int(np.ceil(_CALIBRATION_SHARE * calls))

    def _scores(
        self, track: Track, answers: Answers, models: Sequence[ChainModel]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The unasked samples, and their best score over the classes, from the log odds."""
        samples = np.flatnonzero(track.readable & (answers[0] == UNASKED))
        rows = zip(answers, models, strict=True)
        present = np.array([smooth(track, row, model).probability[samples] for row, model in rows])
        present = present.clip(1e-12, 1 - 1e-12)
        log_odds = np.log(present / (1 - present)).clip(-_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT)
        scores = log_odds if self.settings.planner == "most-relevant" else -np.abs(log_odds)
        return samples, scores.max(axis=0)
