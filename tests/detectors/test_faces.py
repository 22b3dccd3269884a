import numpy as np
import pytest

from dpa.detectors.catalog import load_detector, prepare_detector
from dpa.detectors.interface import Frame
from dpa.settings import Settings


@pytest.fixture
def yunet(footage):
    model = str(footage / "models/yunet_n_640_640.onnx")
    return prepare_detector(Settings(find="face", model=model))


@pytest.fixture
def haar():
    return prepare_detector(Settings(find="face", detector="haar"))


def test_haars_best_face_is_yunets_only_one(yunet, haar, boxes_at):
    (one,) = boxes_at(yunet, "faces/book.mkv", 1)
    other = max(boxes_at(haar, "faces/book.mkv", 1), key=lambda box: box.score)
    assert one.x + one.w / 2 == pytest.approx(other.x + other.w / 2, abs=0.03)
    assert one.y + one.h / 2 == pytest.approx(other.y + other.h / 2, abs=0.03)


def test_yunet_finds_a_small_face_and_no_other(yunet, boxes_at):
    assert [len(boxes_at(yunet, "clips/office.mp4", t)) for t in (10, 30, 50, 70)] == [0, 1, 1, 1]
    assert boxes_at(yunet, "clips/road.mp4", 16) == []


@pytest.mark.parametrize("name", ["yunet", "haar"])
def test_blank_pictures_of_any_size_hold_no_face(name, request):
    sizes = [(1, 1), (16, 16), (31, 200), (200, 17), (97, 131)]
    frames = [Frame(np.full((*size, 3), 90, np.uint8), "a", 0) for size in sizes]
    assert load_detector(request.getfixturevalue(name), 1).detect(frames) == [[]] * len(sizes)
