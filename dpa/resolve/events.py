"""From a sheet to one class's events and timeline."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dpa.chain.events import Event
from dpa.chain.model import ChainModel
from dpa.chain.track import UNASKED
from dpa.detectors.stationary import Parked
from dpa.question import Question
from dpa.results.schema import Row
from dpa.sheet import Sheet, Sighting

_FAINT_MOTION = 0.75
_PROBABILITY_BANDS = (0.1, 0.5, 0.9)


class Resolved(NamedTuple):
    said: np.ndarray  # the detector's answers
    probability: np.ndarray
    edges_s: np.ndarray  # where each sample starts, and the last ends
    events: list[tuple[Event, list[Sighting]]]
    expected_missed_events: float


def resolve_class(
    question: Question, sheet: Sheet, find: str, model: ChainModel, parked: Sequence[Parked]
) -> Resolved:
    settings = question.settings
    (said,) = sheet.answers([find], parked)
    probability, candidates, missed = sheet.resolve(said, model, settings)
    edges_s, events = _edges_s(sheet, 1 / settings.sample_rate), []
    for event in candidates:
        sightings = sheet.sightings(find, event, parked)
        score = max(box.score for _, box in sightings)
        # Motion that is both brief and faint is a glint or a ripple. Either alone may be somebody.
        is_brief = (
            edges_s[event.stop_sample] - edges_s[event.first_sample] < settings.min_event_s / 2
        )
        if not (question.is_motion and is_brief and score < _FAINT_MOTION):
            # The chain says whether the detector would agree; the score, whether it is right.
            events.append((event._replace(confidence=event.confidence * score), sightings))
    return Resolved(said, probability, edges_s, events, float(missed))


def timeline(resolved: Resolved, readable: np.ndarray, edges_s: Sequence[float]) -> list[Row]:
    """Runs of samples that are alike in readability, answer and band of probability."""
    said, probability = resolved.said, resolved.probability
    band = np.where(readable, np.digitize(probability, _PROBABILITY_BANDS), -1)
    cuts = 1 + np.flatnonzero((band[1:] != band[:-1]) | (said[1:] != said[:-1]))
    bounds = [0, *cuts.tolist(), len(band)]
    means = np.add.reduceat(probability, bounds[:-1]) / np.diff(bounds)
    return [
        {
            "start_s": edges_s[first],
            "end_s": edges_s[stop],
            "probability": round(mean, 4) if readable[first] else None,
            "looked": bool(said[first] != UNASKED),
            "readable": bool(readable[first]),
        }
        for (first, stop), mean in zip(pairwise(bounds), means.tolist(), strict=True)
    ]


def _edges_s(sheet: Sheet, step_s: float) -> np.ndarray:
    """Half way between the frames that were seen."""
    grid_s = np.arange(len(sheet.times_s)) * step_s
    times_s = sheet.times_s.clip(grid_s - step_s / 2, grid_s + step_s / 2)
    return np.concatenate([[0], (times_s[1:] + times_s[:-1]) / 2, [sheet.duration_s]]).round(3)
