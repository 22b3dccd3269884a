"""From answers to events."""

from typing import NamedTuple

import numpy as np

from dpa.chain.calibration import adapt
from dpa.chain.inference import smooth
from dpa.chain.missed import expected_missed
from dpa.chain.model import ChainModel, event_samples
from dpa.chain.track import UNASKED, Track
from dpa.settings import Settings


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
