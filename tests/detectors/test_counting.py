import cv2
import numpy as np
import pytest

from dpa.detectors.counting import checked_boxes, keep_boxes, region_mask
from dpa.detectors.interface import Box, UnplacedBox
from dpa.errors import DpaError
from dpa.settings import CameraSettings, Settings

ANYWHERE = CameraSettings()
LEFT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]
CAR = Box("car", 0.7, 0.1, 0.1, 0.2, 0.2)


@pytest.mark.parametrize(
    ("limits", "counts"),
    [
        ({}, True),
        ({"threshold": 0.8}, False),
        ({"min_size": 0.03, "max_size": 0.05}, True),
        ({"min_size": 0.05}, False),
        ({"max_size": 0.03}, False),
        ({"include": [LEFT_HALF]}, True),
        ({"include": [[(0.5, 0), (1, 0), (1, 1)]]}, False),
        ({"include": [LEFT_HALF], "exclude": [LEFT_HALF]}, False),
    ],
)
def test_a_cameras_limits(limits, counts):
    camera = CameraSettings(**limits)
    assert keep_boxes([CAR], ("car", "bus"), camera, 0.5) == [CAR] * counts
    assert keep_boxes([UnplacedBox("car", 1, 0, 0, 1, 1)], ["car"], camera, 0.5)


def test_classes_and_the_default_threshold():
    assert keep_boxes([CAR], ["carrot"], ANYWHERE, 0.5) == []
    assert keep_boxes([CAR], ["car"], ANYWHERE, 0.9) == []
    assert keep_boxes([CAR], ["car"], CameraSettings(threshold=0), 0.9) == [CAR]
    assert keep_boxes([CAR], ["motion"], ANYWHERE, 0.5) == [CAR._replace(label="motion")]


def test_each_class_may_have_a_threshold_and_a_camera_overrides_only_its_own():
    boxes = [CAR, CAR._replace(label="bus"), CAR._replace(label="dog")]
    cameras = {"gate": {"threshold": {"Bus": 0.6}}, "yard": {"threshold": 0.1}}
    settings = Settings(find="car,bus,dog", threshold={"car": 0.8, "bus": 0.8}, cameras=cameras)
    for name, labels in {
        "": ["dog"],
        "gate": ["bus", "dog"],
        "yard": ["car", "bus", "dog"],
    }.items():
        assert [
            b.label for b in keep_boxes(boxes, settings.find, settings.camera(name), 0.5)
        ] == labels


def test_boxes_are_clipped_to_the_picture():
    boxes = [("Car", np.float32(1), -0.25, 0.5, 0.5, 0.75), CAR._replace(x=1.1)]
    assert keep_boxes(checked_boxes(boxes), ["car"], ANYWHERE, 0.5) == [
        Box("car", 1, 0, 0.5, 0.25, 0.5)
    ]


def test_motion_counts_while_any_of_it_is_watched():
    blob = Box("motion", 1, 0.1, 0.1, 0.6, 0.2)
    assert keep_boxes([blob], ["motion"], CameraSettings(exclude=[LEFT_HALF]), 0.5) == [blob]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (None, "a list of boxes"),
        ([{"label": "car"}], r"Box\(label"),
        ([CAR._replace(label=3)], "label must be text"),
        ([CAR._replace(score=70)], "score"),
        ([CAR._replace(x=float("nan"))], "finite"),
        ([Box("car", 1, 20, 30, 100, 50)], "not pixels"),
    ],
)
def test_a_wrong_answer_is_explained(answer, words):
    with pytest.raises(DpaError, match=words):
        checked_boxes(answer)


@pytest.mark.parametrize("seed", range(5))
def test_masks_agree_with_opencv(seed):
    include, exclude = np.random.default_rng(seed).random((2, 6, 2), np.float32)
    mask = region_mask(
        CameraSettings(include=[include.tolist()], exclude=[exclude.tolist()]), 18, 32
    )
    for row, column in np.ndindex(18, 32):
        point = (column + 0.5) / 32, (row + 0.5) / 18
        inside = [cv2.pointPolygonTest(polygon, point, False) > 0 for polygon in (include, exclude)]
        assert mask[row, column] == (inside == [True, False])
    assert region_mask(ANYWHERE, 18, 32) is None
