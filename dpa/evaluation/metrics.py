"""Measures of a result against the truth."""

import numpy as np

from dpa.chain.events import runs


def average_precision_11(score: np.ndarray, truth: np.ndarray) -> float:
    """The mean best precision at or beyond the recalls 0, 0.1, ... 1. NaN if nothing is true.

    Manning, Raghavan and Schütze (2008), section 8.4. Equal scores are retrieved together.
    """
    _check(score, truth)
    if not truth.any():
        return float("nan")
    order = np.argsort(-score, kind="stable")
    retrieved = np.append(np.flatnonzero(np.diff(score[order])) + 1, len(score))
    hits = np.cumsum(truth[order])[retrieved - 1]
    best_beyond = np.maximum.accumulate((hits / retrieved)[::-1])[::-1]
    return float(best_beyond[np.searchsorted(10 * hits, np.arange(11) * hits[-1])].mean())


def events_found(reported: np.ndarray, truth: np.ndarray, shortest: int) -> np.ndarray:
    """For each true event of `shortest` samples or more, whether any of it was reported."""
    _check(reported, truth)
    first, stop = runs(truth).T
    so_far = np.concatenate(([0], np.cumsum(reported)))
    return (so_far[stop] > so_far[first])[stop - first >= shortest]


def _check(result: np.ndarray, truth: np.ndarray) -> None:
    if truth.ndim != 1 or result.shape != truth.shape:
        raise ValueError(
            f"expected two equal rows, not the shapes {result.shape} and {truth.shape}"
        )
    if truth.dtype != bool:
        raise ValueError(f"the truth must be boolean, not {truth.dtype}")
    if np.isnan(result).any():
        raise ValueError(f"sample {np.isnan(result).argmax()} has the score nan")
