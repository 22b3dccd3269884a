"""The benchmark archive as recorded cases, and 4-fold cross-validation over them."""

import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from dpa.chain.track import Track
from dpa.detectors.labels import read_labels
from dpa.evaluation.cases import Case
from dpa.evaluation.footage import record_cases
from dpa.evaluation.training import fit_cases
from dpa.evaluation.trial import run_trial
from dpa.settings import Settings

SHARED = Path(__file__).resolve().parents[3] / "shared"
FOLDS = 4


def recorded(archive: Path, cache: Path, rate: float | None = None) -> list[Case]:
    """One case per camera: the motion detector's answers, or at another `rate` the truth's."""
    file = cache / f"cases-{rate or 'detector'}.pickle"
    if not file.exists():
        if not archive.exists():
            subprocess.run([sys.executable, SHARED / "tools/make_archive.py", archive], check=True)
        sources, labels = [str(archive / "videos")], read_labels(archive / "truth.csv")
        if rate is None:
            cases = list(record_cases(sources, Settings(), {"background", "difference"}, labels))
        else:
            settings = Settings(planner="dpa", sample_rate=rate)
            unasked = record_cases(
                sources, settings, {"difference"}, labels, samples_to_ask=lambda _: np.arange(0)
            )
            cases = list(map(truthful, unasked))
        file.write_bytes(pickle.dumps(cases))
    cases = pickle.loads(file.read_bytes())
    return [_joined(list(own)) for _, own in groupby(cases, lambda case: case.camera)]


def truthful(case: Case) -> Case:
    return case._replace(answers=case.truth.astype(np.int8))


def folds(case: Case) -> list[tuple[list[Case], Case]]:
    """Each quarter of a case, with the other three to train on."""
    bounds = np.linspace(0, case.truth.shape[1], FOLDS + 1).astype(int)
    parts = [_part(case, slice(*bounds[fold : fold + 2]), fold) for fold in range(FOLDS)]
    return [(parts[:fold] + parts[fold + 1 :], part) for fold, part in enumerate(parts)]


def cross_validate(cases, budgets, structure=None, **settings) -> np.ndarray:
    """The mean (average precision, frame error) over all test folds, for each budget."""
    scores = []
    for training, test in (fold for case in cases for fold in folds(case)):
        models = fit_cases(training, Settings(**settings), structure)
        trials = (Settings(budget=budget, chain="fitted", **settings) for budget in budgets)
        scores.append([run_trial([test], trial, models) for trial in trials])
    return np.nanmean([[(s.ap11, s.frame_error) for s in row] for row in scores], axis=0)


def _joined(cases: list[Case]) -> Case:
    def track(feature: str) -> Track:
        parts = [(t.cheap, t.cost, t.readable) for t in (case.tracks[feature] for case in cases)]
        return Track(*map(np.concatenate, zip(*parts, strict=True)), seed=0)

    answers, truth = np.hstack([c.answers for c in cases]), np.hstack([c.truth for c in cases])
    return Case(cases[0].camera, {name: track(name) for name in cases[0].tracks}, answers, truth)


def _part(case: Case, span: slice, seed: int) -> Case:
    tracks = {
        name: replace(
            t, cheap=t.cheap[span], cost=t.cost[span], readable=t.readable[span], seed=seed
        )
        for name, t in case.tracks.items()
    }
    return Case(case.camera, tracks, case.answers[:, span], case.truth[:, span])
