import json
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest

from dpa.detectors.catalog import load_detector, prepare_detector
from dpa.detectors.interface import Frame
from dpa.errors import UsageError
from dpa.settings import Settings

pytestmark = pytest.mark.objects


@pytest.fixture(scope="module")
def detr():
    return prepare_detector(Settings(find="person,car"))


@pytest.fixture
def copy(detr, tmp_path):
    return shutil.copytree(detr.files, tmp_path / "model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("clip", "time_s", "labels"),
    [
        ("room", 1, set()),
        ("room", 12, {"person"}),
        ("office", 10, set()),
        ("office", 40, {"person"}),
        ("road", 16, {"car"}),
    ],
)
def test_people_and_cars_in_real_footage(detr, boxes_at, clip, time_s, labels):
    assert {box.label for box in boxes_at(detr, f"clips/{clip}.mp4", time_s)} == labels


@pytest.mark.parametrize("changes", [{}, {"backbone_kwargs": {"out_indices": [1, 2, 3, 4]}}])
def test_a_shipped_copy_loads_without_the_network(detr, copy, monkeypatch, changes):
    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    assert prepare_detector(Settings(find="car")).fingerprint == detr.fingerprint
    edit_config(copy, use_timm_backbone=True, **changes)
    assert all(path.is_file() for path in Path(detr.files).iterdir())
    detector = load_detector(detr._replace(files=str(copy)), 1)
    (boxes,) = detector.detect([Frame(np.zeros((90, 160, 3), np.uint8), "a", 0)])
    assert all(box.score < detr.threshold for box in boxes)
    assert attempts == []


def test_a_moved_model_keeps_its_fingerprint(detr, copy):
    assert prepare_detector(Settings(find="car", model=str(copy))).fingerprint == detr.fingerprint


def test_a_model_with_missing_or_broken_weights_is_refused(copy):
    edit_config(copy, decoder_layers=7)
    with pytest.raises(UsageError, match="its weights lack"):
        prepare_detector(Settings(find="car", model=str(copy)))
    (copy / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UsageError, match="cannot load the model"):
        prepare_detector(Settings(find="car", model=str(copy)))


@pytest.mark.parametrize("family", ["Yolos", "RTDetr"])
def test_other_families_answer_each_frame_of_a_mixed_batch(family, tmp_path):
    import transformers

    transformers.set_seed(0)
    small = {
        "Yolos": {"hidden_size": 24, "num_hidden_layers": 1, "intermediate_size": 8},
        "RTDetr": {"decoder_layers": 1, "num_queries": 10},
    }
    config = getattr(transformers, f"{family}Config")(id2label={0: "Forklift"}, **small[family])
    getattr(transformers, f"{family}ForObjectDetection")(config).save_pretrained(tmp_path)
    getattr(transformers, f"{family}ImageProcessor")().save_pretrained(tmp_path)
    spec = prepare_detector(Settings(find="forklift", model=str(tmp_path), threshold=0))
    sizes = [(90, 160), (90, 160), (123, 77)]
    frames = [Frame(np.full((*size, 3), 128, np.uint8), "a", 0) for size in sizes]
    answers = load_detector(spec, 1).detect(frames)
    assert [{box.label for box in boxes} for boxes in answers] == [{"forklift"}] * 3
