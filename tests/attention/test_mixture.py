import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from dpa.attention.mixture import default_prior, fit_mixture
from dpa.errors import UsageError
from tests.attention.scenes import clusters


@pytest.mark.parametrize("seed", range(18))
def test_known_mixtures_are_recovered(seed):
    rng = np.random.default_rng(seed)
    count = 1 + seed % 6
    points, labels, means = clusters(rng, count, rng.integers(1, 8), 1000)
    points = points.astype([np.float32, np.float64][seed // 6 % 2])
    mixture = fit_mixture(points)
    assert mixture.converged
    assert mixture.n_components == count
    assert adjusted_rand_score(labels, mixture.assign(points).responsibilities.argmax(0)) > 0.99
    distances = np.linalg.norm(means[:, None] - mixture.components.means[:count], axis=2)
    assert distances.min(axis=1).max() < 0.6
    assert mixture.weights[distances.argmin(axis=1)] == pytest.approx(
        np.bincount(labels) / len(labels), abs=0.005
    )


@pytest.mark.parametrize(("dtype", "rounding"), [(np.float64, 1e-10), (np.float32, 1e-5)])
@pytest.mark.parametrize("seed", range(6))
def test_bound_never_falls(seed, dtype, rounding):
    rng = np.random.default_rng(seed)
    shape = (400, 1 + seed)
    points = [rng.uniform(size=shape), rng.exponential(size=shape), rng.standard_t(3, shape)]
    bounds = fit_mixture(
        points[seed % 3].astype(dtype), noise=0.02 * seed, tolerance=1e-6, max_iterations=60
    ).bounds
    assert len(bounds) > 5
    assert np.diff(bounds).min() > -rounding * shape[0]


def test_a_warm_start_follows_a_small_change_quickly():
    points = clusters(np.random.default_rng(0), 4, 3, 2000)[0]
    earlier = fit_mixture(points)
    warm, cold = fit_mixture(points + 0.5, start=earlier), fit_mixture(points + 0.5)
    assert len(warm.bounds) <= 3 < len(cold.bounds)
    assert warm.components.means[:4] == pytest.approx(earlier.components.means[:4] + 0.5, abs=0.01)


def test_given_responsibilities_set_the_truncation():
    points, labels, _ = clusters(np.random.default_rng(0), 3, 2, 300)
    mixture = fit_mixture(points, start=np.eye(3)[labels].T)
    assert mixture.counts == pytest.approx(sorted(np.bincount(labels), reverse=True), abs=0.1)


def test_units_and_origin_do_not_matter():
    points = clusters(np.random.default_rng(1), 3, 2, 500)[0]
    moved = points * [1e-6, 1e6] + [5, -1e9]
    assert fit_mixture(moved).counts == pytest.approx(fit_mixture(points).counts, abs=0.01)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize(
    ("points", "count"),
    [
        (np.array([[1, 2, 3]]), 1),
        (np.full((100, 2), 7), 1),
        (np.repeat([[0, 0], [9, 9]], 5000, axis=0), 2),
        (np.repeat([0, 50, 100], 40), 3),
    ],
)
def test_degenerate_points_give_a_finite_fit(points, count, dtype):
    mixture = fit_mixture(points.astype(dtype))
    assert mixture.n_components == count
    assert np.isfinite(mixture.bounds).all()
    assert np.isfinite(mixture.assign(points).log_density).all()


POINTS = np.arange(12.0).reshape(6, 2)
PRIOR = default_prior(POINTS)


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        (np.empty((0, 2)), {}, "shape"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        (["a", "b"], {}, "numbers"),
        ([1.0, np.nan], {}, "finite"),
        (np.float32([1, 1e30]), {}, "small enough"),
        (POINTS, {"truncation": 0}, "at least 1"),
        (POINTS, {"noise": [1, 2, 3]}, "one for each column"),
        (POINTS, {"noise": -1}, "0 or more"),
        (POINTS, {"start": np.ones((3, 5))}, "shape"),
        (POINTS, {"start": np.ones((3, 6))}, "sum to 1"),
        (POINTS, {"prior": PRIOR._replace(mean=np.zeros(3))}, "2 dimensions"),
        (POINTS, {"prior": PRIOR._replace(concentration=0)}, "positive"),
        (POINTS, {"prior": PRIOR._replace(degrees=1)}, "above 1"),
        (POINTS, {"prior": PRIOR._replace(scatter=np.ones((2, 2)))}, "positive definite"),
    ],
)
def test_bad_input_names_its_cause(points, options, cause):
    with pytest.raises(UsageError, match=cause):
        fit_mixture(points, **options)


def test_a_mixture_refuses_points_of_another_dimension():
    with pytest.raises(UsageError, match="2 dimensions, the points 3"):
        fit_mixture(POINTS).assign(np.ones((4, 3)))
