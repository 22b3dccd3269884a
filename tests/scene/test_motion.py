"""What counts as motion, through a whole scan of generated scenes."""

import cv2
import numpy as np
import pytest

import dpa
from tests import clips

SIZE = (320, 192)
ROWS, COLUMNS = np.mgrid[: SIZE[1], : SIZE[0]]


def scan(tmp_path, seconds, events=(), fps=5, settings=None, **scene):
    frames = clips.pictures(seconds, events, SIZE, fps, **scene)
    path = clips.save(tmp_path / "gate/clip.mp4", clips.encode(frames, fps=fps))
    return clips.spans(dpa.scan_video(path, **(settings or {})))


def infrared(picture, time_s):
    grey = (picture @ [0.6, 0.3, 0.1])[..., None] * np.ones(3)
    return 150 * (grey / 255) ** 1.3 if time_s >= 17 else picture


def cloud(picture, time_s):
    shade = np.exp(-((COLUMNS - 12 * time_s + 60) ** 2 + (ROWS - 90) ** 2) / 8000)
    return picture * (1 - 0.4 * shade[..., None])


def clock(picture, time_s):
    picture, second = picture.astype(np.uint8), 3580 + int(time_s)
    text = f"{8 + second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
    cv2.putText(picture, text, (200, 184), 0, 0.5, (0, 0, 0), 3)
    return cv2.putText(picture, text, (200, 184), 0, 0.5, (255, 255, 255), 1)


def noise(picture, time_s):
    return 0.4 * picture + np.random.default_rng(int(time_s * 10)).normal(0, 7, (*ROWS.shape, 1))


def shake(picture, time_s):
    x, y = np.random.default_rng(int(time_s * 10)).uniform(-2, 2, 2)
    return cv2.warpAffine(picture, np.array([[1, 0, x], [0, 1, y]]), SIZE, borderMode=1)


def ripples(picture, time_s):
    waves = np.random.default_rng(int(time_s * 10)).normal(0, 25, (20, 40))
    picture[160:] += cv2.resize(waves, (SIZE[0], 32))[..., None]
    return picture


def exposure(picture, time_s):
    return picture * (1 + 0.3 * np.sin(time_s / 2))


def monochrome(picture, time_s):
    return picture @ np.outer([0.3, 0.59, 0.11], np.ones(3)) if time_s >= 12 else picture


def floodlight(picture, time_s):
    return picture * (1.6 if time_s >= 28 else 1)


def knock(picture, time_s):
    move = np.array([[1, 0, 9.0], [0, 1, -5]]) if time_s >= 26 else np.eye(2, 3)
    return cv2.warpAffine(picture, move, SIZE, borderMode=cv2.BORDER_WRAP)


DISTURBANCES = [
    monochrome,
    floodlight,
    knock,
    infrared,
    cloud,
    clock,
    noise,
    shake,
    ripples,
    exposure,
]


@pytest.mark.parametrize("effect", DISTURBANCES)
def test_a_disturbance_is_no_event(tmp_path, effect):
    assert not len(scan(tmp_path, 36, effect=effect, seed=1))


@pytest.mark.parametrize("effect", DISTURBANCES)
def test_a_disturbance_hides_no_event(tmp_path, effect):
    found = scan(tmp_path, 36, [(17, 23)], effect=effect, seed=2)
    assert found == pytest.approx(np.array([(17, 23)]), abs=0.7)


def test_a_distant_walker_is_found(tmp_path):
    assert scan(tmp_path, 30, [(9, 19)], height=0.05) == pytest.approx(np.array([(9, 19)]), abs=0.7)


@pytest.mark.parametrize(("start_s", "end_s"), [(6, 54), (8, 60), (0, 50)])
def test_somebody_who_stands_still_for_most_of_a_video_is_one_event(tmp_path, start_s, end_s):
    def stands(picture, time_s):
        if start_s <= time_s < end_s:
            clips.draw_walker(picture, 0.5)
        return picture

    assert scan(tmp_path, 60, effect=stands) == pytest.approx(np.array([(start_s, end_s)]), abs=0.7)


def test_a_parked_car_becomes_background_and_hides_nobody(tmp_path):
    def parks(picture, time_s):
        if time_s >= 25:
            left = int(min(time_s - 25, 4) * 30)
            picture[60:90, left : left + 60] = (200, 40, 40)
        return picture

    found = scan(tmp_path, 120, [(100, 106)], 2, {"stationary_s": 30}, effect=parks)
    assert len(found) == 2
    assert found[0, 0] == pytest.approx(25, abs=1) and found[0, 1] < 25 + 2 * 30
    assert found[1] == pytest.approx((100, 106), abs=1)


def test_a_busy_lane_stays_watched(tmp_path):
    events = [(start, start + 4) for start in range(3, 56, 7)]

    def traffic(picture, time_s):
        for number, (start_s, end_s) in enumerate(events):
            if start_s <= time_s < end_s:
                picture[100:150, 20 + int((time_s - start_s) * 20) :][:, :200] = 25 + 3 * number
        return picture

    assert scan(tmp_path, 60, effect=traffic) == pytest.approx(np.array(events), abs=0.7)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"exclude": [[(0, 0), (0.5, 0), (0.5, 1), (0, 1)]]}, [(14.5, 20)]),
        ({"include": [[(0, 0), (1, 0), (1, 0.4), (0, 0.4)]]}, []),
        ({"min_size": 0.2}, []),
        ({"max_size": 0.001}, []),
    ],
)
def test_regions_and_sizes_apply(tmp_path, settings, expected):
    found = scan(tmp_path, 30, [(10, 20)], settings=settings)
    assert found == pytest.approx(np.array(expected).reshape(-1, 2), abs=0.7)
