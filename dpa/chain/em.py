"""Expectation-maximisation over the whole chain, with priors.

Which samples were asked depends only on what had been observed, so the likelihood needs no
correction for it, whereas counting the anchors would be biased.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dpa.chain.contexts import Context
from dpa.chain.inference import Evidence, Posterior, Tables
from dpa.chain.kernels import count_switches
from dpa.chain.model import ChainModel
from dpa.chain.priors import prior_weights

_MAX_ROUNDS = 40
_TOLERANCE = 0.01  # nats
_ERRATIC = 0.06  # below this error rate, flickers are taken to be real
_ERRING = (0.1, 0.9)  # the prior of a detector that is suspected
_PROOF = 4.0  # nats
_CALM = 3  # answers on each side that agree
_POOLING = 20  # answers that the other state's calm is worth
_LEAST = 1e-7
# However clean the answers were, the next may be wrong. At 0.5 the states would swap meaning.
_FALSE_ALARMS, _HITS = (0.0005, 0.45), (0.55, 0.998)


class Fit(NamedTuple):
    model: ChainModel
    objective: float  # the log evidence, less the cost of leaving the prior


def fit_em(evidence: Evidence, prior: ChainModel, sample_rate: float) -> Fit:
    """The most probable model near `prior`.

    Sparse answers cannot tell a detector's errors from brief events, and calling those errors
    would hide them. So the error rates move only if neighbouring frames are seen to disagree.
    """
    weights = prior_weights(prior, sample_rate)
    held = weights._replace(detector=np.zeros(()))
    trusting = _climb(evidence, prior, held)
    adjacent = np.flatnonzero(np.diff(evidence.answers.samples) == 1)
    first, second = evidence.answers.value[adjacent], evidence.answers.value[adjacent + 1]
    if _is_erratic(prior) or not _disagree(first, second):
        return trusting
    doubting = _climb(evidence, prior.model_copy(update={"detector": (_ERRING,) * 3}), weights)
    if not _is_erratic(doubting.model) or doubting.objective < trusting.objective + _PROOF:
        return trusting

    # That fit takes flicker and brief events for errors too. Errors can neither break calm runs
    # nor part neighbours more often than was seen, less the partings that the chain explains.
    rise, fall = doubting.model.switch[Context.PLAIN]
    present, rates = first.mean(), _errors_in_calm(evidence.answers.value)
    parted = np.mean(first != second) - 2 * rise * fall / (rise + fall)
    for _ in range(3):
        rates *= min(max(parted, _LEAST) / errors_part((rates[0], 1 - rates[1]), present), 1)
    if rates.max() <= _ERRATIC:
        return trusting
    tamed = Tables.of(prior)._replace(detector=np.tile([rates[0], 1 - rates[1]], (3, 1)))
    return Fit(
        _climb(evidence, _bounded(tamed).model(**dict(prior)), held).model, doubting.objective
    )


def _errors_in_calm(answers: np.ndarray) -> np.ndarray:
    """For each state, about the most that can be wrong: how often an answer breaks a run of it.

    Errors strike everywhere. Flicker keeps to the moments when something is barely in view.
    """
    if len(answers) <= 2 * _CALM:
        return np.full(2, 1 / 2)
    middles = answers[_CALM:-_CALM]
    around = np.convolve(answers, np.ones(2 * _CALM + 1), "valid") - middles
    said = [middles[around == 2 * _CALM * state] != state for state in (0, 1)]
    odd, count = np.array([(own.sum(), len(own)) for own in said]).T
    usual = (odd.sum() + 1) / (count.sum() + 2)
    rates = (odd + _POOLING * usual) / (count + _POOLING)
    return rates if rates.max() > 2 * rates.min() else np.full(2, usual)  # less may be chance


def errors_part(detector: Sequence[float], present: float) -> float:
    """The probability that two answers about the same state differ."""
    false_alarm, hit = detector
    return 2 * ((1 - present) * false_alarm * (1 - false_alarm) + present * hit * (1 - hit))


def _is_erratic(model: ChainModel) -> bool:
    false_alarm, hit = model.detector[0]
    return max(false_alarm, 1 - hit) > _ERRATIC


def _disagree(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether pairs of adjacent answers differ more often than states plausibly do."""
    changes = np.count_nonzero(first != second)
    pairs = min(np.count_nonzero(first == state) for state in (0, 1))
    return changes / 2 - np.sqrt(changes) / 2 > 2 * _ERRATIC * pairs + 1


def _climb(evidence: Evidence, prior: ChainModel, weights: Tables) -> Fit:
    """EM. With most states hidden its steps are short, so they are stretched while that pays."""
    centre = Tables.of(prior)

    def assess(tables: Tables) -> tuple[Posterior, float]:
        posterior = evidence.posterior(tables)
        return posterior, posterior.log_evidence - _divergence(centre, tables, weights)

    tables, stretch = centre, 1.0
    posterior, objective = assess(tables)
    for _ in range(_MAX_ROUNDS):
        plain = maximise(evidence, posterior, tables, centre, weights)
        proposal = _stretched(tables, plain, stretch)
        posterior, reached = assess(proposal)
        if stretch > 1 and reached < objective:
            proposal, stretch = plain, 1.0
            posterior, reached = assess(proposal)
        gain, tables, objective = reached - objective, proposal, reached
        if gain < _TOLERANCE and (stretch >= 4 or gain < _TOLERANCE / 10):
            break
        stretch *= 2
    return Fit(tables.model(**dict(prior)), objective)


def maximise(
    evidence: Evidence, posterior: Posterior, current: Tables, centre: Tables, weights: Tables
) -> Tables:
    """The M step: Rabiner (1989), eqs. 40b and 40c, with the prior's pseudo-counts added.

    A detector weight of 0 holds the detector's table fixed.
    """
    rise, fall, probability, _ = posterior
    switches, chances = count_switches(rise, fall, probability, *evidence.steps, current.switch)
    switches[Context.UNREADABLE] = chances[Context.UNREADABLE] = 0
    switch = (switches + weights.switch * centre.switch) / (chances + weights.switch)

    detector = centre.detector
    if weights.detector:
        samples, answer, previous = evidence.answers
        counts = _tally(probability[samples], previous + 1, answer, (3, 2))
        positives = counts[..., 1] + weights.detector * detector
        detector = positives / (counts.sum(axis=-1) + weights.detector)

    emission = centre.emission
    if emission.size:
        samples, level, previous = evidence.levels
        counts = _tally(probability[samples], previous + 1, level, emission.shape[::2])
        emission = counts + weights.emission * emission
    return _bounded(Tables(switch, detector, emission))


def _tally(
    present: np.ndarray, row: np.ndarray, value: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Expected counts by [row, state, value]."""
    cell = row * shape[1] + value
    by_state = [np.bincount(cell, p, shape[0] * shape[1]) for p in (1 - present, present)]
    return np.array(by_state).reshape(2, *shape).swapaxes(0, 1)


def _bounded(tables: Tables) -> Tables:
    emission = tables.emission
    if emission.size:
        emission = np.maximum(emission / emission.sum(axis=-1, keepdims=True), _LEAST)
        emission /= emission.sum(axis=-1, keepdims=True)
    low, high = zip(_FALSE_ALARMS, _HITS, strict=True)
    return Tables(tables.switch.clip(_LEAST, 1 - _LEAST), tables.detector.clip(low, high), emission)


def _stretched(old: Tables, new: Tables, stretch: float) -> Tables:
    if stretch == 1:
        return new

    def further(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a * np.exp((stretch * np.log(b / a)).clip(-3, 3))

    def further_odds(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        odds = further(a / (1 - a), b / (1 - b))
        return odds / (1 + odds)

    switch = further_odds(old.switch, new.switch)
    moved = not np.array_equal(old.detector, new.detector)
    detector = further_odds(old.detector, new.detector) if moved else old.detector
    return _bounded(Tables(switch, detector, further(old.emission, new.emission)))


def _divergence(centre: Tables, tables: Tables, weights: Tables) -> float:
    """Minus the log of the Dirichlet priors, counted from their mode."""

    def one_way(p: np.ndarray, q: np.ndarray, weight: np.ndarray) -> float:
        return float((weight * p * np.log(p / q)).sum())

    total = one_way(centre.emission, tables.emission, weights.emission)
    for p, q, weight in zip(centre[:2], tables[:2], weights[:2], strict=True):
        total += one_way(p, q, weight) + one_way(1 - p, 1 - q, weight)
    return total
