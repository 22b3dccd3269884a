"""A Dirichlet-process mixture of Gaussians, fitted to any array by variational inference."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpa.attention.statistics import Assignment, Statistics
from dpa.attention.variational import (
    Components,
    Moments,
    Prior,
    expected_log_joint,
    log_marginals,
    lower_bound,
    pool,
    update_components,
    update_sticks,
)
from dpa.errors import UsageError

TRUNCATION = 15
CONCENTRATION = 1.0
_MERGE_CANDIDATES = 4
_ITERATIONS_TO_JUDGE_A_MERGE = 4


class Mixture(NamedTuple):
    """A fitted mixture, its largest component first."""

    counts: np.ndarray  # the expected number of points in each component, (K,)
    sticks: np.ndarray  # Beta parameters, (2, K)
    components: Components
    noise: np.ndarray  # each coordinate's standard error, (D,)
    bounds: np.ndarray  # the lower bound after each iteration or accepted merge
    converged: bool

    @property
    def weights(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def n_components(self) -> int:
        """How many components hold at least one point, to the nearest point."""
        return max(1, int((self.counts >= 0.5).sum()))

    def assign(self, points: ArrayLike) -> Assignment:
        """Each point's responsibilities, and the variational bound on its log density."""
        statistics = Statistics(_checked(points, len(self.noise)), self.noise)
        return statistics.assign(expected_log_joint(self.sticks, self.components))


class Step(NamedTuple):
    """Where an iteration leaves the fit."""

    moments: Moments
    bound: float


def fit_mixture(
    points: ArrayLike,
    *,
    truncation: int = TRUNCATION,
    prior: Prior | None = None,
    noise: ArrayLike | None = None,
    start: Mixture | ArrayLike | None = None,
    tolerance: float = 1e-4,
    max_iterations: int = 500,
    merge: bool = True,
) -> Mixture:
    """Fit points (N, D), in float32 if they are float32 and otherwise in float64.

    `start` is an earlier mixture, or responsibilities (K, N); either sets the truncation. The fit
    ends when an iteration raises the bound by under `tolerance` nats a point. With `merge`, it then
    joins two components and goes on, for as long as that raises the bound: coordinate ascent
    alone takes thousands of iterations to empty a redundant component.
    """
    points = _checked(points, len(start.noise) if isinstance(start, Mixture) else None)
    if truncation < 1 or max_iterations < 1:
        raise UsageError("truncation and max_iterations must be at least 1")
    prior = default_prior(points) if prior is None else _checked_prior(prior, points.shape[1])
    errors = _standard_errors(points, noise)
    statistics = Statistics(points, errors)
    moments = statistics.moments(_first_responsibilities(points, statistics, start, truncation))

    bounds: list[float] = []
    converged = False
    while not converged and len(bounds) < max_iterations:
        step = iterate(statistics, moments, prior)
        if bounds and step.bound - bounds[-1] <= tolerance * len(points):
            merged = _merged(statistics, step, prior) if merge else None
            converged = merged is None
            step = merged or step
        moments = step.moments
        bounds.append(step.bound)

    sticks = update_sticks(moments.counts, prior.concentration)
    components = update_components(moments, prior)
    return Mixture(moments.counts, sticks, components, errors, np.array(bounds), converged)


def default_prior(points: np.ndarray) -> Prior:
    """A weak prior on the points' own scale, so that units do not matter."""
    return weak_prior(points.mean(axis=0, dtype=float), _spread(points) / 3)


def weak_prior(mean: np.ndarray, widths: np.ndarray) -> Prior:
    """Components about `widths` wide, anywhere around `mean`; worth one point."""
    return Prior(CONCENTRATION, mean, 0.01, len(mean) + 2.0, np.diag(np.square(widths)))


def iterate(statistics: Statistics, moments: Moments, prior: Prior) -> Step:
    """An M step, an E step and the bound."""
    sticks = update_sticks(moments.counts, prior.concentration)
    quadratics = expected_log_joint(sticks, update_components(moments, prior))
    moments, entropy = statistics.reassign(quadratics)
    # Of all orders, largest first has the highest bound under the stick-breaking prior.
    moments = moments.take(np.argsort(-moments.counts, kind="stable"))
    return Step(moments, lower_bound(moments, entropy, prior))


def _merged(statistics: Statistics, step: Step, prior: Prior) -> Step | None:
    """A better fit with two components joined, if the most alike pairs give one."""
    moments = step.moments
    first, second = np.triu_indices(int((moments.counts > 0.01).sum()), 1)
    pairs = pool(moments.take(first), moments.take(second))
    # Joined, two halves of one Gaussian lose about as much likelihood as they gain in weight.
    apart = log_marginals(moments, prior) + moments.counts * np.log(moments.counts + 1e-9)
    joined = log_marginals(pairs, prior) + pairs.counts * np.log(pairs.counts)
    gains = joined - apart[first] - apart[second]
    for pair in np.argsort(-gains, kind="stable")[:_MERGE_CANDIDATES]:
        trial = moments.take(np.arange(len(moments.counts)))
        for field, pooled in zip(trial, pairs, strict=True):
            field[first[pair]], field[second[pair]] = pooled[pair], 0
        for _ in range(_ITERATIONS_TO_JUDGE_A_MERGE):
            trial, bound = iterate(statistics, trial, prior)
            if bound > step.bound:
                return Step(trial, bound)
    return None


def _first_responsibilities(
    points: np.ndarray, statistics: Statistics, start: Mixture | ArrayLike | None, truncation: int
) -> np.ndarray:
    if start is None:
        return np.arange(truncation)[:, None] == nearest_seeds(points / _spread(points), truncation)
    if isinstance(start, Mixture):
        quadratics = expected_log_joint(start.sticks, start.components)
        return statistics.assign(quadratics).responsibilities
    given = np.asarray(start, float)
    if given.ndim != 2 or given.shape[1] != len(points):
        raise UsageError(f"start must have shape (components, {len(points)}), not {given.shape}")
    if not ((given >= 0).all() and np.allclose(given.sum(axis=0), 1, atol=1e-4)):
        raise UsageError("each point's responsibilities in start must be shares that sum to 1")
    return given


def nearest_seeds(points: np.ndarray, count: int) -> np.ndarray:
    """Each point's nearest of `count` k-means++ seeds, drawn the same way in every run."""
    columns = np.ascontiguousarray(points.T)
    labels = np.zeros(len(points), int)
    nearest = np.square(columns - columns[:, :1]).sum(axis=0)
    for label in range(1, count):
        draw = label * (5**0.5 - 1) / 2 % 1  # evenly spread, and no generator's state to vary
        cumulative = nearest.cumsum()
        seed = np.searchsorted(cumulative, draw * cumulative[-1])
        distances = np.square(columns - columns[:, seed, None]).sum(axis=0)
        labels[distances < nearest] = label
        np.minimum(nearest, distances, out=nearest)
    return labels


def _spread(points: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, or 1 for a constant column."""
    return np.where(np.ptp(points, axis=0) > 0, points.std(axis=0, dtype=float), 1.0)


def _standard_errors(points: np.ndarray, noise: ArrayLike | None) -> np.ndarray:
    if noise is None:  # the narrowest component that the expanded products can represent
        return 10 * np.sqrt(np.finfo(points.dtype).eps) * _spread(points)
    errors = np.asarray(noise, float)
    if errors.shape not in ((), points.shape[1:]) or not ((errors >= 0) & (errors < np.inf)).all():
        raise UsageError("noise must be one standard error of 0 or more, or one for each column")
    return np.broadcast_to(errors, points.shape[1:])


def _checked(values: ArrayLike, dimensions: int | None) -> np.ndarray:
    """Finite points (N, D), each column contiguous."""
    points = np.asarray(values)
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or points.size == 0 or points.dtype.kind not in "biuf":
        raise UsageError(
            f"points must be numbers of shape (N, D), not {points.dtype} {points.shape}"
        )
    if dimensions not in (None, points.shape[1]):
        raise UsageError(f"the mixture has {dimensions} dimensions, the points {points.shape[1]}")
    points = np.asfortranarray(points, np.float32 if points.dtype == np.float32 else float)
    if not np.abs(points).max() < np.finfo(points.dtype).max ** 0.4:
        raise UsageError(f"points must be finite, and small enough to square in {points.dtype}")
    return points


def _checked_prior(prior: Prior, dimensions: int) -> Prior:
    mean, scatter = np.asarray(prior.mean, float), np.asarray(prior.scatter, float)
    if mean.shape != (dimensions,) or scatter.shape != (dimensions, dimensions):
        raise UsageError(f"the prior's mean and scatter must have {dimensions} dimensions")
    if not (prior.concentration > 0 and prior.mean_precision > 0):
        raise UsageError("the prior's concentration and mean_precision must be positive")
    if not prior.degrees > dimensions - 1:
        raise UsageError(f"the prior's degrees must be above {dimensions - 1}, not {prior.degrees}")
    if not (np.isfinite([mean, *scatter]).all() and np.linalg.eigvalsh(scatter)[0] > 0):
        raise UsageError("the prior must be finite, and its scatter positive definite")
    return prior._replace(mean=mean, scatter=scatter)
