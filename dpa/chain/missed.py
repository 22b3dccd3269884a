"""How many events a scan probably missed.

Real events come in all lengths, and a chain has one. Fitted to sparse answers it takes the length
of the long events, while the brief ones are those that get missed. So where no cheap feature
helps, the estimate learns the lengths of a track's events and gaps from its answers. It starts from
switching rates measured on pairs of anchors one shortest event apart.
"""

import numpy as np

from dpa.chain.contexts import Context
from dpa.chain.em import errors_part
from dpa.chain.inference import Evidence, Tables
from dpa.chain.kernels import hidden_runs
from dpa.chain.lengths import count_runs
from dpa.chain.model import ChainModel, event_samples
from dpa.chain.track import UNASKED, Track
from dpa.settings import Settings

_INDEPENDENT_AFTER = 12  # anchors
_PRIOR_WEIGHT = 3.0  # in changes that the pairs would show if they were independent

# A run's chance of ending is constant between these ages, in shortest events.
_BANDS = np.array([0.5, 1, 2, 4])
# The prior of those chances for gaps and events, over the chain's own. A fit to sparse answers
# overlooks events that are just long enough, so they are taken to end twice as readily.
_TILT = np.array([[1, 1, 1, 1, 1], [1, 1, 2, 1, 1]])
# The weight of that prior, in gaps and in events that end in each band. A short file's few empty
# answers must not outweigh the camera's rate of events.
_PRIOR_ENDS = np.array([[4.0], [0.5]])
_ROUNDS = 12
_STEPS_PER_EVENT = 6  # finer samples are pooled, to bound the time and the memory
_SUREST = 15.0  # nats of evidence about one step


def measure_turnover(model: ChainModel, anchors: np.ndarray, settings: Settings) -> float | None:
    """The `turnover` that matches how often anchors one shortest event apart differ.

    States `lag` apart differ with probability 2p(1 - p)(1 - (1 - turnover)^lag).
    """
    lag = event_samples(settings)
    first, second = anchors[:-lag], anchors[lag:]
    paired = (first != UNASKED) & (second != UNASKED)
    if model.edges or not paired.any():
        return model.turnover
    rise, fall = model.switch[Context.PLAIN]
    by_error = errors_part(model.detector[0], rise / (rise + fall))
    changes = (np.mean(first[paired] != second[paired]) - by_error) * paired.sum()
    # Answers a few anchors apart share their hour's level of activity, and little else.
    said = anchors[anchors != UNASKED]
    apart = min(_INDEPENDENT_AFTER, len(said) - 1)
    if_independent = max(np.mean(said[apart:] != said[:-apart]) - by_error, 0) * paired.sum()
    expected = 1 - (1 - min(model.turnover or rise + fall, 1)) ** lag
    forgotten = (max(changes, 0) + _PRIOR_WEIGHT * expected) / (if_independent + _PRIOR_WEIGHT)
    return float(1 - (1 - min(forgotten, 0.9)) ** (1 / lag))


def expected_missed(
    track: Track, answers: np.ndarray, model: ChainModel, reported: np.ndarray, settings: Settings
) -> float:
    """The expected number of events of `min_event_s` or more that touch no `reported` sample."""
    tables = Tables.of(model)
    plain = tables.switch[Context.PLAIN]
    plain *= max((model.turnover or 0) / plain.sum(), 1)
    evidence, shortest = Evidence.of(track, answers, model), event_samples(settings)
    if model.edges:
        rise, fall, probability, _ = evidence.posterior(tables)
        return hidden_runs(rise, fall, probability, reported, shortest)[1]

    samples, answer, previous = evidence.answers
    positive = tables.detector[previous + 1]
    log_likelihood = np.zeros((len(answers), 2))
    log_likelihood[samples] = np.log(np.where(answer[:, None], positive, 1 - positive))
    step = max(round(shortest / _STEPS_PER_EVENT), 1)
    edges = np.flatnonzero(np.diff(track.readable, prepend=False, append=False))
    stretches = [
        _pooled(log_likelihood[first:stop], reported[first:stop], step)
        for first, stop in edges.reshape(-1, 2).tolist()
    ]
    return _hidden_events(stretches, step * plain, round(shortest / step))


def _pooled(
    log_likelihood: np.ndarray, reported: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """The likelihood of every `step` samples together, and whether any of them is reported."""
    firsts = np.arange(0, len(reported), step)
    pooled = np.add.reduceat(log_likelihood, firsts)
    likelihood = np.exp(np.maximum(pooled - pooled.max(axis=1, keepdims=True), -_SUREST))
    return likelihood, np.logical_or.reduceat(reported, firsts)


def _hidden_events(
    stretches: list[tuple[np.ndarray, np.ndarray]], rates: np.ndarray, shortest: int
) -> float:
    """Fit by EM when gaps and events end, starting from the chain's `rates`, and count."""
    band = np.searchsorted(_BANDS * shortest, np.arange(1, _BANDS[-1] * shortest + 1), "right")
    in_band = np.eye(len(_BANDS) + 1)[band]
    hazard = prior = np.minimum(_TILT * rates[:, None], 0.9)
    start, hidden = rates[0] / rates.sum(), 0.0
    for _ in range(_ROUNDS + 1):
        by_age = hazard.take(band, axis=1)
        counts, hidden = np.zeros((2, *by_age.shape)), 0.0
        for likelihood, reported in stretches:
            own, found = count_runs(by_age, start, likelihood, reported, shortest)
            counts, hidden = counts + own, hidden + found
        ends, chances = counts @ in_band
        hazard = (ends + _PRIOR_ENDS) / (chances + _PRIOR_ENDS / prior)
    return hidden
