from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from dpa.attention import variational
from dpa.attention.statistics import Statistics
from dpa.attention.variational import Prior
from tests.attention.reference import reference_iteration, reference_mixture
from tests.attention.scenes import clusters


def random_prior(rng, dimensions):
    root = rng.normal(size=(dimensions, dimensions))
    return Prior(
        concentration=rng.uniform(0.3, 3),
        mean=rng.normal(size=dimensions),
        mean_precision=rng.uniform(0.05, 2),
        degrees=dimensions + rng.uniform(0, 3),
        scatter=root @ root.T + np.eye(dimensions),
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 2e-3)])
@pytest.mark.parametrize(("dimensions", "size"), [(1, 30), (2, 448), (7, 1500)])
def test_updates_match_scikit_learn(dimensions, size, dtype, tolerance):
    rng = np.random.default_rng(dimensions)
    points = clusters(rng, 3, dimensions, size)[0].astype(dtype)
    prior = random_prior(rng, dimensions)
    shares = rng.dirichlet(np.full(15, 0.3), size).T
    statistics = Statistics(points)
    exact = points.astype(float)
    model = reference_mixture(exact, shares, prior)

    def close(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)

    offsets = []
    for _ in range(4):
        moments = statistics.moments(shares)
        sticks = variational.update_sticks(moments.counts, prior.concentration)
        components = variational.update_components(moments, prior)
        close(sticks, model.weight_concentration_)
        close(components.means, model.means_)
        close(components.mean_precisions, model.mean_precision_)
        close(components.degrees, model.degrees_of_freedom_)
        close(components.covariances, model.covariances_)

        quadratics = variational.expected_log_joint(sticks, components)
        assignment = statistics.assign(quadratics)
        close(assignment.log_density, model.score_samples(exact))
        their_bound, log_shares = reference_iteration(model, exact)
        shares = np.exp(log_shares)
        close(assignment.responsibilities, shares)

        bound = variational.lower_bound(*statistics.reassign(quadratics), prior)
        offsets.append(bound - their_bound)
    assert np.ptp(offsets) < tolerance * size / 10


def log_joint(points, labels, prior):
    """log p(x, z) by the chain rule: Pólya urns for the sticks and Student's t for the points."""
    dimensions, total = points.shape[1], 0.0
    for n, (point, label) in enumerate(zip(points, labels, strict=True)):
        for stick in range(label + 1):
            taken, left = (
                1 + sum(labels[:n] == stick),
                prior.concentration + sum(labels[:n] > stick),
            )
            total += np.log((taken if stick == label else left) / (taken + left))
        mean, weight, degrees, scatter = prior[1:]
        for earlier in points[:n][labels[:n] == label]:
            scatter = scatter + weight / (weight + 1) * np.outer(earlier - mean, earlier - mean)
            mean, weight, degrees = (
                (weight * mean + earlier) / (weight + 1),
                weight + 1,
                degrees + 1,
            )
        freedom = degrees - dimensions + 1
        shape = scatter * (weight + 1) / (weight * freedom)
        total += stats.multivariate_t(mean, shape, freedom).logpdf(point)
    return total


def test_bound_of_certain_labels_is_their_joint_probability():
    rng = np.random.default_rng(0)
    points, prior = rng.normal(size=(4, 2)), random_prior(rng, 2)
    for labels in map(np.array, product(range(3), repeat=len(points))):
        moments = Statistics(points).moments(np.arange(3)[:, None] == labels)
        bound = variational.lower_bound(moments, 0.0, prior)
        assert bound == pytest.approx(log_joint(points, labels, prior))


def test_noise_acts_like_scattering_each_point():
    rng = np.random.default_rng(0)
    points, noise = rng.normal(size=(50, 2)), np.array([0.5, 2.0])
    shares = rng.dirichlet(np.ones(3), 50).T
    corners = np.vstack([points + noise * signs for signs in product([-1, 1], repeat=2)])
    blurred = Statistics(points, noise).moments(shares)
    scattered = Statistics(corners).moments(np.tile(shares, 4) / 4)
    np.testing.assert_allclose(blurred.scatters, scattered.scatters)


def test_digamma_matches_scipy():
    x = np.geomspace(1e-3, 1e7, 200)
    np.testing.assert_allclose(variational.digamma(x), special.digamma(x), atol=1e-11)
