from functools import cache

import numpy as np
import pytest

from dpa.planners.allocation import allocate_batch, allocate_incremental, increments
from dpa.planners.voidp import Section
from tests.chain import naive


def best_plan_reward(paths, weights, budget):
    """The best of every conditional plan, by expectimax over whole paths."""

    @cache
    def value(seen, left):
        fits = np.all([paths[:, j] == x for j, x in seen] or [weights >= 0], axis=0)
        mass = weights[fits].sum()
        best = np.abs(2 * weights[fits] @ paths[fits] - mass).sum()
        for j in set(range(paths.shape[1])) - {j for j, _ in seen} if left else ():
            best = max(best, sum(value(seen | {(j, x)}, left - 1) for x in (0, 1)))
        return best

    return value(frozenset(), budget)


def followed(section, budget, path):
    """The interior nodes that the plan observes on this path."""
    plan, seen = section.plan(budget), []
    try:
        seen.append(next(plan) - 1)
        while True:
            seen.append(plan.send(path[seen[-1]]) - 1)
    except StopIteration:
        return seen


def between(rise, fall, left, right):
    """The interior paths of a section, and their probabilities given its ends."""
    paths, weights = naive.paths(np.append(left, rise), np.append(0, fall))
    weights = weights * (paths[:, -1] == right)
    return paths[weights > 0, 1:-1], weights[weights > 0] / weights.sum()


def committed_reward(paths, weights, budget):
    """The best of every plan that, like the paper's, divides its budget at each answer."""

    @cache
    def value(seen, first, stop, left):
        fits = np.all([paths[:, j] == x for j, x in seen] or [weights >= 0], axis=0)
        best = np.abs(2 * weights[fits] @ paths[fits, first:stop] - weights[fits].sum()).sum()
        for j in range(first, stop) if left else ():
            total = weights[fits].sum()
            for known in (seen | {(j, 0)}, seen | {(j, 1)}):
                total += max(
                    value(known, first, j, share) + value(known, j + 1, stop, left - 1 - share)
                    for share in range(left)
                )
            best = max(best, total)
        return best

    return value(frozenset(), 0, paths.shape[1], budget)


@pytest.mark.parametrize(("left", "right"), [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("seed", range(2))
def test_rewards_match_every_plan(left, right, seed):
    rise, fall = (0.5 * steps for steps in naive.random_chain(6, seed))
    section, (paths, weights) = Section(rise, fall, left, right), between(rise, fall, left, right)
    for budget in range(7):
        assert section.reward(budget) == pytest.approx(committed_reward(paths, weights, budget))
        # From three calls on, a plan could gain by moving budget between the sides later.
        freest = best_plan_reward(paths, weights, budget)
        assert section.reward(budget) <= freest + 1e-9
        assert budget > 2 or section.reward(budget) == pytest.approx(freest)


@pytest.mark.parametrize("budget", range(5))
def test_following_the_plan_earns_its_reward(budget):
    rise, fall = (0.4 * steps for steps in naive.random_chain(7, budget))
    section, (paths, weights) = Section(rise, fall, 0, 1), between(rise, fall, 0, 1)
    earned = 0.0
    for path, weight in zip(paths, weights, strict=True):
        seen = followed(section, budget, path)
        assert len(set(seen)) == len(seen) <= budget
        fits = (paths[:, seen] == path[seen]).all(axis=1)
        earned += weight * np.abs(2 * weights[fits] @ paths[fits] / weights[fits].sum() - 1).sum()
    assert earned == pytest.approx(section.reward(budget))


@pytest.mark.parametrize("budget", range(4))
def test_dummy_ends_say_nothing_about_the_chain(budget):
    rise, fall = naive.random_chain(5, seed=3)
    expected = committed_reward(*naive.paths(rise, fall), budget)
    assert Section.whole(rise, fall).reward(budget) == pytest.approx(expected)


def test_the_example_of_section_3_1():
    switch = np.full(4, 0.2)
    left, right = Section(switch, switch, 0, 0), Section(switch, switch, 0, 1)
    assert left.increment(1) == pytest.approx(0.3626, abs=5e-5)
    assert increments(right) == pytest.approx([1, 1, 0.1176], abs=5e-5)
    for allocate in (allocate_batch, allocate_incremental):
        assert allocate([left, right], 3).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.1, 1.5], [0.1, 0.1], 0, 0), "not 1.5"),
        (([0.1], [np.nan], 0, 0), "not nan"),
        (([0.1], [0.1, 0.1], 0, 0), r"\(1,\) and \(2,\)"),
        (([0.1], [0.1], 0, 2), "not 0 and 2"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Section(*arguments)
