"""Dividing a whole number of calls."""

import numpy as np


def whole_shares(wanted: np.ndarray, budget: int) -> np.ndarray:
    """Whole numbers near `wanted`, scaled down if need be so that they sum to `budget` at most.

    Rounding the running total spreads the remainders evenly over the list, so many small equal
    claims are served at regular intervals and not only at its head.
    """
    if budget < 0:
        raise ValueError(f"a budget cannot be negative: {budget}")
    running = np.cumsum(wanted, dtype=float)
    if len(running) and running[-1] > budget:
        running *= budget / running[-1]
    return np.diff(np.floor(running + 0.5).astype(int), prepend=0)


def level_shares(wanted: np.ndarray, sizes: np.ndarray, total: float) -> np.ndarray:
    """`wanted`, cut to the one ceiling per unit of size at which it sums to `total` at most."""
    if wanted.sum() <= total:
        return wanted.astype(float)
    low, high = 0.0, float((wanted / np.maximum(sizes, 1)).max())
    for _ in range(50):
        ceiling = (low + high) / 2
        if np.minimum(wanted, ceiling * sizes).sum() > total:
            high = ceiling
        else:
            low = ceiling
    return np.minimum(wanted, low * sizes)


def meet_demand(demand: np.ndarray, budget: int) -> tuple[np.ndarray, int]:
    """Each bidder's calls at the first step of falling prices where demand reaches the budget.

    `demand` is (bidders, steps) and never falls along a row. The calls that appear at that step
    share what is left in proportion. Returns the step too.
    """
    step = min(int(np.searchsorted(demand.sum(axis=0), budget)), demand.shape[1] - 1)
    sure = demand[:, step - 1] if step else np.zeros(len(demand))
    marginal = demand[:, step] - sure
    served = min(1, (budget - sure.sum()) / max(marginal.sum(), 1e-9))
    return whole_shares(sure + served * marginal, budget), step
