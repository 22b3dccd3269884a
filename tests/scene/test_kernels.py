import cv2
import numpy as np
import pytest

from dpa.scene.background import _ranked
from dpa.scene.blobs import blob_of
from dpa.scene.light import fit_light, to_planes
from dpa.scene.paper import FrameDifference, LargestComponent
from dpa.scene.states import _changed_cells
from tests import clips


@pytest.mark.parametrize("count", [1, 2, 7, 15])
def test_ranks_agree_with_sorting(count):
    pictures = np.random.default_rng(count).integers(256, size=(count, 3, 9, 31), dtype=np.uint8)
    for rank in range(count):
        assert (_ranked(pictures, rank) == np.sort(pictures, axis=0)[rank]).all()


def test_changed_cells_agree_with_numpy():
    rng = np.random.default_rng(0)
    cells, limit = (rng.integers(256, size=shape, dtype=np.uint8) for shape in ((6, 999), 999))
    expected = (np.abs(cells[:, None].astype(int) - cells) > limit).sum(axis=2)
    assert (_changed_cells(cells, limit) == expected).all()


@pytest.mark.parametrize("gain", [0.4, 1.0, 1.3])
def test_the_gain_is_found_despite_a_large_object(gain):
    empty = clips.backdrop((320, 192))
    lit = (empty * gain).clip(0, 255)
    lit[:, :80] = 250
    _, found, noise = fit_light(*(to_planes(p.astype(np.uint8)) for p in (lit, empty)))
    assert found == pytest.approx(gain, abs=0.04)
    assert noise < 2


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
