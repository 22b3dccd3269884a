import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from dpa.detectors import onnx_models
from dpa.detectors.catalog import load_detector, prepare_detector
from dpa.detectors.interface import Frame
from dpa.errors import UsageError
from dpa.settings import Settings
from tests.detectors.graphs import FAMILIES, named, write_model

NAMES = named("Animal", "Person")


def prepare(model, find="person", **settings):
    return prepare_detector(Settings(find=find, model=str(model), **settings))


def boxes_of(spec, shape=(180, 320)):
    image = np.full((*shape, 3), 90, np.uint8)
    blank = load_detector(spec, 1).detect([Frame(image, "a", 0)])
    image[shape[0] // 2 : shape[0] * 3 // 4, shape[1] // 8 : shape[1] // 2] = 230, 20, 20
    assert blank == [[]]
    return load_detector(spec, 1).detect([Frame(image, "a", 0)])[0]


@pytest.mark.parametrize("shape", [(180, 320), (200, 104), (64, 64)], ids=str)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_box_on_the_picture(tmp_path, family, shape):
    [box] = boxes_of(prepare(write_model(tmp_path / "m.onnx", family, names=NAMES)), shape)
    assert box.label == "person"
    assert box[1:] == pytest.approx((0.81, 1 / 8, 1 / 2, 3 / 8, 1 / 4), abs=0.02)


@pytest.mark.parametrize(
    "export",
    [{"shape": ["batch", 3, "height", "width"]}, {"shape": [4, 3, 128, 128]}, {"half": True}],
)
def test_exports_with_any_size_a_batch_or_half_precision(tmp_path, export):
    [box] = boxes_of(prepare(write_model(tmp_path / "m.onnx", "yolov8", names=NAMES, **export)))
    assert box[2:] == pytest.approx((1 / 8, 1 / 2, 3 / 8, 1 / 4), abs=0.02)


def test_names_come_from_the_setting_the_file_or_coco(tmp_path):
    described = write_model(tmp_path / "a.onnx", "yolov5", names={"names": "['cat', 'dog']"})
    own, renamed = prepare(described, "dog"), prepare(described, "fox", labels="hare, Fox")
    coco = prepare(write_model(tmp_path / "b.onnx", "yolov8", classes=80))
    assert [boxes_of(spec)[0].label for spec in (own, renamed, coco)] == [
        "dog",
        "fox",
        "toothbrush",
    ]
    assert own.fingerprint != renamed.fingerprint


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ({"classes": 3}, {}, r"has 3 classes, and does not name them.*labels.*\[1, 3, 128, 128\]"),
        ({"classes": 3}, {"labels": ["person"]}, "has 3 classes, and 1 are named"),
        ({"names": NAMES | {"task": "pose"}}, {}, r"not a YOLOX.*takes \[1, 3, 128, 128\]"),
        ({"names": NAMES}, {"find": "people"}, "no class 'people'; did you mean person"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(tmp_path, model, settings, words):
    with pytest.raises(UsageError, match=words):
        prepare(write_model(tmp_path / "m.onnx", "yolov8", **model), **settings)


def test_other_files_are_refused_with_what_they_are(tmp_path, monkeypatch):
    path = tmp_path / "m.onnx"
    with pytest.raises(UsageError, match="no such file"):
        prepare(path)
    path.write_bytes(b"<html>not found</html>")
    with pytest.raises(UsageError, match=r"cannot load m\.onnx as ONNX"):
        prepare(path)
    text = """<ir_version: 8, opset_import: ["" : 17]>
    g (float[1, 3, 32, 32] x) => (float[1, 3072] y) { y = Flatten(x) }"""
    onnx.save(onnx.parser.parse_model(text), path)
    with pytest.raises(UsageError, match=r"takes \[1, 3, 32, 32\].* gives \[1, 3072\]"):
        prepare(path)
    monkeypatch.setattr(onnx_models, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match="needs the onnx extra"):
        prepare(path)


def test_a_model_on_s3_is_the_same_detector(tmp_path, minio, bucket):
    local = prepare(write_model(tmp_path / "m.onnx", "yolov8", names=NAMES))
    minio.upload(tmp_path, f"{bucket}/models")
    remote = prepare(f"{bucket}/models/m.onnx", s3=minio.settings)
    assert (remote.fingerprint, boxes_of(remote)) == (local.fingerprint, boxes_of(local))
    with pytest.raises(UsageError, match="no such file"):
        prepare(f"{bucket}/models/other.onnx", s3=minio.settings)


def test_it_needs_no_torch_and_turns_telemetry_off(tmp_path):
    model = write_model(tmp_path / "m.onnx", "yolov8", names=NAMES)
    script = f"""
import os, sys, dpa.detectors.catalog as catalog
class Watch:
    def find_spec(self, name, *_):
        if name.startswith("onnxruntime."):
            os.environ.get("ORT_DISABLE_TELEMETRY") == "1" or os._exit(9)
sys.meta_path.insert(0, Watch())
catalog.prepare_detector(catalog.Settings(find="person", model={model!r}))
assert "onnxruntime.capi" in sys.modules and "torch" not in sys.modules
"""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    subprocess.run([sys.executable, "-c", script], check=True, env=variables)


@pytest.mark.parametrize(("time_s", "labels"), [(1, set()), (12, {"person"})])
def test_yolox_on_real_footage(footage, boxes_at, time_s, labels):
    spec = prepare(footage / "models/yolox_nano.onnx")
    assert {box.label for box in boxes_at(spec, "clips/room.mp4", time_s)} == labels
