from itertools import product

import numpy as np
import pytest

from dpa.planners import planner_for
from dpa.planners.allocation import allocate_batch, allocate_incremental
from dpa.planners.shares import level_shares, meet_demand, whole_shares
from dpa.settings import Settings
from tests.chain.scenes import presence, scan, surveyed


class Listed:
    def __init__(self, increments):
        self.increments, self.most_calls, self.furthest = list(increments), len(increments), 0

    def increment(self, budget):
        self.furthest = max(self.furthest, budget)
        return self.increments[budget - 1]


@pytest.mark.parametrize("seed", range(5))
def test_allocation_is_optimal_on_concave_curves(seed):
    rng = np.random.default_rng(seed)
    rows = [np.sort(rng.random(rng.integers(5)))[::-1] for _ in range(4)]

    def reward(calls):
        return sum(row[:count].sum() for row, count in zip(rows, calls, strict=True))

    for budget in range(10):
        plans = product(*(range(len(row) + 1) for row in rows))
        best = max(reward(calls) for calls in plans if sum(calls) <= budget)
        assert reward(allocate_batch(list(map(Listed, rows)), budget)) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(20))
def test_the_allocations_agree_on_any_curves_ties_included(seed):
    rng = np.random.default_rng(seed)
    curves = [Listed(rng.integers(4, size=rng.integers(6)) / 2) for _ in range(6)]
    for budget in range(25):
        batch = allocate_batch(curves, budget)
        assert batch.tolist() == allocate_incremental(curves, budget).tolist()
        assert batch.sum() <= budget


def test_incremental_allocation_looks_one_step_ahead_only():
    curves = [Listed([0.4, 0.3, 0.2, 0.1]), Listed([1, 1, 0.1, 0.1])]
    assert allocate_incremental(curves, 3).tolist() == [1, 2]
    assert [curve.furthest for curve in curves] == [2, 3]


@pytest.mark.parametrize("budget", [0, 7, 60, 10_000])
def test_videos_share_a_budget_as_one_list_of_sections_would(budget):
    truths = [presence(300, seed, gap=40 + 100 * seed) for seed in range(3)]
    tracks = [surveyed(0.1 * present) for present in truths]
    anchored = scan(tracks, truths, budget=45, planner="dpa")
    planner = planner_for(Settings(planner="dpa"))
    known = [(t, each.answers, each.models) for t, each in zip(tracks, anchored, strict=True)]
    sections = [[placed.section for placed in planner.sections(*each)] for each in known]

    calls = allocate_incremental([section for own in sections for section in own], budget)

    by_video = np.split(calls, np.cumsum([len(own) for own in sections])[:-1])
    bids = [planner.bid(*each) for each in known]
    grants = [grant.calls for grant in planner.allocate(bids, budget)]
    assert grants == [own.sum() for own in by_video]
    for own, grant, expected in zip(sections, grants, by_video, strict=True):
        assert allocate_batch(own, grant).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_whole_shares_fill_the_budget_and_stay_near_their_claims(seed):
    rng = np.random.default_rng(seed)
    wanted, budget = rng.exponential(3, 50) * rng.integers(2, size=50), int(rng.integers(30))
    shares = whole_shares(wanted, budget)
    assert shares.sum() == budget
    assert np.abs(shares - wanted * budget / wanted.sum()).max() < 1


def test_levelling_cuts_only_the_greedy():
    shares = level_shares(np.array([2, 100, 100]), np.array([10, 10, 20]), 32)
    assert shares == pytest.approx([2, 10, 20])


def test_tied_demand_shares_what_is_left():
    calls, step = meet_demand(np.array([[4, 4, 9], [0, 10, 10], [0, 30, 30]]), 12)
    assert (calls.tolist(), step) == ([4, 2, 6], 1)
