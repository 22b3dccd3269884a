import numpy as np
import pytest
from scipy import special, stats

from dpa.attention import posterior
from dpa.attention.proto_objects import Region


def block(top, left, height, width):
    return Region(*np.mgrid[top : top + height, left : left + width].reshape(2, -1))


def test_likelihood_sums_to_one_and_favours_pixels_like_the_object():
    velocity = np.random.default_rng(0).normal(0, 3, (2, 6, 7))
    likelihood = posterior.log_likelihood(velocity, velocity[:, 2, 3])
    distance = np.linalg.norm(velocity - velocity[:, 2:3, 3:4], axis=0)
    assert special.logsumexp(likelihood) == pytest.approx(0, abs=1e-9)
    assert (np.argsort(-likelihood, axis=None) == np.argsort(distance, axis=None)).all()


def test_position_prior_is_a_weighted_gaussian_of_the_regions_extent():
    region = block(10, 20, 6, 12)
    normal = stats.multivariate_normal([12.5, 25.5], np.diag([6**2 / 12, 12**2 / 12]))
    expected = np.log(72 / 100) + normal.logpdf(np.transpose(region))
    assert posterior.log_position_prior(region, 100) == pytest.approx(expected)


def chosen(second, second_scatter=0.0, second_saliency=0.0):
    """Whether `second` wins against a 10x10 region that moves as one."""
    regions = [block(0, 0, 10, 10), second]
    velocity, saliency = np.zeros((2, 40, 40)), np.zeros((40, 40))
    velocity[0][regions[0]], velocity[0][second] = 1.0, 1.0
    velocity[1][second] = second_scatter * (-1) ** second.rows
    saliency[second] = second_saliency
    density = posterior.log_posterior(regions, velocity, saliency)
    assert np.isfinite(density).sum() == 100 + second.size
    return posterior.most_probable(regions, density) is second


def test_size_likelihood_and_saliency_each_sway_the_choice():
    larger, smaller = block(20, 20, 12, 10), block(20, 20, 8, 10)
    assert chosen(larger)
    assert not chosen(smaller)
    assert not chosen(larger, second_scatter=2.0)
    assert chosen(smaller, second_saliency=5.0)
