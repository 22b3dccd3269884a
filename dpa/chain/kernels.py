"""Linear-time recurrences over a binary Markov chain.

A chain is two arrays: rise[t] = P(X_t = 1 | X_t-1 = 0) and fall[t] = P(X_t = 0 | X_t-1 = 1).
The state before the first sample is 0, so rise[0] is the prior of the first state. Conditioning
such a chain on evidence about single samples gives another, so priors and posteriors share a form.
"""

import numpy as np
from numba import njit


@njit(cache=True, error_model="numpy")
def condition(
    rise: np.ndarray, fall: np.ndarray, likelihood: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Forward-backward smoothing: Rabiner (1989), eqs. 25, 37 and 38.

    Takes positive likelihood (T, 2). Returns the posterior chain's rise and fall, its marginals
    and the log evidence. Unlike Rabiner we run backward first: dividing his xi by gamma leaves
    transitions that need only beta, and pushing those forward gives gamma. Beta is normalised at
    every step, so no length underflows.
    """
    n = len(rise)
    new_rise, new_fall, probability = np.empty(n), np.empty(n), np.empty(n)
    beta0, beta1, scale, log_evidence = 1.0, 1.0, 1.0, 0.0
    for t in range(n - 1, -1, -1):
        absent, present = likelihood[t, 0] * beta0, likelihood[t, 1] * beta1
        from0 = (1 - rise[t]) * absent + rise[t] * present  # 25
        from1 = fall[t] * absent + (1 - fall[t]) * present
        new_rise[t] = rise[t] * present / from0  # 37 over 38
        new_fall[t] = fall[t] * absent / from1
        beta0, beta1 = 1.0, from1 / from0
        scale *= from0
        if not 1e-100 < scale < 1e100:
            log_evidence += np.log(scale)
            scale = 1.0
    last = 0.0
    for t in range(n):
        last = (1 - last) * new_rise[t] + last * (1 - new_fall[t])
        probability[t] = last
    return new_rise, new_fall, probability, log_evidence + np.log(scale)


@njit(cache=True, error_model="numpy")
def count_switches(
    rise: np.ndarray,
    fall: np.ndarray,
    probability: np.ndarray,
    context: np.ndarray,
    exposure: np.ndarray,
    rates: np.ndarray,
) -> np.ndarray:
    """Expected (switches, chances to switch) by [context, state]: Rabiner's eq. 40b.

    A step offers a chance with probability `exposure`, which is taken at the context's rate. So a
    step that stayed had a chance with probability e(1 - r) / (1 - er).
    """
    counts = np.zeros((2, len(rates), 2))
    last = 0.0
    for t in range(len(rise)):
        for state in range(2):
            there = last if state else 1 - last
            switched = there * (fall[t] if state else rise[t])
            declined = there - switched
            if exposure[t] < 1:
                rate = rates[context[t], state]
                declined *= exposure[t] * (1 - rate) / (1 - exposure[t] * rate)
            counts[0, context[t], state] += switched
            counts[1, context[t], state] += switched + declined
        last = probability[t]
    return counts


@njit(cache=True, error_model="numpy")
def hidden_runs(
    enter: np.ndarray, leave: np.ndarray, inside: np.ndarray, known: np.ndarray, length: int
) -> tuple[np.ndarray, float]:
    """Whole runs of one state that last `length` samples or more and touch no known sample.

    For state 1 pass (rise, fall, probability). Returns the probability that such a run covers
    each sample, and the expected number of them.
    """
    n = len(enter)
    stay = np.empty(n)  # P(the run goes on into t, still hidden)
    ends_hidden = np.empty(n)  # P(a run at t ends before any later known sample)
    ahead = 1.0
    for t in range(n - 1, -1, -1):
        stay[t] = 0.0 if known[t] else 1 - leave[t]
        ends_hidden[t] = ahead
        ahead = leave[t] + stay[t] * ahead

    # Products of `stay` over a sliding window, from the partial products of two blocks.
    to_block_end = np.empty(n)
    for block in range(0, n, length):
        product = 1.0
        for t in range(min(block + length, n) - 1, block - 1, -1):
            to_block_end[t] = product
            product *= stay[t]

    cover = np.zeros(n)
    begins = np.zeros(n)  # P(such a run begins at t)
    grown, from_block_start, phase = 0.0, 1.0, 0
    for t in range(n):
        from_block_start = stay[t] * (from_block_start if phase else 1.0)
        phase = phase + 1 if phase + 1 < length else 0
        grown *= stay[t]
        first = t - length + 1
        if first >= 0 and not known[first]:
            entered = enter[first] * (1 - inside[first - 1]) if first else inside[0]
            lasted = entered * to_block_end[first] * (from_block_start if phase else 1.0)
            begins[first] = lasted * ends_hidden[t]
            grown += lasted
        if grown < 1e-30:  # denormal numbers are slow
            grown = 0.0
        cover[t] = grown * ends_hidden[t]

    young, total = 0.0, 0.0  # young runs cover t but have not lasted `length` yet
    for t in range(n):
        total += begins[t]
        young += begins[t]
        if t >= length - 1:
            young -= begins[t - length + 1]
        cover[t] += max(young, 0.0)
    return cover, total


@njit(cache=True)
def draw_path(rise: np.ndarray, fall: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """The path that these uniform random numbers pick."""
    path = np.empty(len(rise), np.int8)
    present = False
    for t in range(len(rise)):
        present = uniform[t] >= fall[t] if present else uniform[t] < rise[t]
        path[t] = present
    return path
