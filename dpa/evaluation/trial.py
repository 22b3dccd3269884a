"""One planner at one budget, run on recorded answers and scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dpa.chain.events import resolve
from dpa.chain.model import ChainModel, event_samples
from dpa.evaluation.cases import Case
from dpa.evaluation.metrics import average_precision_11, events_found
from dpa.planners import planner_for
from dpa.planners.arrays import Subject, run_planner
from dpa.planners.choices import cheap_feature_for
from dpa.settings import Settings


class Score(NamedTuple):
    """Shares are of the readable samples, and NaN where there is nothing to count."""

    planner: str
    budget: float  # NaN without one
    calls: float
    frame_error: float
    event_recall: float
    ap11: float
    missed_events: int
    expected_missed_events: float


def run_trial(
    cases: Sequence[Case], settings: Settings, fitted: Sequence[ChainModel] | None = None
) -> Score:
    """Try `settings.planner` at `settings.budget`. It sees an answer only by a counted call."""
    samples = sum(int(case.readable.sum()) for case in cases)
    if not samples:
        raise ValueError("there is no readable sample to try a planner on")
    share, budget = settings.cap or (None, None)
    if share is not None:
        budget = int(share * samples + 1e-9)
    calls = 0

    def subject(case: Case) -> Subject:
        def ask(batch: np.ndarray) -> np.ndarray:
            nonlocal calls
            calls += len(batch)
            return case.answers[:, batch]

        return Subject(case.track(cheap_feature_for(settings)), ask, case.camera)

    subjects = [subject(case) for case in cases]
    outcomes = run_planner(planner_for(settings), subjects, budget, len(cases[0].truth), fitted)

    probabilities, truths, founds, expected = [], [], [], 0.0
    for case, (track, _, _), (answers, models) in zip(cases, subjects, outcomes, strict=True):
        for truth, row, model in zip(case.truth, answers, models, strict=True):
            resolution = resolve(track, row, model, settings)
            reported = np.zeros(len(truth), bool)
            for first, stop, _ in resolution.events:
                reported[first:stop] = True
            probabilities.append(resolution.probability[track.readable])
            truths.append(truth[track.readable])
            founds.append(events_found(reported, truth, event_samples(settings)))
            expected += resolution.expected_missed_events
    probability, truth, found = map(np.concatenate, (probabilities, truths, founds))
    return Score(
        planner=settings.planner,
        budget=share or (budget or np.nan) / samples,
        calls=calls / samples,
        frame_error=float(np.mean((probability > 0.5) != truth)),
        event_recall=float(found.mean()) if len(found) else np.nan,
        ap11=average_precision_11(probability, truth),
        missed_events=int((~found).sum()),
        expected_missed_events=expected,
    )
