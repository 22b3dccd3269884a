import subprocess
import sys

import cv2
import numpy as np
import pytest

from dpa.attention.focus import attend_frame, find_focus
from dpa.errors import UsageError
from tests.attention.labelled import NEAR
from tests.attention.scenes import overlap, texture, with_noise, with_object

RED = (220, 150, 130)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def scene(rng):
    return texture(rng, 240, 320, contrast=30)


def walk(rng, scene, step=4):
    patch = texture(rng, 60, 30, RED)
    return with_object(scene, patch, 100, 80), with_object(scene, patch, 100 + step, 80)


@pytest.mark.parametrize("seed", range(24))
def test_focus_fits_a_moving_object(seed):
    rng = np.random.default_rng(seed)
    height, width = [(240, 320), (208, 370), (370, 208), (360, 640)][seed % 4]
    scene = texture(rng, height, width, contrast=rng.uniform(0, 40))
    h, w = (rng.uniform(0.12, 0.35, 2) * (height * width) ** 0.5).astype(int)
    top, left = rng.integers(12, height - h - 12), rng.integers(12, width - w - 12)
    angle = rng.uniform(0, 2 * np.pi)
    dx, dy = np.round(rng.uniform(3, 7) * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    patch = texture(rng, h, w, RED)
    picture = with_noise(rng, with_object(scene, patch, left, top))
    neighbour = with_noise(rng, with_object(scene, patch, left + dx, top + dy))
    assert overlap(find_focus(picture, neighbour, 0.08), picture, left, top, w, h) > 0.55


@pytest.mark.parametrize("contrast", [0, 30])
@pytest.mark.parametrize("side", [30, 60, 100])
def test_a_plain_object_is_boxed_whole(rng, side, contrast):
    scene, patch = texture(rng, 240, 320, contrast=contrast), np.full((side, side, 3), 230)
    picture, neighbour = with_object(scene, patch, 90, 70), with_object(scene, patch, 94, 70)
    assert overlap(find_focus(picture, neighbour, 0.08), picture, 90, 70, side, side) > 0.55


@pytest.fixture
def two_walkers(rng, scene):
    large, small = texture(rng, 70, 40, RED), texture(rng, 56, 20, RED)
    return [
        with_object(with_object(scene, large, 60 + step, 90), small, 200 + step, 96)
        for step in (0, 4)
    ]


def test_close_parts_that_move_as_one_share_a_box(rng, scene):
    cab, trailer = texture(rng, 40, 40, RED), texture(rng, 40, 60, RED)
    pair = [
        with_object(with_object(scene, cab, 80 + step, 110), trailer, 145 + step, 80)
        for step in (0, 4)
    ]
    assert overlap(find_focus(*pair, 0.08), scene, 80, 80, 125, 70) > 0.7


def test_the_larger_of_two_walkers_draws_the_focus(two_walkers):
    assert overlap(find_focus(*two_walkers, 0.08), two_walkers[0], 60, 90, 40, 70) > 0.6


def test_the_focus_stays_inside_the_mask(two_walkers):
    allowed = np.zeros((240, 320), bool)
    assert find_focus(*two_walkers, 0.08, allowed) is None
    allowed[:121, 151:] = True
    focus = find_focus(*two_walkers, 0.08, allowed)
    assert overlap(focus, allowed, 200, 96, 20, 25) > 0.5
    assert focus.y + focus.h <= 121 / 240


def shaken(picture):
    shift = np.array([[1, 0, 1.3], [0, 1, -0.8]])
    return cv2.warpAffine(picture, shift, (320, 240), borderMode=cv2.BORDER_REPLICATE)


DISTURBANCES = {
    "noise": lambda picture: with_noise(np.random.default_rng(1), picture, 10),
    "exposure": lambda picture: (picture * 0.8).astype(np.uint8),
    "shake": shaken,
}


@pytest.mark.parametrize("disturb", DISTURBANCES.values(), ids=DISTURBANCES)
def test_the_cameras_own_changes_neither_draw_nor_hide_the_focus(rng, scene, disturb):
    assert find_focus(scene, disturb(scene), 0.08) is None
    picture, neighbour = walk(rng, scene)
    assert overlap(find_focus(picture, disturb(neighbour), 0.08), picture, 100, 80, 30, 60) > 0.55


def test_shake_is_not_taken_for_the_motion_of_sharp_scenery(rng):
    for _ in range(3):
        blocks = cv2.resize(
            rng.integers(0, 256, (6, 8, 3), np.uint8), (320, 240), interpolation=cv2.INTER_NEAREST
        )
        assert find_focus(blocks, shaken(shaken(blocks)), 0.08) is None


@pytest.mark.parametrize("seed", range(6))
def test_a_faint_long_shadow_does_not_pull_the_focus_off_its_object(seed):
    scene = np.full((240, 320, 3), 200, np.uint8)
    patch = texture(np.random.default_rng(seed), 60, 30, (60, 60, 60))
    pair = [with_object(scene, patch, 60 + step, 80) for step in (0, 4)]
    for picture, step in zip(pair, (0, 4), strict=True):
        cv2.line(picture, (85 + step, 138), (230 + step, 200), (180, 180, 180), 4)
    focus = find_focus(*pair, 0.08)
    assert 60 / 320 < focus.x + focus.w / 2 < 90 / 320 + NEAR
    assert 80 / 240 < focus.y + focus.h / 2 < 140 / 240


def test_the_place_an_object_has_left_is_not_the_focus(rng):
    scene = np.full((240, 320, 3), 90, np.uint8)
    gone = with_object(scene, texture(rng, 30, 10, RED), 100, 80)
    assert find_focus(scene, gone, -1.0) is None


def test_rippling_water_does_not_swell_the_box(rng, scene):
    boat, pair = texture(rng, 40, 60, (30, 30, 30)), []
    for step in (0, 4):
        water = scene.copy()
        water[140:] = scene[140:] // 2 + texture(rng, 100, 320, (120, 120, 120), contrast=25)
        pair.append(with_object(water, boat, 100 + step, 150))
    assert overlap(find_focus(*pair, 0.08), scene, 100, 150, 60, 40) > 0.55


def test_a_burned_in_clock_seldom_draws_the_focus(scene):
    """Several digits change at once here. A lone digit can pass for motion."""

    def at(frame):
        picture = scene.copy()
        picture[:30, :130] = 0
        text = f"07:{frame * 0.083:06.3f}"
        return cv2.putText(picture, text, (5, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 2)

    assert sum(find_focus(at(n), at(n + 1), 0.08) is not None for n in range(20)) <= 5


def test_grey_pictures_have_a_focus(rng, scene):
    picture, neighbour = (np.repeat(each[..., :1], 3, axis=2) for each in walk(rng, scene))
    assert overlap(find_focus(picture, neighbour, 0.08), picture, 100, 80, 30, 60) > 0.55


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (7, 3), (25, 31), (2, 900), (240, 320)])
def test_blank_frozen_and_tiny_pictures_give_finite_maps(rng, shape):
    black, white = np.zeros((*shape, 3), np.uint8), np.full((*shape, 3), 255, np.uint8)
    snow, other = rng.integers(0, 256, (2, *shape, 3), np.uint8)
    mixture = None
    for picture, neighbour in [(black, black), (white, black), (snow, snow), (snow, other)]:
        result = attend_frame(picture, neighbour, 0.0, previous=mixture)
        mixture = result.mixture
        assert np.isfinite(result.log_saliency).all()
        assert not np.isnan(result.log_posterior).any()
        assert result.focus is None or neighbour is other


def test_saliency_and_segments_single_out_the_object(rng, scene):
    result = attend_frame(*walk(rng, scene), 0.08)
    on_object, elsewhere = np.s_[42:68, 52:63], np.s_[:, 80:]
    assert np.median(result.log_saliency[on_object]) > np.percentile(
        result.log_saliency[elsewhere], 90
    )
    assert np.isin(result.segments[elsewhere], result.segments[on_object]).mean() < 0.01


def test_a_warm_start_takes_fewer_iterations(rng, scene):
    earlier = attend_frame(*walk(rng, scene), 0.08).mixture
    pair = walk(rng, scene)
    warm, cold = attend_frame(*pair, 0.08, previous=earlier), attend_frame(*pair, 0.08)
    assert len(warm.mixture.bounds) < len(cold.mixture.bounds)
    assert warm.focus == pytest.approx(cold.focus, abs=0.02)


def test_a_warm_start_from_a_still_scene_notices_a_small_newcomer(rng, scene):
    still = attend_frame(scene, scene, 0.08).mixture
    patch = texture(rng, 16, 10, (30, 30, 30))
    pair = with_object(scene, patch, 100, 80), with_object(scene, patch, 102, 80)
    focus = attend_frame(*pair, 0.08, previous=still).focus
    assert overlap(focus, scene, 100, 80, 10, 16) > 0.3
    assert focus == find_focus(*pair, 0.08)


def test_another_process_gets_the_same_focus_without_slow_imports(rng, scene, tmp_path):
    """numba itself loads scipy.linalg, whatever its kernels use."""
    pair = walk(rng, scene)
    np.save(tmp_path / "pair.npy", pair)
    script = (
        "import sys, numpy; from dpa.attention.focus import find_focus;"
        "print(find_focus(*numpy.load(sys.argv[1]), 0.08),"
        "      {'scipy.special', 'sklearn', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "pair.npy"])
    assert printed.decode().strip() == f"{find_focus(*pair, 0.08)} set()"


def test_bad_input_names_its_cause(scene):
    for arguments, cause in [
        ((scene / 255, scene / 255, 0.08), "uint8"),
        ((scene[..., 0], scene[..., 0], 0.08), r"\(H, W, 3\)"),
        ((scene, scene[1:], 0.08), "neighbour"),
        ((scene, scene, np.nan), "finite"),
        ((scene, scene, 0.08, np.ones((2, 2), bool)), "mask"),
    ]:
        with pytest.raises(UsageError, match=cause):
            find_focus(*arguments)
