"""What a camera learns from one file for another, in one scan and from night to night."""

import numpy as np
import pytest

from dpa.results.folder import ResultsFolder
from dpa.results.forget import forget
from tests.rig.archive import select
from tests.scene.drawn import bush, dimmed, film, infrared, parked, record, spans_in, walking

DAY_S = 86400


def approx(*spans):
    return pytest.approx(np.reshape(spans, (-1, 2)), abs=1)


@pytest.fixture(params=["at once", "nightly"])
def scanned(request, run_scan, tmp_path):
    """Scans (seconds after the first, bytes) pairs, and gives each file's events."""

    def scan(*files, config=""):
        paths = []
        for file in files:
            paths.append(record(tmp_path / "in", *file))
            if request.param == "nightly" or file is files[-1]:
                assert run_scan(tmp_path / "in", tmp_path / "out", config=config).status == 0
        return [spans_in(tmp_path / "out", path) for path in paths]

    return scan


def waiting(take, *effects):
    return film(12, walking(-take, 99, (0.5, 0.5)), *effects, take=take)


@pytest.mark.parametrize("empty", [0, 1, 2])
def test_a_visitor_in_view_throughout_is_found_by_an_earlier_or_later_clip(scanned, empty):
    takes = [film(12, walking(3, 8)) if n == empty else waiting(n) for n in range(3)]
    found = scanned(*((3600 * n, data) for n, data in enumerate(takes)))
    assert found == [approx(3, 8) if n == empty else approx(0, 12) for n in range(3)]


def test_a_daily_visitor_is_never_learned(scanned):
    days = [(DAY_S * day, waiting(day, dimmed(1 - day / 50))) for day in range(1, 9)]
    _, *found = scanned((0, film(12)), *days, config="stationary_s = 30")
    assert found == [approx(0, 12)] * 8


def test_a_busy_lane_is_never_learned(scanned):
    passes = [(start_s, start_s + 4) for start_s in range(1, 26, 6)]
    lane = [walking(*span) for span in passes]
    found = scanned(*((30 * n, film(30, *lane, take=n)) for n in range(5)))
    assert found == [approx(*passes)] * 5


def test_each_light_has_its_own_memory(scanned):
    day, night = film(12), film(12, infrared)
    found = scanned(
        (0, day), (4e4, night), (DAY_S, waiting(1)), (DAY_S + 4e4, waiting(2, infrared))
    )
    assert found == [approx(), approx(), approx(0, 12), approx(0, 12)]


def test_dusk_and_new_furniture_are_followed(scanned, tmp_path):
    scenes = [(dimmed(0.8**n), *[parked] * (n > 1)) for n in range(7)]
    files = [(1800 * n, film(12, *scene, take=n)) for n, scene in enumerate(scenes)]
    assert scanned(*files, (1800 * 7, waiting(7, *scenes[-1]))) == [*[approx()] * 7, approx(0, 12)]
    assert not select(tmp_path / "out", "FROM outages WHERE kind <> 'no_recording'")


def test_a_car_that_was_parked_in_the_last_file_is_an_event_only_as_it_leaves(scanned):
    def leaves(picture, time_s):
        return parked(picture, time_s, 200 + 30 * max(time_s - 16, 0))

    found = scanned((0, film(40, parked)), (40, film(40, leaves, take=1)))
    assert found == [approx(), approx(16, 20)]


def test_a_small_bush_is_learned_from_clips_too_short_to_show_it(scanned):
    def twig(picture, time_s):
        picture[50:75, 235:260] = bush(lambda time_s: 2)(picture, time_s)[25:50, 235:260]
        return picture

    files = [(600 * n, film(8, lambda p, t, n=n: twig(p, t + 9 * n), take=n)) for n in range(10)]
    *found, last = scanned(*files, (6000, film(8, twig, walking(2, 6))))
    assert (found[-4:], last) == ([approx()] * 4, approx(2, 6))


def test_clips_of_another_size_are_left_to_themselves(scanned):
    small = film(12, walking(3, 8), size=(240, 128))
    assert scanned((0, waiting(0)), (600, small), (1200, film(12))) == [
        approx(0, 12),
        approx(3, 8),
        approx(),
    ]


def test_a_damaged_memory_is_learned_again_and_forget_removes_it(run_scan, tmp_path):
    videos, out = tmp_path / "in", tmp_path / "out"
    for number in range(4):
        last = record(videos, 600 * number, waiting(3) if number == 3 else film(12, take=number))
        assert run_scan(videos, out).status == 0
        if not number:
            next(out.glob("_memory/*/*.npz")).write_bytes(b"torn")
    assert spans_in(out, last) == approx(0, 12)
    assert len(list(out.glob("_memory/*/*.npz"))) == 2  # the last, and the one that it grew from
    forget(ResultsFolder(out), cameras=["gate"])
    assert not list(out.glob("_memory/*/*"))
