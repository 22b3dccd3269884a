from itertools import pairwise

import numpy as np
import pytest
from matplotlib.path import Path

from dpa.tracks.places import crossings, lead_in, path_of, visits

DOWN = np.array([[0.5, 0], [0.5, 1]])
ZONE = np.array([[0.3, 0.3], [0.7, 0.35], [0.5, 0.5], [0.6, 0.8], [0.25, 0.7]])
NONE = np.empty((0, 4))


def path(feet, size=0.04, before=NONE, first_s=0, goes_on=False):
    areas = np.array([(x - size / 2, y - size, size, size) for x, y in feet])
    return path_of(first_s + np.arange(len(feet)), areas, 1, before, goes_on)


def ways(feet, line=DOWN):
    return [direction for _, direction in crossings(path(feet), line)]


def wander(seed):
    steps = np.random.default_rng(seed).normal(0, 0.05, (200, 2))
    return 0.5 + 0.35 * np.sin(steps.cumsum(axis=0) * 3)


def test_forward_is_to_the_right_of_a_line_drawn_downwards():
    [(time_s, direction)] = crossings(path([(0.2, 0.5), (0.4, 0.5), (0.8, 0.5)]), DOWN)
    assert (time_s, direction) == (pytest.approx(1.25), "forward")
    assert ways([(0.2, 0.5), (0.8, 0.5)], DOWN[::-1]) == ["backward"]
    assert ways([(0.5, 0.9), (0.5, 0.2)], DOWN[:, ::-1]) == ["forward"]


def test_hovering_on_a_line_crosses_it_once_or_not_at_all():
    hovering = [(0.5 + 0.015 * (-1) ** n, 0.5) for n in range(30)]
    assert ways([(0.2, 0.5), *hovering, (0.8, 0.5)]) == ["forward"]
    assert ways([(0.2, 0.5), *hovering, (0.2, 0.5)]) == []


def test_going_round_a_lines_end_is_no_crossing():
    door = np.array([[0.5, 0.4], [0.5, 0.6]])
    assert ways([(0.2, 0.7), (0.8, 0.7), (0.8, 0.5), (0.2, 0.5)], door) == ["backward"]


def test_somebody_last_seen_just_through_a_door_went_through():
    assert ways([(0.2, 0.5), (0.51, 0.5)]) == ["forward"]


def test_a_narrow_zone_is_not_leapt_and_one_at_the_bottom_is_reached():
    narrow = np.array([[0.45, 0.8], [0.55, 0.8], [0.55, 1], [0.45, 1]])
    [(start_s, end_s, _)] = visits(path([(0.3, 1), (0.7, 1)]), narrow)
    assert (start_s, end_s) == pytest.approx((3 / 8, 5 / 8), abs=1 / 8)


@pytest.mark.parametrize("seed", range(10))
def test_a_point_is_counted_as_plain_geometry_would(seed):
    feet = wander(seed)
    turns = np.diff(np.sign(feet[:, 0] - 0.5))
    own = path(feet, size=1e-9)
    assert [way == "forward" for _, way in crossings(own, DOWN)] == (turns[turns != 0] > 0).tolist()
    fine = np.column_stack([np.interp(np.arange(0, 199, 1e-2), np.arange(200), c) for c in feet.T])
    stays = list(visits(own, ZONE))
    inside_s = Path(ZONE).contains_points(fine).sum() / 100
    assert sum(end_s - start_s for start_s, end_s, _ in stays) == pytest.approx(
        inside_s, abs=len(stays) / 4
    )


@pytest.mark.parametrize("seed", range(20))
def test_cutting_a_path_into_files_changes_no_count(seed):
    feet, before, crossed, entered = wander(seed), NONE, [], 0
    cuts = [0, *np.sort(np.random.default_rng(seed).choice(range(1, 200), 30, replace=False)), 200]
    for first, stop in pairwise(cuts):
        own = path(feet[first:stop], 0.1, before, first, goes_on=stop < 200)
        crossed += [way for _, way in crossings(own, DOWN, len(before))]
        entered += sum(not visit.continues for visit in visits(own, ZONE, len(before)))
        before = lead_in(own, [DOWN], [ZONE])
    whole = path(feet, 0.1)
    assert crossed == [way for _, way in crossings(whole, DOWN)]
    assert entered == len(list(visits(whole, ZONE))) > 0
