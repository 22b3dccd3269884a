import numpy as np
import pytest

from dpa.planners.worth import best_of_sections, variance_removed
from tests.chain import naive


@pytest.mark.parametrize(("false_alarm", "hit"), [(0.0, 1.0), (0.1, 0.8)])
@pytest.mark.parametrize("seed", range(3))
def test_worth_is_the_variance_that_an_answer_removes(false_alarm, hit, seed):
    rise, fall = naive.random_chain(8, seed)
    counts = np.random.default_rng(seed).random(8) < 0.8
    paths, weights = naive.paths(rise, fall)

    def variance(weights):
        present = weights @ paths / weights.sum()
        return weights.sum() * (present * (1 - present)) @ counts

    yes = np.where(paths, hit, false_alarm).T
    expected = [
        variance(weights) - variance(weights * p) - variance(weights * (1 - p)) for p in yes
    ]
    removed = variance_removed(rise, fall, weights @ paths, counts, false_alarm, hit)
    assert removed == pytest.approx(expected)


def test_each_section_offers_its_best_unless_a_doubtful_answer_joins_it_to_a_better():
    worth = np.array([1, 2, 9, 3, 1, 9, 0.1, 9, 5.0])
    asked, variance = worth == 9, np.zeros(9)
    assert best_of_sections(worth, variance, asked, 0.5).tolist() == [1, 3, 8]
    variance[[2, 5, 7]] = 0.2
    assert best_of_sections(worth, variance, asked, 0.5).tolist() == [3, 8]
