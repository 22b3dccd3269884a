import numpy as np
import pytest

from dpa.attention.sequence import Frame, with_neighbours


def neighbours(times_s):
    frames = (Frame(number, time_s, None) for number, time_s in enumerate(times_s))
    pairs = list(with_neighbours(frames))
    assert [frame.number for frame, _ in pairs] == list(range(len(times_s)))
    return [neighbour.number for _, neighbour in pairs]


@pytest.mark.parametrize(("rate", "step"), [(1, 1), (10, 1), (25, 2), (30, 2), (60, 5)])
def test_the_neighbour_is_about_80_ms_earlier_at_any_frame_rate(rate, step):
    found = neighbours(np.arange(30) / rate)
    assert found[0] == step
    assert found[step:] == list(range(30 - step))


def test_the_neighbour_is_not_taken_across_a_gap():
    assert neighbours([0, 0.1, 5, 5.1]) == [1, 0, 3, 2]


def test_lone_frames_and_stuck_clocks():
    assert neighbours([]) == []
    assert neighbours([0.0]) == [0]
    assert all(found != number for number, found in enumerate(neighbours(np.zeros(200))))
