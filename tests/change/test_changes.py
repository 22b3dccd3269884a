"""--find change on drawn footage."""

import cv2
import numpy as np
import pytest

import dpa
from tests.figures import files, person
from tests.results.sample import run
from tests.review.sources import data_of
from tests.rig.archive import select
from tests.scene import drawn
from tests.scene.drawn import between, parked

CHANGE = "--find", "change"
CAR = (200 / 320, 120 / 192, 70 / 320, 40 / 192)


def bag(picture, time_s):
    picture[130:146, 40:56] = (20, 20, 90)
    return picture


def shadow(picture, time_s):
    """Its sharp edge creeps across the yard."""
    return picture * (1 - 0.35 * np.clip(drawn.COLUMNS - 100 - time_s / 8, 0, 1))[..., None]


def clock(picture, time_s):
    """Hours and minutes only."""
    picture = picture.clip(0, 255).astype(np.uint8)
    return cv2.putText(picture, f"08:{time_s // 70:02.0f}", (8, 14), 0, 0.45, (255,) * 3, 2)


def changes(out):
    """Each one's start and end from 08:00, and its box."""
    columns = "epoch(started_at) % 28800, epoch(ended_at) % 28800, COLUMNS('focus_[xywh]')"
    rows = select(out, f"SELECT {columns} FROM events WHERE find = 'change' ORDER BY 1")
    return np.array([list(row.values()) for row in rows]).reshape(-1, 6)


def assert_at(found, *times_s):
    assert found[:, :2] == pytest.approx(np.transpose([times_s] * 2).reshape(-1, 2), abs=3)


@pytest.mark.parametrize("length_s", [20, 120, 360])
@pytest.mark.parametrize("stay", [(101, 171), (83, 279), (119, 999)])
def test_a_thing_left_and_taken_whatever_the_files(run_scan, tmp_path, length_s, stay):
    files(tmp_path / "in", 360, length_s, between(*stay, parked), person(200, 210))
    assert run_scan(tmp_path / "in", tmp_path / "out", *CHANGE).status == 0
    found = changes(tmp_path / "out")
    assert_at(found, *(time_s for time_s in stay if time_s < 360))
    assert found[:, 2:] == pytest.approx(np.tile(CAR, (len(found), 1)), abs=9 / 192)  # two cells


@pytest.mark.parametrize(
    "effect",
    [
        between(100, 150, parked),
        lambda picture, time_s: picture if 100 < time_s < 150 else parked(picture, time_s),
        person(80, 260, (0.02, *[0.5] * 40, 0.98)),
        between(130, 999, drawn.dimmed(0.7)),
        between(130, 999, drawn.infrared),
        shadow,
        clock,
        drawn.bush(),
    ],
    ids=["brief", "put back", "pause", "lamp", "infrared", "shadow", "clock", "bush"],
)
def test_what_is_no_change(run_scan, tmp_path, effect):
    files(tmp_path / "in", 360, 120, effect)
    assert run_scan(tmp_path / "in", tmp_path / "out", *CHANGE).status == 0
    assert not len(changes(tmp_path / "out"))


def test_a_thing_is_not_taken_for_the_door_that_it_stands_by(run_scan, tmp_path):
    def door(picture, time_s):
        picture[:, :100], picture[:, 100:160] = 40, 170
        if 101 < time_s < 251:
            picture[80:104, 100:120] = 40
        return picture

    files(tmp_path / "in", 360, 360, door)
    run_scan(tmp_path / "in", tmp_path / "out", *CHANGE)
    assert_at(changes(tmp_path / "out"), 101, 251)


def test_min_change_s_and_regions_choose_among_changes(run_scan, tmp_path):
    files(tmp_path / "in", 360, 120, between(100, 130, parked), between(0, 201, bag))
    left = "include = [[[0, 0.5], [0.3, 0.5], [0.3, 1], [0, 1]]]"
    for config, times_s in (("", [201]), ("min_change_s = 20", [100, 130, 201])):
        run_scan(tmp_path / "in", tmp_path / "out", *CHANGE, config=config)
        assert_at(changes(tmp_path / "out"), *times_s)
    run_scan(tmp_path / "in", tmp_path / "out", *CHANGE, config=f"{config}\n{left}")
    assert_at(changes(tmp_path / "out"), 201)


def test_a_thing_left_behind_somebody_and_one_that_is_moved(run_scan, tmp_path):
    def moved(picture, time_s):
        return parked(picture, time_s, 240 if time_s < 271 else 150)

    standing = person(70, 170, (0.02, *[0.15] * 30, 0.02))
    files(tmp_path / "in", 360, 360, between(120, 999, bag), moved, standing)
    run_scan(tmp_path / "in", tmp_path / "out", *CHANGE)
    left, shifted = changes(tmp_path / "out")
    assert 68 < left[0] <= 120 <= left[1] < 173 and left[2] < 0.2
    assert_at(shifted[None], 271)
    assert shifted[[2, 4]] == pytest.approx((150 / 320, 160 / 320), abs=0.04)


def test_a_file_a_night_gives_the_same_and_a_new_clock_reads_nothing(run_scan, tmp_path):
    paths = files(tmp_path / "in", 360, 60, between(111, 239, parked))
    for path in paths:
        run_scan(path, tmp_path / "out", *CHANGE)
    assert_at(changes(tmp_path / "out"), 111, 239)
    run_scan(tmp_path / "in", tmp_path / "out", *CHANGE, config="clock_offset_s = 100")
    assert_at(changes(tmp_path / "out"), 211, 339)
    last = "SELECT bytes_read FROM scans ORDER BY started_at DESC LIMIT 1"
    assert select(tmp_path / "out", last) == [{"bytes_read": 0}]


def test_after_a_motion_scan_little_is_read_and_the_report_shows_both_sides(run_scan, tmp_path):
    paths = files(tmp_path / "in", 720, 240, between(239, 541, parked))
    run_scan(tmp_path / "in", tmp_path / "out")
    run_scan(tmp_path / "in", tmp_path / "out", *CHANGE)
    [read] = select(tmp_path / "out", "SELECT min(bytes_read) AS size FROM scans")
    assert 0 < read["size"] < 0.1 * sum(path.stat().st_size for path in paths)
    run("report", tmp_path / "out", "--to", tmp_path / "report", *CHANGE)
    has_car = [
        cv2.imread(str(tmp_path / "report" / event[kind]))[140, 235, 1] < 70
        for event in data_of(tmp_path / "report/index.html")["events"]
        for kind in ("before", "picture")
    ]
    assert has_car == [False, True, True, False]


def test_a_change_between_a_triggered_recorders_clips(run_scan, tmp_path):
    for after_s in (0, 900, 4000, 4300):
        effects = [parked] * (after_s < 1000), [person(3, 9)]
        drawn.record(
            tmp_path / "in", after_s, drawn.film(12, *effects[0], *effects[1], take=after_s)
        )
    run_scan(tmp_path / "in", tmp_path / "out", *CHANGE)
    assert_at(changes(tmp_path / "out"), 4000)


def test_one_video_in_this_process_and_settings_that_do_not_apply(run_scan, tmp_path):
    [path] = files(tmp_path / "in", 150, 150, between(71, 999, parked))
    [event] = dpa.scan_video(path, find="change")
    assert event.start_s < 71 < event.end_s and event.confidence > 0.8
    for options, message in (
        ((*CHANGE, "--tracks"), "takes no --budget, --tracks"),
        (("--find", "change,motion"), "has its own detector"),
    ):
        refused = run_scan(path, tmp_path / "out", *options)
        assert refused.status == 2 and message in refused.stderr


def test_late_files_far_apart_do_not_repeat_a_change_between_them(run_scan, tmp_path):
    films = drawn.film(120), drawn.film(120, parked)
    for numbers in (range(1, 10), (0, 10)):
        for number in numbers:
            drawn.record(tmp_path / "in", 120 * number, films[number > 4])
        config = "stationary_s = 10\nmin_change_s = 20"  # so that witnesses reach two files
        run_scan(tmp_path / "in", tmp_path / "out", *CHANGE, config=config)
        assert_at(changes(tmp_path / "out"), 600)
