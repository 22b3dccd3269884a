"""The posterior over a track's states, given its cheap features and the answers so far."""

from typing import Any, NamedTuple

import numpy as np

from dpa.chain.contexts import Context, Steps, coupled_steps, plain_steps
from dpa.chain.kernels import condition
from dpa.chain.model import ChainModel
from dpa.chain.track import UNASKED, Track


class Posterior(NamedTuple):
    """A Markov chain in the form that `dpa.chain.kernels` describes."""

    rise: np.ndarray
    fall: np.ndarray
    probability: np.ndarray
    log_evidence: float


class Tables(NamedTuple):
    """A model's probabilities as arrays; `ChainModel` gives the indices."""

    switch: np.ndarray
    detector: np.ndarray
    emission: np.ndarray

    @classmethod
    def of(cls, model: ChainModel) -> "Tables":
        return cls(np.array(model.switch), np.array(model.detector), np.array(model.emission))

    def model(self, **fields: Any) -> ChainModel:
        """A model of these tables and the other `fields`."""
        arrays = {name: array.tolist() for name, array in self._asdict().items()}
        return ChainModel(**(fields | arrays))


class Observed(NamedTuple):
    """Discrete observations at some samples, each with the one before it (or -1)."""

    samples: np.ndarray
    value: np.ndarray
    previous: np.ndarray


class Evidence(NamedTuple):
    """A track and its answers, indexed for one model's structure and edges."""

    steps: Steps
    levels: Observed
    answers: Observed

    @classmethod
    def of(cls, track: Track, answers: np.ndarray, model: ChainModel) -> "Evidence":
        if model.structure == "coupled" and model.edges:
            steps = coupled_steps(track.cheap, track.readable, model.edges[0], model.inverted)
        else:
            steps = plain_steps(track.readable)
        asked = np.flatnonzero((answers != UNASKED) & track.readable)
        previous = np.full(len(asked), UNASKED)
        if model.structure == "dense":
            previous[asked > 0] = answers[asked[asked > 0] - 1]
        return cls(steps, _levels(track, model), Observed(asked, answers[asked], previous))

    def posterior(self, tables: Tables) -> Posterior:
        context, exposure = self.steps
        rates = tables.switch.T.copy()
        rates[:, Context.UNREADABLE] = 0, 1
        likelihood = np.ones((len(context), 2))
        samples, answer, previous = self.answers
        positive = tables.detector[previous + 1]
        likelihood[samples] = np.where(answer[:, None], positive, 1 - positive)
        samples, level, previous = self.levels
        if len(samples):
            likelihood[samples] *= tables.emission[previous + 1, :, level]
        rise, fall = rates[0].take(context) * exposure, rates[1].take(context) * exposure
        return Posterior(*condition(rise, fall, likelihood))


def smooth(track: Track, answers: np.ndarray, model: ChainModel) -> Posterior:
    """The posterior given one class's row of answers. Unreadable samples have probability 0."""
    check_track(track, answers)
    return Evidence.of(track, answers, model).posterior(Tables.of(model))


def check_track(track: Track, answers: np.ndarray) -> None:
    """Raise ValueError unless `answers` is a row of answers about this track."""
    if track.cheap.ndim != 1:
        raise ValueError(f"cheap must have one dimension, not the shape {track.cheap.shape}")
    for name, array in (("cost", track.cost), ("readable", track.readable), ("answers", answers)):
        if array.shape != track.cheap.shape:
            raise ValueError(f"{name} has the shape {array.shape}, but cheap {track.cheap.shape}")
    if track.readable.dtype != bool:
        raise ValueError(f"readable must be boolean, not {track.readable.dtype}")
    if answers.dtype.kind != "i":
        raise ValueError(f"answers must be signed integers, not {answers.dtype}")
    if len(bad := answers[(answers < UNASKED) | (answers > 1)]):
        raise ValueError(f"an answer must be 0, 1 or {UNASKED} for unasked, not {bad[0]}")
    if len(bad := track.cheap[np.isinf(track.cheap) | (track.cheap < 0)]):
        raise ValueError(f"a cheap feature must be finite and not negative, or NaN, not {bad[0]}")


def _levels(track: Track, model: ChainModel) -> Observed:
    if not model.emission:
        nothing = np.empty(0, int)
        return Observed(nothing, nothing, nothing)
    samples = np.flatnonzero(~np.isnan(track.cheap) & track.readable)
    level = np.searchsorted(model.edges, track.cheap[samples])
    previous = np.full(len(samples), -1)
    if model.structure != "independent":
        joined = np.diff(np.cumsum(~track.readable)[samples]) == 0
        previous[1:] = np.where(joined, level[:-1], -1)
    return Observed(samples, level, previous)
