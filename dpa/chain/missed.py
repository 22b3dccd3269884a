"""How many events a scan probably missed.

Real events come in all lengths, and a chain has one. Fitted to sparse answers it takes the length
of the long events, while the brief ones are those that get missed. So where no cheap feature
helps, the estimate uses switching rates measured on pairs of answers one shortest event apart.
"""

import numpy as np

from dpa.chain.contexts import Context
from dpa.chain.em import errors_part
from dpa.chain.inference import Evidence, Tables
from dpa.chain.kernels import hidden_runs
from dpa.chain.model import ChainModel, event_samples
from dpa.planners.interface import UNASKED, Track
from dpa.settings import Settings

_INDEPENDENT_AFTER = 12  # anchors
_PRIOR_WEIGHT = 3.0  # in changes that the pairs would show if they were independent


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
    rise, fall, probability, _ = Evidence.of(track, answers, model).posterior(tables)
    return hidden_runs(rise, fall, probability, reported, event_samples(settings))[1]
