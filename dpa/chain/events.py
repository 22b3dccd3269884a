"""From answers to events."""

from typing import NamedTuple

import numpy as np

from dpa.chain.calibration import adapt
from dpa.chain.inference import smooth
from dpa.chain.missed import expected_missed
from dpa.chain.model import ChainModel, event_samples
from dpa.chain.track import UNASKED, Track
from dpa.settings import Settings

_JUST_LIKELY = 0.51
_LAPSE_S = 10.0


class Event(NamedTuple):
    first_sample: int
    stop_sample: int  # one past the last
    confidence: float  # the highest probability within it


class Resolution(NamedTuple):
    probability: np.ndarray  # that something is in view, per sample
    events: list[Event]
    expected_missed_events: float  # of min_event_s or more, in the readable footage


def resolve(track: Track, answers: np.ndarray, model: ChainModel, settings: Settings) -> Resolution:
    """The events of one class. Each holds a positive answer: the cheap feature alone makes none."""
    model = adapt(model, track, answers, settings.sample_rate)
    probability = smooth(track, answers, model).probability
    if model.structure == "coupled":
        _hold_between_answers(probability, track, answers, model, _LAPSE_S * settings.sample_rate)
    shortest = event_samples(settings)
    present = probability > 0.5
    _overrule_lone_answers(present, answers, shortest)
    present = bridge_gaps(present & track.readable, track.readable, settings)

    events = []
    for first, stop in runs(present).tolist():
        if (answers[first:stop] == 1).any():
            events.append(Event(first, stop, float(probability[first:stop].max())))
        else:
            present[first:stop] = False
    return Resolution(
        probability, events, expected_missed(track, answers, model, present, settings)
    )


def runs(mask: np.ndarray) -> np.ndarray:
    """The half-open (first, stop) of each run of True, shaped (runs, 2)."""
    padded = np.concatenate(([False], mask, [False]))
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def bridge_gaps(present: np.ndarray, readable: np.ndarray, settings: Settings) -> np.ndarray:
    """`present` with its readable gaps of up to `merge_gap_s` filled."""
    bridged = present.copy()
    gaps = runs(present).ravel()[1:-1].reshape(-1, 2)
    short = gaps[:, 1] - gaps[:, 0] <= settings.merge_gap_s * settings.sample_rate + 1e-9
    for first, stop in gaps[short].tolist():
        bridged[first:stop] = readable[first:stop].all()
    return bridged


def _hold_between_answers(
    probability: np.ndarray, track: Track, answers: np.ndarray, model: ChainModel, lapse: float
) -> None:
    """Between two answers that agree, a change needs evidence: the cheap feature changing too.

    A chain forgets at one steady rate, but real events and gaps that have lasted tend to go on.
    """
    asked = np.flatnonzero((answers != UNASKED) & track.readable)
    believed = np.where((probability[asked] > 0.5) == answers[asked], answers[asked], UNASKED)
    strays = np.cumsum(np.diff(probability > 0.5, prepend=False))[asked]
    is_doubted = (believed[1:] == believed[:-1]) & (believed[1:] != UNASKED) & (np.diff(strays) > 0)
    for first, last in zip(asked[:-1][is_doubted], asked[1:][is_doubted], strict=True):
        span = slice(first, last + 1)
        cheap = track.cheap[span][~np.isnan(track.cheap[span])]
        is_quiet = (cheap > (model.edges or [0])[0]) == model.inverted
        # For a moment it may lose somebody who stands still or is half hidden.
        is_brief = answers[first] and (last - first) * is_quiet.sum() < lapse * len(cheap)
        if (len(set(is_quiet)) < 2 or is_brief) and track.readable[span].all():
            low, high = (_JUST_LIKELY, 1) if answers[first] else (0, 1 - _JUST_LIKELY)
            probability[span] = probability[span].clip(low, high)


def _overrule_lone_answers(present: np.ndarray, answers: np.ndarray, shortest: int) -> None:
    """One answer makes no event and no gap where its neighbours leave no room for a real one."""
    asked = np.flatnonzero(answers != UNASKED)
    said = answers[asked]
    lone = (said[1:-1] != said[:-2]) & (said[1:-1] != said[2:])
    cramped = asked[2:] - asked[:-2] - 1 < shortest
    overruled = -1
    for before in np.flatnonzero(lone & cramped).tolist():
        if before != overruled:  # a neighbour that was overruled is no witness
            present[asked[before] + 1 : asked[before + 2]] = said[before]
            overruled = before + 1
