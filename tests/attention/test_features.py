import cv2
import numpy as np
import pytest

from dpa.attention.features import to_lab, to_working_level
from dpa.attention.flow import estimate_flow, posterior_mean
from tests.attention.scenes import texture, with_object


def test_lab_matches_opencv():
    picture = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    expected = cv2.cvtColor(picture / np.float32(255), cv2.COLOR_RGB2Lab)
    np.testing.assert_allclose(to_lab(picture).transpose(1, 2, 0), expected, atol=0.5)


@pytest.mark.parametrize(
    ("given", "working"),
    [
        ((480, 640), (120, 160)),
        ((240, 320), (120, 160)),
        ((208, 370), (104, 185)),
        ((360, 480), (120, 160)),
        ((9, 7), (9, 7)),
    ],
)
def test_working_level_is_near_the_papers(given, working):
    assert to_working_level(np.zeros((*given, 3), np.uint8)).shape == (*working, 3)


def test_flow_is_the_mode_of_simoncellis_posterior():
    """The same answer as a weighted least-squares fit in one window, with the prior as two rows."""
    first, second = np.random.default_rng(0).uniform(0, 100, (2, 11, 11)).astype(np.float32)
    mean = (first + second) / 2
    smooth = np.array([1, 2, 1]) / 4
    taps = np.array([1, 4, 6, 4, 1]) / 16
    rows, targets = [*np.eye(2) / 2**0.5], [0.0, 0.0]
    for y, x in 3 + np.array(list(np.ndindex(5, 5))):
        patch = mean[y - 1 : y + 2, x - 1 : x + 2]
        slope = np.array([smooth @ (patch[:, 2] - patch[:, 0]), smooth @ (patch[2] - patch[0])]) / 2
        weight = (taps[y - 3] * taps[x - 3] / (0.08 * slope @ slope + 3.0)) ** 0.5
        rows.append(weight * slope)
        targets.append(weight * (first[y, x] - second[y, x]))
    expected = np.linalg.lstsq(np.array(rows), np.array(targets), rcond=None)[0]
    assert posterior_mean(first, second, 3.0)[:, 5, 5] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("shift", [(1, 0), (0, -2), (-3, 2), (5, 1)])
def test_flow_finds_an_objects_shift_and_leaves_the_background(shift):
    rng = np.random.default_rng(0)
    scene, patch = texture(rng, 120, 160), texture(rng, 40, 40, (200, 90, 90))
    first = to_lab(with_object(scene, patch, 60, 40))[0]
    second = to_lab(with_object(scene, patch, 60 + shift[0], 40 + shift[1]))[0]
    flow = estimate_flow(first, second)
    on_object = flow.displacement[:, 46:74, 66:94][:, flow.changed[46:74, 66:94]]
    assert np.median(on_object, axis=1) == pytest.approx(shift, abs=0.25)
    assert not flow.displacement[:, :, :50].any()
