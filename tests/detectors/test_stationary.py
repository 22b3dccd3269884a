import random

import pytest

from dpa.detectors.interface import Box, UnplacedBox
from dpa.detectors.stationary import find_parked, is_parked

CAR = Box("car", 0.9, 0.4, 0.5, 0.2, 0.1)
MIDNIGHT = 1_796_083_200


def watch(present, seconds=3600, step=60, box=CAR):
    rng = random.Random(0)
    return [
        (MIDNIGHT + t, [shaken(box, rng, 0.02)] if present(t) else [])
        for t in range(0, seconds, step)
    ]


def shaken(box, rng, share):
    dx, dy, dw, dh = (rng.uniform(-share, share) * size for size in (box.w, box.h) * 2)
    return box._replace(x=box.x + dx, y=box.y + dy, w=box.w + dw, h=box.h + dh)


def counting(looks, parked=None):
    """The times of the sightings that still count."""
    parked = find_parked(looks, 300) if parked is None else parked
    return [t - MIDNIGHT for t, boxes in looks for box in boxes if not is_parked(box, t, parked)]


@pytest.mark.parametrize("step", [1, 60])
def test_a_car_counts_until_it_has_stood_long_enough(step):
    assert counting(watch(lambda t: t >= 600, step=step)) == list(range(600, 900, step))


@pytest.mark.parametrize(
    "box",
    [
        *(CAR._replace(label=name) for name in ("person", "face", "motion")),
        UnplacedBox("car", 1, 0, 0, 1, 1),
    ],
)
def test_people_and_boxes_without_a_place_never_park(box):
    assert len(counting([(MIDNIGHT + t, [box]) for t in range(0, 3600, 60)])) == 60


def test_a_parked_car_does_not_hide_an_arrival_and_may_be_called_a_truck():
    parked = find_parked(watch(lambda t: True), 300)
    assert not is_parked(CAR._replace(x=0.5), MIDNIGHT + 1000, parked)
    assert is_parked(CAR._replace(label="truck"), MIDNIGHT + 1000, parked)


@pytest.mark.parametrize("hidden", [(120,), (180,), (900, 960), range(420, 3600, 180)])
def test_misses_do_not_reset_the_clock(hidden):
    assert max(counting(watch(lambda t: t not in hidden))) < 300


def test_a_new_car_in_the_same_bay_counts_again():
    looks = watch(lambda t: not 1200 <= t < 1500)
    assert counting(looks) == [*range(0, 300, 60), *range(1500, 1800, 60)]


def test_a_creeping_vehicle_is_not_parked():
    looks = [(MIDNIGHT + t, [CAR._replace(x=t / 3000)]) for t in range(0, 1800, 10)]
    assert len(counting(looks)) == len(looks)


@pytest.mark.parametrize("seed", range(5))
def test_cars_passing_one_spot_are_not_parked(seed):
    rng = random.Random(seed)
    looks = [
        (MIDNIGHT + t, [shaken(CAR, rng, 0.25)] if rng.random() < 0.7 else [])
        for t in range(0, 6 * 3600, 60)
    ]
    assert len(counting(looks)) >= 0.99 * sum(len(boxes) for _, boxes in looks)


def test_many_looks_during_brief_stops_are_not_a_long_stay():
    looks = watch(lambda t: t % 120 < 5, step=1)
    looks = [(t, boxes) for t, boxes in looks if boxes or t % 120 in (6, 60, 119)]
    assert len(counting(looks)) == 150
