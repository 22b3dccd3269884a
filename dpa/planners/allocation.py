"""Sharing a budget among sections: Chen et al.'s equation 7, solved as in their section 3.

On a curve that is not concave, a large increment follows a small one and cannot be had without
it. Incremental allocation reaches it only through the small one, so batch allocation ranks each
increment by the smallest up to it. The two then always agree; ties go to the earlier section.
Theorem 1's optimality holds only for concave curves.
"""

import heapq
from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Curve(Protocol):
    """A reward-budget curve."""

    @property
    def most_calls(self) -> int: ...

    def increment(self, budget: int) -> float: ...


def increments(curve: Curve) -> np.ndarray:
    """Equation 8 for every budget from 1."""
    return np.array([curve.increment(k) for k in range(1, curve.most_calls + 1)])


def reachable_increments(curve: Curve) -> np.ndarray:
    """Each increment, lowered to the smallest that must be taken on the way to it."""
    return np.minimum.accumulate(increments(curve))


def allocate_batch(curves: Sequence[Curve], budget: int, least: float = 0.0) -> np.ndarray:
    """Each section's count among the `budget` largest increments above `least`."""
    _check(budget)
    ranked = np.concatenate([np.empty(0), *map(reachable_increments, curves)])
    owner = np.repeat(np.arange(len(curves)), [curve.most_calls for curve in curves])
    best = np.argsort(-ranked, kind="stable")[:budget]
    return np.bincount(owner[best[ranked[best] > least]], minlength=len(curves))


def allocate_incremental(curves: Sequence[Curve], budget: int, least: float = 0.0) -> np.ndarray:
    """The same counts, computing each curve only one step past its share."""
    _check(budget)
    calls = [0] * len(curves)
    offers = [(-curve.increment(1), i) for i, curve in enumerate(curves) if curve.most_calls]
    heapq.heapify(offers)
    for _ in range(budget):
        if not offers or -offers[0][0] <= least:
            break
        _, i = heapq.heappop(offers)
        calls[i] += 1
        if calls[i] < curves[i].most_calls:
            heapq.heappush(offers, (-curves[i].increment(calls[i] + 1), i))
    return np.array(calls, int)


def share_by_rank(bids: Sequence[np.ndarray], budget: int) -> list[int]:
    """Each bid's count among the `budget` largest values. A bid is [values, how many of each]."""
    _check(budget)
    if not bids:
        return []
    values, counts = (np.concatenate(column) for column in zip(*bids, strict=True))
    owner = np.repeat(np.arange(len(bids), dtype=np.int32), [len(bid[0]) for bid in bids])
    order = np.argsort(-values, kind="stable")
    taken = np.diff(np.minimum(np.cumsum(counts[order], dtype=int), budget), prepend=0)
    return np.bincount(owner[order], taken, len(bids)).astype(int).tolist()


def _check(budget: int) -> None:
    if budget < 0:
        raise ValueError(f"a budget cannot be negative: {budget}")
