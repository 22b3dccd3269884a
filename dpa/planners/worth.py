"""What one more call is worth at each sample, in samples of error avoided.

The reward is minus the sum of the states' variances, plus a prize for each event, and each gap
between events, that an answer first reveals. Unlike the reward of Chen et al.'s equation 1, it
rises with every informative answer, so looking one call ahead is enough and takes linear time.
"""

import numpy as np
from numba import njit

from dpa.chain.contexts import Context
from dpa.chain.inference import Posterior
from dpa.chain.kernels import condition, hidden_runs
from dpa.chain.model import ChainModel
from dpa.chain.track import UNASKED

# Prizes, in lengths of the shortest event.
EVENT_PRIZE = 7.0
GAP_PRIZE = 1.5
CHECK_PRIZE = 4.0
_RARE_CYCLE = 20.0  # shortest events from the start of one event to the next
_SUSPECTED_ERROR, _LEAST_SUSPECTED = 0.04, 0.005
_DOUBTFUL_VARIANCE = 0.005


class Belief:
    """One class's posterior over a stretch of samples, which answers arriving later refine."""

    def __init__(
        self,
        posterior: Posterior,
        span: slice,
        answers: np.ndarray,
        model: ChainModel,
        shortest: int,
    ) -> None:
        """`answers` are those in `span` that `posterior` already rests on."""
        self.rise, self.fall = posterior.rise[span].copy(), posterior.fall[span]
        self.rise[:1] = posterior.probability[span][:1]
        self.counted = answers != UNASKED
        self.false_alarm, self.hit = model.detector[0]
        # Many answers would have given an erratic detector away.
        self.suspected = max(_SUSPECTED_ERROR * 100 / (100 + model.answers_seen), _LEAST_SUSPECTED)
        self.shortest = shortest
        # Where events come thick and fast, one more is worth little beyond its own samples.
        cycle = sum(1 / rate for rate in model.switch[Context.PLAIN]) / shortest
        self.rarity = 1.0 if model.edges else min(cycle / _RARE_CYCLE, 1)

    def appraise(self, answers: np.ndarray, readable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's worth, and the variance of its state."""
        likelihood = _likelihood(answers, self.counted, self.false_alarm, self.hit)
        rise, fall, present, _ = condition(self.rise, self.fall, likelihood)
        worth = variance_removed(rise, fall, present, readable, self.false_alarm, self.hit)
        risk = _checks(answers, present, self.false_alarm, self.hit, self.suspected, self.shortest)
        worth += self.rarity**2 * CHECK_PRIZE * self.shortest * risk
        events, _ = hidden_runs(rise, fall, present, (answers == 1) | ~readable, self.shortest)
        # A gap that is believed is reported as it is, unless no answer parts two sightings.
        is_settled = (answers == 0) | ((present < 0.5) & ~_between_sightings(answers))
        gaps, _ = hidden_runs(fall, rise, 1 - present, is_settled, self.shortest)
        prize = self.rarity * self.shortest * (self.hit - self.false_alarm)
        return worth + prize * (EVENT_PRIZE * events + GAP_PRIZE * gaps), present * (1 - present)


@njit(cache=True)
def _likelihood(
    answers: np.ndarray, counted: np.ndarray, false_alarm: float, hit: float
) -> np.ndarray:
    likelihood = np.ones((len(answers), 2))
    for t in range(len(answers)):
        if answers[t] != UNASKED and not counted[t]:
            likelihood[t, 0] = false_alarm if answers[t] else 1 - false_alarm
            likelihood[t, 1] = hit if answers[t] else 1 - hit
    return likelihood


@njit(cache=True)
def _between_sightings(answers: np.ndarray) -> np.ndarray:
    between, last = np.zeros(len(answers), np.bool_), -1
    for t in range(len(answers)):
        if answers[t] != UNASKED:
            if last >= 0 and answers[t] == 1:
                between[last:t] = True
            last = t if answers[t] else -1
    return between


@njit(cache=True)
def _checks(
    answers: np.ndarray,
    present: np.ndarray,
    false_alarm: float,
    hit: float,
    suspected: float,
    shortest: int,
) -> np.ndarray:
    """Beside each answer that differs from both its neighbours, the risk of misjudging it.

    Where there is room for one, a whole event or gap hangs on such an answer. So it is judged as
    if the detector erred at the `suspected` rate, which is also how an erratic one comes to light.
    """
    risk = np.zeros(len(answers))
    before, last = -1, -1
    for t in range(len(answers) + 1):
        if t < len(answers) and answers[t] == UNASKED:
            continue
        lone = last >= 0 and (before < 0 or answers[before] != answers[last])
        if lone and (t == len(answers) or answers[t] != answers[last]) and t - before > shortest:
            if answers[last]:
                believed, error = present[last], false_alarm / hit
            else:
                believed, error = 1 - present[last], (1 - hit) / (1 - false_alarm)
            wrong = (1 - believed) * max(suspected / error, 1.0)
            # Only adjacent answers expose errors; ones further off also help to place the edges.
            away = 1 if suspected > _LEAST_SUSPECTED else max(shortest // 2, 1)
            beside = last + away if last + away < t else max(last - away, before + 1)
            risk[beside] = min(wrong / (wrong + believed), believed)
        before, last = last, t
    return risk


@njit(cache=True, error_model="numpy")
def variance_removed(
    rise: np.ndarray,
    fall: np.ndarray,
    present: np.ndarray,
    counts: np.ndarray,
    false_alarm: float,
    hit: float,
) -> np.ndarray:
    """For each j, the expected fall in the sum of Var(X_t), where counts[t], from an answer E_j.

    A binary answer removes Cov(X_t, E_j)^2 / Var(E_j) from Var(X_t), and Cov(X_t, E_j) is
    (hit - false_alarm) Cov(X_t, X_j). Along a binary chain, for s < t,
    Cov(X_s, X_t) = Var(X_s) prod_{s < u <= t} (1 - rise[u] - fall[u]),
    so one pass each way sums the squares for every j.
    """
    removed = np.empty(len(rise))
    after = 0.0
    for t in range(len(rise) - 1, -1, -1):
        removed[t] = after
        after = (1 - rise[t] - fall[t]) ** 2 * (counts[t] + after)
    before = 0.0
    for t in range(len(rise)):
        square = (present[t] * (1 - present[t])) ** 2
        before = before * (1 - rise[t] - fall[t]) ** 2 + counts[t] * square
        yes = false_alarm + (hit - false_alarm) * present[t]
        removed[t] = (before + square * removed[t]) * (hit - false_alarm) ** 2 / (yes * (1 - yes))
    return removed


@njit(cache=True)
def best_of_sections(
    worth: np.ndarray, variance: np.ndarray, asked: np.ndarray, price: float
) -> np.ndarray:
    """The best sample of each section between answers, where it is worth `price` or more.

    Two sections that meet at a doubtful answer would both pay to check it, so only the better goes.
    """
    chosen = np.empty(len(worth), np.int64)
    count, best, rival = 0, -1, False
    for t in range(len(worth) + 1):
        if t < len(worth) and not asked[t]:
            if worth[t] >= price and (best < 0 or worth[t] > worth[best]):
                best = t
            continue
        if best >= 0 and rival and worth[best] <= worth[chosen[count - 1]]:
            best = -1
        elif best >= 0:
            count += not rival
            chosen[count - 1] = best
        rival = best >= 0 and t < len(worth) and variance[t] > _DOUBTFUL_VARIANCE
        best = -1
    return chosen[:count]
