import json
import pickle
import shutil
import subprocess
import sys

import pytest

from dpa.detectors.catalog import DetectorSpec, load_detector, prepare_detector
from dpa.errors import DpaError, UsageError
from dpa.settings import Settings


def prepare(uris=(), **values):
    return prepare_detector(Settings(**values), uris)


@pytest.fixture
def truth(tmp_path):
    path = tmp_path / "truth.csv"
    path.write_text("uri,start_s,end_s,label\ngate/a.mp4,1,2,person\n")
    return path


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)


def test_motion_imports_nothing_heavy():
    script = (
        "import sys, dpa.detectors.catalog as c; c.prepare_detector(c.Settings());"
        "assert not {'cv2', 'torch', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"detector": "har"}, "did you mean haar"),
        ({"detector": "haar"}, "needs --find face"),
        ({"detector": "motion", "find": "car"}, "needs --find motion"),
        ({"model": "m.onnx"}, "takes no --model; say what to find"),
        ({"find": "motion,person"}, "motion has its own detector"),
        ({"find": "face,person"}, "face has its own detector"),
        ({"find": "face", "model": "missing.onnx"}, "missing.onnx: no such file"),
        ({"find": "face", "model": __file__}, "not a YuNet model"),
        ({"detector": "labels:"}, "needs a file"),
        ({"detector": "labels:missing.csv"}, "cannot read the labels file"),
    ],
)
def test_mistakes_are_named(values, words):
    with pytest.raises(UsageError, match=words):
        prepare(**values)


def test_an_unreachable_face_model_names_both_ways_out(offline):
    with pytest.raises(DpaError, match=r"--model FILE.*--detector haar"):
        prepare(find="face")


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr("dpa.detectors.hub.find_spec", lambda name: None)
    with pytest.raises(UsageError, match="make setup-objects"):
        prepare(find="person")


def test_object_classes_are_checked_before_any_weights_are_needed(tmp_path, monkeypatch, offline):
    monkeypatch.setattr("dpa.detectors.hub.find_spec", lambda name: True)
    config = {"model_type": "detr", "id2label": dict(enumerate(["N/A", "Person", "car", "truck"]))}
    (tmp_path / "config.json").write_text(json.dumps(config))
    hints = {"people": "person", "truk": "truck", "vehicles": "car or truck", "zebra": "has car,"}
    for find, hint in hints.items():
        with pytest.raises(UsageError, match=f"no class '{find}'.* {hint}"):
            prepare(find=find, model=str(tmp_path))
    classifier = config | {"architectures": ["ResNetForImageClassification"]}
    (tmp_path / "config.json").write_text(json.dumps(classifier))
    with pytest.raises(UsageError, match="not an object-detection model"):
        prepare(find="car", model=str(tmp_path))
    with pytest.raises(DpaError, match=r"cannot download.*--model FOLDER"):
        prepare(find="person")


def test_labels_must_fit_the_videos_and_classes(truth):
    with pytest.raises(UsageError, match="names none of the videos"):
        prepare(["/yard/a.mp4"], detector=f"labels:{truth}")
    with pytest.raises(UsageError, match="did you mean person"):
        prepare(detector=f"labels:{truth}", find="persn")


def test_a_fingerprint_follows_content_and_not_place(truth):
    spec = prepare(detector=f"labels:{truth}")
    moved = shutil.copy(truth, truth.with_name("moved.csv"))
    assert prepare(detector=f"labels:{moved}").fingerprint == spec.fingerprint
    truth.write_text(truth.read_text().replace("2", "3"))
    assert prepare(detector=f"labels:{truth}").fingerprint != spec.fingerprint


def test_a_worker_loads_once_whatever_the_classes_and_thresholds(truth):
    spec = prepare(detector=f"labels:{truth}", threshold=0.8, cameras={"gate": {"threshold": 0.7}})
    assert spec == prepare(detector=f"labels:{truth}")
    assert load_detector(pickle.loads(pickle.dumps(spec)), 1) is load_detector(spec, 1)


@pytest.mark.parametrize(
    ("values", "person", "car"),
    [
        ({}, 0.978, 0.9),
        ({"threshold": 0.65}, 0.903, 0.65),  # as release 1.0 documented it
        ({"threshold": 0}, 0, 0),
        ({"threshold": 1}, 1, 1),
        ({"threshold": {"person": 0.65}}, 0.65, 0.9),
        ({"threshold": 0.65, "cameras": {"gate": {"threshold": {"car": 0.5}}}}, 0.903, 0.5),
        ({"threshold": {"person": 0.5}, "cameras": {"gate": {"threshold": 0.9}}}, 0.978, 0.9),
    ],
)
def test_one_threshold_moves_each_class_by_the_same_odds_and_a_table_is_exact(values, person, car):
    detr = DetectorSpec("objects", None, "", 1, 0.9, class_thresholds=(("person", 45 / 46),))
    settings = Settings(find="car,person", **values)
    found = [detr.threshold_for(settings, "gate", find) for find in ("person", "car")]
    assert found == pytest.approx([person, car], abs=1e-3)
