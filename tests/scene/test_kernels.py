import cv2
import numpy as np
import pytest

from dpa.scene.appearance import EDGES, FLOOR, Appearance, _cell_means
from dpa.scene.blobs import blob_of
from dpa.scene.paper import FrameDifference, LargestComponent
from dpa.scene.unrest import ranked
from tests import clips
from tests.scene.drawn import COLUMNS, SIZE, figure, yard


def seen(picture):
    return Appearance(picture.clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("count", [1, 2, 7, 15])
@pytest.mark.parametrize("share", [0, 1 / 4, 1 / 2, 1])
def test_ranks_agree_with_numpy(count, share):
    pictures = np.random.default_rng(count).integers(256, size=(count, 9, 31), dtype=np.uint8)
    assert (ranked(pictures, share) == np.quantile(pictures, share, 0, method="lower")).all()


@pytest.mark.parametrize("side", [2, 4])
def test_cell_means_agree_with_numpy(side):
    a, b = np.random.default_rng(side).integers(-255, 256, (2, 12, 20), np.int16)
    expected = (a.astype(float) * b).reshape(12 // side, side, -1, side).mean(axis=(1, 3))
    assert _cell_means(a, b, side) == pytest.approx(expected)


@pytest.mark.parametrize("gain", [0.4, 1.0, 1.2])
def test_light_leaves_no_difference_and_a_large_figure_does(gain):
    lit = yard() * gain * (1 - COLUMNS[..., None] / 2000)
    differences = seen(figure(lit, 0.25, 0, height=0.6, shade=(5, 5, 5))).differences(seen(yard()))
    assert (differences[..., 40:] < FLOOR).all()
    assert differences[EDGES].max() > 4 * FLOOR[EDGES]


@pytest.mark.parametrize("seed", range(5))
def test_a_drift_is_measured_despite_a_figure(seed):
    move = np.random.default_rng(seed).integers(-20, 21, 2)
    moved = cv2.warpAffine(yard(seed=seed), np.column_stack([np.eye(2), move]), SIZE, borderMode=1)
    drift = seen(figure(moved, 0.5, 0)).drift_from(seen(yard(seed=seed)))
    assert drift == pytest.approx(move, abs=1)
    assert seen(yard(seed=seed + 1)).drift_from(seen(yard(seed=seed))) is None


def test_frame_differencing_counts_pixels_past_ten_levels():
    feature, picture = FrameDifference(), np.full((10, 10, 3), 100, np.uint8)
    assert feature(picture) is None
    picture[0], picture[1] = 111, 110
    assert [blob.area for blob in feature(picture)] == [0.1]


def test_the_mixture_feature_is_the_largest_component():
    feature, empty = LargestComponent(), clips.backdrop((100, 100)).astype(np.uint8)
    for _ in range(30):
        feature(empty)
    cv2.rectangle(empty, (10, 60), (29, 79), (255, 0, 255), -1)
    cv2.rectangle(empty, (70, 60), (79, 69), (255, 0, 255), -1)
    assert [blob.area for blob in feature(empty)] == pytest.approx([0.04, 0.01])


@pytest.mark.parametrize("seed", range(20))
def test_a_stored_blob_within_a_region_is_the_blob_of_the_masked_pixels(seed):
    rng = np.random.default_rng(seed)
    pixels, region = np.zeros((2, 240, 320), np.uint8)
    cv2.ellipse(pixels, (160, 120), rng.integers(10, 110, 2), rng.uniform(0, 180), 0, 360, 1, -1)
    cv2.fillPoly(region, [rng.integers(-100, 400, (3, 2))], 1)
    x, y, w, h = box = cv2.boundingRect(pixels)
    part = blob_of(pixels[y : y + h, x : x + w] > 0, box, pixels.shape, 1.0).within(region > 0)
    watched = pixels & region
    assert (part.area if part else 0) == pytest.approx(watched.mean(), abs=0.03 * pixels.mean())
    assert watched.any() or part is None
    if watched.sum() > pixels.sum() / 5:
        found = np.multiply(part.box, (320, 240, 320, 240))
        assert found == pytest.approx(cv2.boundingRect(watched), abs=max(w, h) / 8)
