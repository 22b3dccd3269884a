"""Made-up cameras, and a scan of them on plain arrays."""

from typing import NamedTuple

import numpy as np

from dpa.chain.events import resolve
from dpa.evaluation.cases import Case
from dpa.planners import planner_for
from dpa.planners.arrays import Subject, run_planner, track_of
from dpa.settings import Settings

SURVEY_STEP = 6


def presence(length, seed, gap=200, event=30):
    """Events and gaps of 7 samples or more, with about these mean lengths."""
    rng = np.random.default_rng(seed)
    lengths = 7 + rng.exponential([gap - 7, event - 7], (length // 14 + 1, 2)).astype(int)
    return np.repeat(np.arange(lengths.size) % 2 == 1, lengths.ravel())[:length]


def spans(length, *events):
    present = np.zeros(length, bool)
    for first, stop in events:
        present[first:stop] = True
    return present


def surveyed(cheap, seed=0):
    """A track whose feature is known on every sixth sample."""
    return track_of(np.where(np.arange(len(cheap)) % SURVEY_STEP, np.nan, cheap), seed)


def blind(length, seed=0):
    return track_of(np.full(length, np.nan), seed)


def cases_of(present, cheap=None, part=3600):
    cheap = np.full(len(present), np.nan) if cheap is None else cheap
    cases = []
    for first in range(0, len(present), part):
        track, truth = surveyed(cheap[first : first + part], first), present[first : first + part]
        cases.append(Case("camera", {"none": track}, truth[None].astype(np.int8), truth[None]))
    return cases


class Scanned(NamedTuple):
    batches: list
    answers: np.ndarray
    models: list
    resolution: object

    @property
    def calls(self):
        return sum(map(len, self.batches))

    @property
    def events(self):
        return [event[:2] for event in self.resolution.events]


def scan(tracks, said, budget=None, cameras=None, fitted=None, **settings):
    """`said` holds the detector's answers for each track, as one row or a row per class."""
    settings = Settings(**settings)
    said = [np.atleast_2d(rows).astype(np.int8) for rows in said]
    batches = [[] for _ in tracks]

    def subject(index):
        def ask(samples):
            assert len(samples) and tracks[index].readable[samples].all()
            batches[index].append(samples.tolist())
            return said[index][:, samples]

        return Subject(tracks[index], ask, cameras[index] if cameras else None)

    subjects = [subject(index) for index in range(len(tracks))]
    outcomes = run_planner(planner_for(settings), subjects, budget, len(said[0]), fitted)
    return [
        Scanned(asked, answers, models, resolve(track, answers[0], models[0], settings))
        for track, asked, (answers, models) in zip(tracks, batches, outcomes, strict=True)
    ]
