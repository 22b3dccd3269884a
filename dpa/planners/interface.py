"""What a scan and an evaluation need from a planner. Everything here is plain arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from dpa.chain.model import ChainModel

UNASKED = -1

# (classes, samples) int8: UNASKED, or the detector's 0 or 1. One call fills a whole column.
Answers = np.ndarray
# Calls the detector on a batch of samples and returns (classes, len(batch)) int8. A frame that
# turns out to be unreadable gives UNASKED, and is marked in Track.readable before this returns.
Ask = Callable[[np.ndarray], np.ndarray]
# Small, picklable summaries that travel between workers and the driver.
Bid = Any
Grant = Any


@dataclass(frozen=True)
class Track:
    """The samples of one video, or of one part of a long video."""

    cheap: np.ndarray  # float32 share of the picture that stands out; NaN where not surveyed
    cost: np.ndarray  # float32 frames to decode to reach the sample; 1 on a keyframe
    readable: np.ndarray  # bool; False where the footage is damaged or missing
    seed: int  # for every random choice, so that a retry asks the same questions


class Planner(Protocol):
    """The methods, in the order that they run. Budgets are counts of calls, or None."""

    def anchor_bid(self, track: Track) -> Bid:
        """Worker: what this track would like to spend on anchors."""

    def share_anchors(self, bids: Sequence[Bid], budget: int) -> list[int]:
        """Driver: each track's allowance of anchors, out of the whole budget."""

    def calls_to_cover(self, bids: Sequence[Bid]) -> int:
        """Driver: the least budget that covers these tracks, from their anchor bids."""

    def anchors(self, track: Track, allowance: int | None) -> np.ndarray:
        """Worker: the sorted samples to ask first."""

    def calibrate(
        self, tracks: Sequence[Track], answers: Sequence[np.ndarray], carried: "ChainModel | None"
    ) -> "ChainModel":
        """Worker: one camera's model for one class, from one row of Answers per track."""

    def bid(self, track: Track, answers: Answers, models: Sequence["ChainModel"]) -> Bid:
        """Worker: what further calls are worth here. Runs only under a budget."""

    def allocate(self, bids: Sequence[Bid], budget: int) -> list[Grant]:
        """Driver: each track's grant, out of what the anchors left."""

    def inspect(
        self,
        track: Track,
        answers: Answers,
        models: Sequence["ChainModel"],
        grant: Grant | None,
        ask: Ask,
    ) -> None:
        """Worker: follow the plan, filling in answers, and never exceed the grant."""
