"""A chain that remembers how long its state has lasted, so that runs can have any lengths.

`hazard[state, age]` is the probability that a run ends after `age + 1` steps, given that it lasted
so long. The last age stands for all later ones. Likelihoods are positive and shaped (T, 2).
"""

import numpy as np
from numba import njit


@njit(cache=True, error_model="numpy")
def count_runs(
    hazard: np.ndarray, start: float, likelihood: np.ndarray, known: np.ndarray, length: int
) -> tuple[np.ndarray, float]:
    """Forward-backward smoothing over (state, age).

    Begins in a new run of ones with probability `start`, and otherwise in an old run of zeros.
    Returns the expected (ends, chances to end) by [state, age], and the expected number of runs of
    ones that last `length` steps or more and touch no known step. `length` is at most the ages.
    """
    n, ages = len(likelihood), hazard.shape[1]
    last = ages - 1
    beta, scaled = np.ones((n, 2, ages)), np.empty((n, 2))
    for t in range(n - 1, -1, -1):
        total = likelihood[t, 0] * beta[t, 0, 0] + likelihood[t, 1] * beta[t, 1, 0]
        scaled[t, 0], scaled[t, 1] = likelihood[t, 0] / total, likelihood[t, 1] / total
        for state in range(2 if t else 0):
            switched, stayed = scaled[t, 1 - state] * beta[t, 1 - state, 0], scaled[t, state]
            for age in range(ages):
                onward = stayed * beta[t, state, min(age + 1, last)]
                ends = hazard[state, age]
                beta[t - 1, state, age] = ends * switched + (1 - ends) * onward

    # The third row is the part of the second whose run has touched no known step.
    alpha = np.zeros((3, ages))
    absent, present = (1 - start) * scaled[0, 0], start * scaled[0, 1]
    total = absent * beta[0, 0, last] + present * beta[0, 1, 0]
    alpha[0, last], alpha[1, 0] = absent / total, present / total
    alpha[2, 0] = 0.0 if known[0] else alpha[1, 0]
    counts, leaving, hidden = np.zeros((2, 2, ages)), np.zeros(2), 0.0
    for t in range(1, n):
        for state in range(2):
            switched, left = scaled[t, 1 - state] * beta[t, 1 - state, 0], 0.0
            for age in range(ages):
                ends = alpha[state, age] * hazard[state, age]
                left += ends
                counts[0, state, age] += ends * switched
                counts[1, state, age] += alpha[state, age] * beta[t - 1, state, age]
            leaving[state] = left
        for age in range(length - 1, ages):
            hidden += alpha[2, age] * hazard[1, age] * scaled[t, 0] * beta[t, 0, 0]
        for row in range(3):
            state = min(row, 1)
            weight = 0.0 if row == 2 and known[t] else scaled[t, state]
            oldest = alpha[row, last] * (1 - hazard[state, last])
            for age in range(last, 0, -1):
                alpha[row, age] = weight * alpha[row, age - 1] * (1 - hazard[state, age - 1])
            alpha[row, 0] = weight * leaving[1 - state]
            alpha[row, last] += weight * oldest
    for age in range(length - 1, ages):
        hidden += alpha[2, age]
    return counts, hidden
