import cv2
import numpy as np
import pytest

from dpa.scene.background import _ranked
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
    assert np.isnan(feature(picture, None))
    picture[0], picture[1] = 111, 110
    assert feature(picture, None) == 0.1


def test_the_mixture_feature_is_the_largest_component():
    feature, empty = LargestComponent(), clips.backdrop((100, 100)).astype(np.uint8)
    for _ in range(30):
        feature(empty, None)
    cv2.rectangle(empty, (10, 60), (29, 79), (255, 0, 255), -1)
    cv2.rectangle(empty, (70, 60), (79, 69), (255, 0, 255), -1)
    assert feature(empty, None) == pytest.approx(0.04)
