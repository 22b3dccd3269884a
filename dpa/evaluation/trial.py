"""One planner at one budget, run through the pipeline on recorded answers and scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dpa.chain.model import ChainModel, event_samples
from dpa.detectors.spec import DetectorSpec
from dpa.engine.local import LocalEngine
from dpa.evaluation.cases import Case
from dpa.evaluation.metrics import average_precision_11, events_found
from dpa.pieces import Piece
from dpa.pipeline import Pipeline
from dpa.planners.fitted import fitted_models
from dpa.question import Question
from dpa.resolve.events import resolve_class
from dpa.settings import Settings

_FAULTLESS = DetectorSpec("labels", None, "trace", 1, 0.5)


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
    replays = {f"{number:09}": case.replay(settings) for number, case in enumerate(cases)}
    detector = cases[0].seen.detector if cases[0].seen else _FAULTLESS
    models = [model.to_json() for model in fitted] if fitted else fitted_models(settings)
    question = Question(settings, detector, "", models, calls=budget, replays=replays)
    pieces = [
        Piece(uri, case.camera, recorded_s=case.seen.start_s if case.seen else None)
        for uri, case in zip(replays, cases, strict=True)
    ]
    pipeline = Pipeline(question, LocalEngine().load(pieces))
    pipeline.index()
    pipeline.ask()

    probabilities, truths, founds, expected, calls = [], [], [], 0.0, 0.0
    for case, piece in zip(cases, sorted(pipeline.pieces.pieces, key=lambda p: p.uri), strict=True):
        if piece.failure:
            raise piece.failure.error()
        calls += piece.costs.get("detector_calls", 0)
        sheet = replays[piece.uri].sheet
        for find, truth, model in zip(settings.find, case.truth, piece.models, strict=True):
            resolved = resolve_class(
                question, sheet, find, ChainModel.from_json(model), piece.parked
            )
            reported = np.zeros(len(truth), bool)
            for (first, stop, _), _ in resolved.events:
                reported[first:stop] = True
            probabilities.append(resolved.probability[case.readable])
            truths.append(truth[case.readable])
            founds.append(events_found(reported, truth, event_samples(settings)))
            expected += resolved.expected_missed_events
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
