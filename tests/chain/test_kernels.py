import numpy as np
import pytest

from dpa.chain.kernels import condition, count_switches, draw_path, hidden_runs
from tests.chain import naive


@pytest.mark.parametrize("length", [1, 2, 5, 9])
@pytest.mark.parametrize("seed", range(3))
def test_conditioning_reweighs_every_path(length, seed):
    rise, fall = naive.random_chain(length, seed)
    likelihood = np.random.default_rng(seed).uniform(0.001, 2, (length, 2))
    paths, prior = naive.paths(rise, fall)
    joint = prior * likelihood[np.arange(length), paths].prod(axis=1)

    new_rise, new_fall, probability, log_evidence = condition(rise, fall, likelihood)

    assert log_evidence == pytest.approx(np.log(joint.sum()))
    assert probability == pytest.approx(joint @ paths / joint.sum())
    assert naive.paths(new_rise, new_fall)[1] == pytest.approx(joint / joint.sum())


def test_a_million_samples_neither_underflow_nor_drift():
    """Equal rows make the states independent, so Bayes's rule gives each exactly."""
    likelihood = np.random.default_rng(0).uniform(1e-6, 1e-3, (1_000_000, 2))
    rise = np.full(len(likelihood), 0.3)
    _, _, probability, log_evidence = condition(rise, 1 - rise, likelihood)
    joint = likelihood * [0.7, 0.3]
    np.testing.assert_allclose(probability, joint[:, 1] / joint.sum(axis=1), rtol=1e-9)
    assert log_evidence == pytest.approx(np.log(joint.sum(axis=1)).sum(), rel=1e-10)


@pytest.mark.parametrize("shortest", [1, 2, 3, 4, 10, 11])
@pytest.mark.parametrize("seed", range(4))
def test_hidden_runs_match_a_count_over_every_path(shortest, seed):
    rise, fall = naive.random_chain(10, seed)
    known = np.random.default_rng(seed).random(10) < 0.1 * seed
    paths, weights = naive.paths(rise, fall)
    present = weights @ paths
    for state, chain in ((1, (rise, fall, present)), (0, (fall, rise, 1 - present))):
        cover, count = np.zeros(10), 0.0
        for path, weight in zip(paths.tolist(), weights, strict=True):
            for first, stop in naive.runs_of(path, state):
                if stop - first >= shortest and not known[first:stop].any():
                    cover[first:stop] += weight
                    count += weight
        got_cover, got_count = hidden_runs(*chain, known, shortest)
        assert got_cover == pytest.approx(cover, abs=1e-12)
        assert got_count == pytest.approx(count, abs=1e-12)


def test_switch_counts_give_the_gradient_of_the_evidence():
    """Fisher's identity: d log P / d rate = switches / rate - declined / (1 - rate)."""
    rng = np.random.default_rng(0)
    context, exposure = rng.integers(2, size=8), rng.choice([0.2, 0.5, 1.0], 8)
    rates, likelihood = rng.uniform(0.1, 0.8, (2, 2)), rng.uniform(0.01, 1, (8, 2))

    def log_evidence(rates):
        paths, prior = naive.paths(*(rates[context].T * exposure))
        return np.log(prior @ likelihood[np.arange(8), paths].prod(axis=1))

    rise, fall = (rates[context, state] * exposure for state in (0, 1))
    posterior = condition(rise, fall, likelihood)[:3]
    switches, chances = count_switches(*posterior, context, exposure, rates)
    steps = 1e-6 * np.eye(4).reshape(4, 2, 2)
    slopes = [(log_evidence(rates + step) - log_evidence(rates - step)) / 2e-6 for step in steps]
    gradient = switches / rates - (chances - switches) / (1 - rates)
    assert gradient.ravel() == pytest.approx(slopes, abs=1e-6)


def test_drawn_paths_switch_at_the_chains_rates():
    uniform = np.random.default_rng(0).random(200_000)
    path = draw_path(np.full(len(uniform), 0.05), np.full(len(uniform), 0.2), uniform)
    assert path[1:][path[:-1] == 0].mean() == pytest.approx(0.05, rel=0.05)
    assert 1 - path[1:][path[:-1] == 1].mean() == pytest.approx(0.2, rel=0.05)
