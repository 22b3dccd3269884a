"""Scenes that fool a plain background, each in one drawn file with no history."""

import cv2
import numpy as np
import pytest

import dpa
from tests import clips
from tests.scene.drawn import COLUMNS, ROWS, between, bush, dimmed, film, infrared, walking


def scan(tmp_path, data, **settings):
    return dpa.scan_video(clips.save(tmp_path / "gate/clip.mp4", data), **settings)


def assert_events(events, *spans, within_s=1.0):
    assert clips.spans(events) == pytest.approx(np.reshape(spans, (-1, 2)), abs=within_s)


def lamp(period_s, lit_s):
    def draw(picture, time_s):
        if (time_s + 1) % period_s < lit_s:
            picture[40:56, 225:241] = (255, 225, 160)
        return picture

    return draw


def beam(picture, time_s):
    spot = np.exp(-(((COLUMNS - 45 * (time_s - 6)) / 50) ** 2) - ((ROWS - 96) / 80) ** 2)
    return picture * (0.3 + 0.7 * spot[..., None])


def doorway(picture, time_s):
    if not 6 <= time_s < 14:
        picture[5:65, 60:110] *= 0.3
    return picture


def lamps_switch(picture, time_s):
    is_shaded = COLUMNS / 2 + ROWS > 200
    uneven = ((0.35 + COLUMNS / 640) * (1 - 0.35 * is_shaded))[..., None] * (1.1, 1, 0.8)
    return picture * uneven if 8 <= time_s % 20 < 18 else picture


def blinds(picture, time_s):
    swing = 10 * np.sin(time_s * 1.3) * np.sin(time_s / 3.7) ** 2
    for left in range(180, 300, 15):
        cv2.line(picture, (left, 0), (round(left + swing * (left % 7) / 6), 80), (220, 215, 190), 9)
    return picture


SCENERY = {
    "quick lamp": lamp(3, 1.2),
    "slow lamp": lamp(8, 3),
    "headlights": beam,
    "doorway": doorway,
    "lamps switch": lamps_switch,
    "bush": bush(),
    "blinds": blinds,
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", SCENERY)
def test_only_the_walker_is_an_event(tmp_path, name, seed):
    assert_events(scan(tmp_path, film(60, walking(41, 48), SCENERY[name], seed=seed)), (41, 48))


@pytest.mark.parametrize(
    ("visitor", "span"),
    [
        (walking(0, 11, (0.5, 0.5, 0.5, 0.5, 1)), (0, 11)),
        (walking(2, 14, (0, *[0.5] * 6)), (2, 14)),
    ],
    ids=["from the start", "after a pre-roll"],
)
def test_a_triggered_clip_that_is_mostly_visitor_is_not_inverted(tmp_path, visitor, span):
    assert_events(scan(tmp_path, film(14, visitor)), span)


def test_a_floodlight_that_stays_on_is_not_taken_for_a_visitor(tmp_path):
    def floodlit(picture, time_s):
        picture[:110, :230] = 1.5 * picture[:110, :230] + 25 * (COLUMNS[:110, :230, None] % 16 < 8)
        return picture

    data = film(30, dimmed(0.6), between(1, 30, floodlit), walking(1, 12))
    assert_events(scan(tmp_path, data), (1, 12))


def test_a_walker_a_twentieth_of_a_panoramas_height_is_one_event(tmp_path):
    data = film(30, walking(9, 21, (0.6, 0.68), height=0.05), size=(1280, 360))
    assert_events(scan(tmp_path, data), (9, 21))


def test_a_faint_figure_that_fades_and_pauses_is_one_event(tmp_path):
    def cat(picture, time_s):
        faded = walking(8, 32, (0.3, 0.45, 0.45, 0.6), height=0.1, shade=(0, 0, 0))
        share = 0.3 * (not 19 <= time_s < 22)
        return (1 - share) * picture + share * faded(picture.copy(), time_s)

    assert_events(scan(tmp_path, film(40, infrared, cat, noise=2)), (8, 32))


def test_a_lower_threshold_finds_more_and_ranks_it_last(tmp_path):
    def moth(picture, time_s):
        return cv2.circle(picture, (60, 60), 3, (255, 255, 255), -1)

    data = film(40, walking(20, 27), between(7.5, 9.5, moth))
    assert_events(scan(tmp_path, data), (20, 27))
    false, true = scan(tmp_path, data, threshold=0.05)
    assert false.start_s < 10 and false.confidence < 0.5 < 0.9 < true.confidence
