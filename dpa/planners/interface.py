"""What a scan and an evaluation need from a planner. Everything here is plain arrays."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from dpa.chain.track import Track

if TYPE_CHECKING:
    from dpa.chain.model import ChainModel

# (classes, samples) int8: UNASKED, or the detector's 0 or 1. One call fills a whole column.
Answers = np.ndarray
# Calls the detector on a batch of samples and returns (classes, len(batch)) int8. A frame that
# turns out to be unreadable gives UNASKED, and is marked in Track.readable before this returns.
Ask = Callable[[np.ndarray], np.ndarray]
# A short row of numbers, whose meaning is the planner's own. It travels in a Spark row.
Bid = np.ndarray


class Grant(NamedTuple):
    calls: int
    price: float = 0.0  # the least that a call must be worth


class Planner(Protocol):
    """The methods, in the order that they run. Budgets are counts of calls, or None."""

    def anchor_bid(self, track: Track) -> Bid:
        """For a part: what this track would like to spend on anchors."""

    def share_anchors(self, bids: Sequence[Bid], budget: int) -> list[int]:
        """For a wave: each track's allowance of anchors, out of the whole budget."""

    def calls_to_cover(self, bids: Sequence[Bid]) -> int:
        """For a wave: the least budget that covers these tracks, from their anchor bids."""

    def anchors(self, track: Track, allowance: int | None, share: float = 1) -> np.ndarray:
        """For a part with this share of its camera's footage: the sorted first samples."""

    def calibrate(
        self, tracks: Sequence[Track], answers: Sequence[np.ndarray], carried: "ChainModel | None"
    ) -> "ChainModel":
        """One camera's model for one class, from one row of Answers per track."""

    def bid(self, track: Track, answers: Answers, models: Sequence["ChainModel"]) -> Bid:
        """For a part: what further calls are worth here. Runs only under a budget."""

    def allocate(self, bids: Sequence[Bid], budget: int) -> list[Grant]:
        """For a wave: each track's grant, out of what the anchors left."""

    def inspect(
        self,
        track: Track,
        answers: Answers,
        models: Sequence["ChainModel"],
        grant: Grant | None,
        ask: Ask,
    ) -> None:
        """For a part: follow the plan, filling in answers, and never exceed the grant."""
