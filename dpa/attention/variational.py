"""Coordinate-ascent updates for a stick-breaking mixture of Gaussians.

The sticks follow Blei and Jordan (2006), the Gaussian-Wishart components Bishop (2006), section
10.2. K counts components and D dimensions. Nothing here depends on the number of points.
"""

import math
from typing import NamedTuple

import numpy as np


class Prior(NamedTuple):
    """The Dirichlet process: its concentration and Gaussian-Wishart base distribution."""

    concentration: float  # α
    mean: np.ndarray  # m0, (D,)
    mean_precision: float  # β0
    degrees: float  # ν0, above D - 1
    scatter: np.ndarray  # inverse of W0, (D, D)


class Moments(NamedTuple):
    """All that the updates need to know of the points: Bishop, eqs. 10.51 to 10.53."""

    counts: np.ndarray  # N_k, (K,)
    means: np.ndarray  # (K, D)
    scatters: np.ndarray  # N_k S_k, (K, D, D)

    def take(self, components: np.ndarray) -> "Moments":
        return Moments(self.counts[components], self.means[components], self.scatters[components])


class Components(NamedTuple):
    """The Gaussian-Wishart posterior of each component."""

    means: np.ndarray  # m_k, (K, D)
    mean_precisions: np.ndarray  # β_k, (K,)
    degrees: np.ndarray  # ν_k, (K,)
    scatters: np.ndarray  # inverse of W_k, (K, D, D)

    @property
    def covariances(self) -> np.ndarray:
        """The inverse of each expected precision."""
        return self.scatters / self.degrees[:, None, None]


class Quadratics(NamedTuple):
    """log ρ_k(x) = peak_k - (x - mean_k)' precision_k (x - mean_k) / 2."""

    peaks: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    precisions: np.ndarray  # (K, D, D)


def update_sticks(counts: np.ndarray, concentration: float) -> np.ndarray:
    """Each stick's Beta parameters, (2, K): γ_k,1 and γ_k,2 of Blei and Jordan.

    Like scikit-learn, we truncate by giving no point to a later component, and do not fix the last
    stick at 1.
    """
    later = counts[::-1].cumsum()[::-1] - counts
    return np.array([1 + counts, concentration + later])


def update_components(moments: Moments, prior: Prior) -> Components:
    """Bishop, eqs. 10.60 to 10.63: the prior's mean counts as β0 more points."""
    pooled = pool(moments, Moments(np.array(prior.mean_precision), prior.mean, prior.scatter))
    return Components(pooled.means, pooled.counts, prior.degrees + moments.counts, pooled.scatters)


def pool(first: Moments, second: Moments) -> Moments:
    """The moments of two sets of points taken together."""
    counts = first.counts + second.counts
    share = first.counts / np.maximum(counts, np.finfo(float).tiny)
    apart = first.means - second.means
    between = (share * second.counts)[:, None, None] * outer(apart)
    means = second.means + share[:, None] * apart
    return Moments(counts, means, first.scatters + second.scatters + between)


def expected_log_joint(sticks: np.ndarray, components: Components) -> Quadratics:
    """Bishop, eqs. 10.46, 10.64 and 10.65, with the stick-breaking E[log π]."""
    dimensions = components.means.shape[1]
    log_taken, log_left = digamma(sticks) - digamma(sticks.sum(axis=0))
    log_weights = log_taken + log_left.cumsum() - log_left
    log_determinants = (
        digamma(_half_degrees(components.degrees, dimensions)).sum(axis=1)
        + dimensions * math.log(2)
        - np.linalg.slogdet(components.scatters)[1]
    )
    spread = dimensions * (math.log(2 * math.pi) + 1 / components.mean_precisions)
    peaks = log_weights + (log_determinants - spread) / 2
    return Quadratics(peaks, components.means, np.linalg.inv(components.covariances))


def lower_bound(moments: Moments, entropy: float, prior: Prior) -> float:
    """Boccignone's eq. 3, constants included, for responsibilities of these moments and entropy.

    Once sticks and components are updated, their terms reduce to ratios of normalisers.
    """
    taken, left = update_sticks(moments.counts, prior.concentration)
    sticks = _log_gamma(taken) + _log_gamma(left) - _log_gamma(taken + left)
    sticks += math.log(prior.concentration)
    return float(entropy + sticks.sum() + log_marginals(moments, prior).sum())


def log_marginals(moments: Moments, prior: Prior) -> np.ndarray:
    """The log likelihood of each component's points, its mean and precision integrated out."""
    dimensions = len(prior.mean)

    def log_normaliser(
        mean_precision: np.ndarray, degrees: np.ndarray, scatter: np.ndarray
    ) -> np.ndarray:
        return (
            _log_gamma(_half_degrees(degrees, dimensions)).sum(axis=-1)
            - degrees / 2 * np.linalg.slogdet(scatter)[1]
            - dimensions / 2 * np.log(mean_precision)
        )

    after = update_components(moments, prior)
    return (
        log_normaliser(after.mean_precisions, after.degrees, after.scatters)
        - log_normaliser(np.array(prior.mean_precision), np.array(prior.degrees), prior.scatter)
        - moments.counts * dimensions / 2 * math.log(math.pi)
    )


def outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, :, None] * vectors[:, None, :]


def digamma(x: np.ndarray) -> np.ndarray:
    """ψ(x) for x > 0, by recurrence and its asymptotic series; scipy is slow to import."""
    steps = np.arange(10.0)
    far = x + len(steps)
    r = 1 / (far * far)
    series = r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240)))
    return np.log(far) - 0.5 / far - series - (1 / (x[..., None] + steps)).sum(axis=-1)


def _log_gamma(x: np.ndarray) -> np.ndarray:
    return np.fromiter(map(math.lgamma, x.ravel().tolist()), float, x.size).reshape(x.shape)


def _half_degrees(degrees: np.ndarray, dimensions: int) -> np.ndarray:
    return (degrees[..., None] - np.arange(dimensions)) / 2
