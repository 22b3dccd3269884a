"""Cameras and dates that only a folder's other names settle."""

import random
from datetime import datetime, timedelta

import pytest

from dpa.archive.discover import discover
from dpa.archive.period import Period
from dpa.archive.siblings import Inferred
from dpa.settings import Settings
from tests.archive.test_discover import make

START = datetime(2026, 12, 1, 8)


def t(minutes):
    return f"{START + timedelta(minutes=minutes):%Y%m%d_%H%M%S}"


def spread(template, values):
    """One file every seven minutes."""
    return [template.format(t=t(7 * n), v=value) for n, value in enumerate(values)]


def together(template, values, times=2):
    return [template.format(t=t(n), v=value) for n in range(times) for value in values]


@pytest.fixture
def found(tmp_path):
    def look(paths, inferred=None, source="", **settings):
        make(tmp_path, *(f"{path}.mp4" for path in paths))
        return discover([str(tmp_path / source)], None, Settings(**settings), Period(), inferred)

    return look


def cameras(discovery):
    return " ".join(sorted({each.camera for each in discovery.recordings}))


FOLDERS = [
    (together("TeslaCam/SavedClips/{t}/{t}-{v}", ["front", "left_b"]), "front left_b"),
    (together("van/{t}_0042{v}", "FR"), "van_F van_R"),
    (together("van/Dash_{t}_{v}", "FR"), "Dash_F Dash_R"),
    (together("nvr/{t}_{v}", "12"), "nvr_1 nvr_2"),
    (together("gate/{v}_{t}", ["00", "10"]), "gate_00 gate_10"),
    (together("nvr/Door_{v}_{t}", ["101", "102", "103"], 1), "Door_101 Door_102 Door_103"),
    (spread("clips/{t}_{v}_001", ["Drive"]), "Drive"),
    (spread("house/{t}_{v}", ["Drive", "Shed2", "Drive"]), "house_Drive house_Shed2"),
    (spread("nvr/{v}_{t}", "121212"), "nvr_1 nvr_2"),
    (spread("nvr/Door_{v}_{t}", ["101", "102", "103"] * 3), "Door_101 Door_102 Door_103"),
    (spread("nvr/NVR_{v}_{t}", ["00", "01", "02"]), "NVR_00 NVR_01 NVR_02"),
    (spread("nvr/cam-{v}-{t}", "123"), "cam-1 cam-2 cam-3"),
    (spread("site/{v}/{t}", range(101, 104)), "101 102 103"),
    (together("nvr/{t}_{v}", ["Main_Gate", "Car_Gate_main"]), "Car_Gate Main_Gate"),
    (spread("a/{v}_{t}", ["Drive-411", "Side_Gate-412", "Drive-413"]), "Drive Side_Gate"),
    (spread("a/{v}_{t}", ["Drive_0001", "Drive_0002", "Side_0001"]), "Drive Side"),
    (spread("a/Drive-{v}-{t}", [7, 8, 9]) + spread("b/Side-{v}-{t}", [41]), "Drive Side"),
    (spread("a/Store_{v}_{t}", ["0042"] * 2), "Store_0042"),
    (spread("site/rec{v}/{t}", "12"), "rec1 rec2"),
    # None of these is a camera.
    (spread("videos/{t}{v}", ["", "_theft", ""]), "videos"),
    (spread("gate/{t}_{v}", ["motion", "ring", "motion", "person"]), "gate"),
    (spread("gate/{t}_{v}", ["001", "002", "001", "002"]), "gate"),
    (spread("gate/{t}_{v}", ["a3f9c2", "77d0e1", "0b9c4d"]), "gate"),
    (spread("gate/{t}_{v}", ["0234B", "0234C", "0876B", "0678C"] + ["1A2B3"] * 5), "gate"),
    (spread("gate/{v}_{t}", [17, 18]), "gate"),
    (spread("gate/{v}_{t}", [1, 2, 3, 4, 5, 6, 7, 1, 2, 3, 4, 1, 2, 3]), "gate"),
    (spread("nvr/Gate-{v}-{t}", [98, 99, 100]), "Gate"),
    (spread("nvr/Gate_{v}_{t}", range(5, 45)), "Gate"),
    (spread("nvr/{v}_Gate_{t}", ["0007", "0008", "0011"]), "Gate"),
    (spread("gate/{v}_{t}", ["9f3a77c1", "0b2d44e9", "c1d2e3f4"]), "gate"),
    (spread("gate/2026-12-01/{v}/clip", range(400, 403)), "gate"),
    (spread("a/{t}_{v}", ["bell", "zone"] * 2) + spread("b/{t}_{v}", ["bell", "zone"]), "a b"),
]


@pytest.mark.parametrize(("paths", "expected"), FOLDERS)
def test_what_tells_cameras_apart(found, paths, expected):
    assert cameras(found(paths)) == expected


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "template", ["{c}_{n:04}_{t}", "{t}_{c}_{n:03}", "{n}_{t}_{c}", "{c}-{t}-{n}", "{n}-{c}-{t}"]
)
def test_triggered_cameras_with_counters_are_grouped_as_they_were_written(found, template, seed):
    rng, counters, truth = random.Random(seed), {}, {}
    for minute in sorted(rng.sample(range(5000), 60)):
        camera = rng.choice(["Drive", "Porch", "Shed"])
        counters[camera] = counters.get(camera, rng.choice([0, rng.randrange(500)])) + 1
        truth[template.format(c=camera, n=counters[camera], t=t(minute))] = camera
    recordings = found([f"site/{name}" for name in truth]).recordings
    pairs = {(truth[each.entry.uri.rpartition("/")[2][:-4]], each.camera) for each in recordings}
    assert len(pairs) == len({name for _, name in pairs}) == 3


def test_names_hold_as_files_arrive_and_when_one_is_scanned_alone(found, tmp_path):
    inferred, paths = Inferred(), spread("house/{t}_{v}", ["Drive"] * 2 + ["Shed"] * 2)
    assert cameras(found(paths[:2], inferred)) == "house"
    assert cameras(found(paths, inferred)) == "house house_Shed"
    assert cameras(found([], source=f"{paths[3]}.mp4")) == "house_Shed"
    for path in paths:
        (tmp_path / f"{path}.mp4").unlink()
    assert cameras(found([f"house/{t(99)}_Shed"], inferred)) == "house_Shed"
    assert "house" not in inferred.model_dump_json()


def test_words_that_may_be_cameras_are_named(found):
    [warning] = found(spread("gate/{t}_{v}", ["fox", "theft"])).warnings
    assert "(fox, theft)" in warning and "path_pattern" in warning


def test_a_day_above_twelve_settles_a_folders_dates_for_good(found, tmp_path):
    def days(discovery):
        return [own.recorded_at and f"{own.recorded_at:%m-%d}" for own in discovery.recordings]

    inferred, unclear = Inferred(), found(["gate/01-02-2026 08.00.00"])
    assert days(unclear) == [None] and "date_order" in unclear.warnings[0]
    assert days(found([], cameras={"gate": {"date_order": "mdy"}})) == ["01-02"]
    assert days(found(["gate/13-02-2026 08.00.00"], inferred)) == ["02-01", "02-13"]
    assert days(found([], source="gate/01-02-2026 08.00.00.mp4")) == ["02-01"]
    assert "date_order gives no real date" in found([], date_order="mdy").warnings[0]
    (tmp_path / "gate/13-02-2026 08.00.00.mp4").unlink()
    assert days(found([], inferred)) == ["02-01"]


@pytest.mark.parametrize(
    "template",
    ["gate/Rec{v[0]}02_{t}_1A4", "nvr/NVR_ch1_{v[1]}_{t}", "gate/{t}_{v[1]}", "a/{v[1]}stream/{t}"],
)
def test_a_small_copy_counts_only_without_its_original(found, template):
    main, sub = ("M", "main"), ("S", "sub")
    paths = [template.format(t=t(n), v=v) for n, v in ((0, main), (0, sub), (5, sub))]
    discovery = found(paths)
    assert len({each.camera for each in discovery.recordings}) == 1
    [(uri, reason)] = discovery.skipped
    assert uri.endswith(f"{paths[1]}.mp4") and reason.endswith(f"{paths[0]}.mp4")


def test_a_guess_from_one_file_is_not_kept(found):
    inferred, paths = Inferred(), spread("a/Store_{v}_{t}", ["0042"] * 2)
    assert [cameras(found(paths[:n], inferred)) for n in (1, 2)] == ["Store", "Store_0042"]


def test_two_events_at_once_do_not_make_a_counter_cameras_for_good(found):
    inferred = Inferred()
    found(together("a/Gate_{v}_{t}", [411, 412], 1), inferred)
    assert cameras(found(spread("a/Gate_{v}_{t}", range(412, 430))[1:], inferred)) == "Gate"
