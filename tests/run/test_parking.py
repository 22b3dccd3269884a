"""What counts as parked does not depend on the order in which files arrive."""

import random
import shutil

import numpy as np
import pytest

from dpa.detectors.interface import Box
from dpa.evaluation.footage import record_cases
from dpa.evaluation.trial import run_trial
from dpa.settings import Settings
from tests.rig.archive import name_at, select, write_video

FILES, FILE_S, STATIONARY_S = 8, 120, 200
ARRIVES_S, LEAVES_S = 150, 800
CONFIG = f"stationary_s = {STATIONARY_S}\nattention = false"
CARS = "--find", "car", "--detector", "tests.run.test_parking:Bay"
SPANS = "SELECT parse_filename(uri) AS name, start_s, end_s FROM events ORDER BY ALL"


class Bay:
    """A car stands in one bay. The file's number is the last digit of its name."""

    def detect(self, frames):
        times_s = (int(frame.uri[-5]) * FILE_S + frame.time_s for frame in frames)
        car = Box("car", 0.9, 0.4, 0.5, 0.2, 0.1)
        return [[car] * (ARRIVES_S <= time_s < LEAVES_S) for time_s in times_s]


@pytest.fixture(scope="module")
def empty_scene(tmp_path_factory):
    write_video(path := tmp_path_factory.mktemp("bay") / "empty.mp4", seconds=FILE_S)
    return path


def arrive(empty_scene, folder, number, dated=True):
    stem = name_at("gate", number * FILE_S).removesuffix(".mp4") if dated else "gate/clip"
    (folder / "gate").mkdir(parents=True, exist_ok=True)
    return shutil.copy(empty_scene, folder / f"{stem}_n{number}.mp4")


def seconds_counted(out):
    counted = np.zeros(FILES * FILE_S, bool)
    for name, start_s, end_s in (row.values() for row in select(out, SPANS)):
        offset_s = int(name[-5]) * FILE_S
        counted[round(offset_s + start_s) : round(offset_s + end_s)] = True
    return counted


@pytest.mark.parametrize(
    "order",
    [range(FILES), range(FILES)[::-1], random.Random(0).sample(range(FILES), FILES)],
    ids=str,
)
def test_any_order_of_arrival_parks_the_same_car(run_scan, empty_scene, tmp_path, order):
    for number in order:
        path = arrive(empty_scene, tmp_path / "in", number)
        assert run_scan(path, tmp_path / "by_file", *CARS, config=CONFIG).status == 0
    run_scan(tmp_path / "in", tmp_path / "at_once", *CARS, config=CONFIG)
    at_once, by_file = (seconds_counted(tmp_path / name) for name in ("at_once", "by_file"))
    assert at_once[ARRIVES_S + 1 : ARRIVES_S + STATIONARY_S].all()
    assert not at_once[ARRIVES_S + STATIONARY_S + 61 :].any()  # a patrol a minute saw it arrive
    assert (at_once != by_file).sum() <= 2


def test_files_of_unknown_time_park_in_order_of_name(run_scan, empty_scene, tmp_path, out):
    for numbers in (range(4, FILES), range(4)):
        for number in numbers:
            arrive(empty_scene, tmp_path / "in", number, dated=False)
        run_scan(tmp_path / "in", out, *CARS, config=CONFIG)
    assert STATIONARY_S <= seconds_counted(out).sum() <= STATIONARY_S + 61


def test_an_evaluation_parks_as_a_scan_does(empty_scene, tmp_path):
    for number in range(FILES):
        arrive(empty_scene, tmp_path, number)
    settings = Settings(find="car", detector=CARS[-1], stationary_s=STATIONARY_S)
    cases = list(record_cases([str(tmp_path)], settings, {"background"}))
    assert sum(case.truth.sum() for case in cases) == pytest.approx(3 * STATIONARY_S, abs=2)
    assert run_trial(cases, settings).frame_error < 61 / (FILES * FILE_S)
