"""Choose and check the detector on the driver; load it on the workers."""

import difflib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from dpa.detectors import custom, faces, labels, object_models
from dpa.detectors.interface import Detector
from dpa.detectors.model_files import model_file
from dpa.detectors.spec import DetectorSpec, fingerprint
from dpa.errors import UsageError
from dpa.settings import Settings

__all__ = ["DetectorSpec", "load_detector", "prepare_detector"]

_ONLY_FINDS = {"motion": "motion", "change": "change", "yunet": "face", "haar": "face"}
_FROM_SCENES = ("motion", "change")
_BUILT_IN = (*_ONLY_FINDS, "objects")


def prepare_detector(settings: Settings, uris: Iterable[str] = ()) -> DetectorSpec:
    """Raise whatever would stop every worker, and fetch the model. `uris` are the videos."""
    choice = settings.detector or _default_for(settings)
    _check_combination(choice, settings)
    is_onnx = (settings.model or "").lower().endswith(".onnx")
    is_file = settings.model and (is_onnx or choice != "objects")
    model = model_file(str(settings.model), settings.s3) if is_file else None
    if choice in _FROM_SCENES:
        spec = DetectorSpec(choice, None, fingerprint(choice), 320 * 240, 0.5)
    elif choice == "haar":
        spec = faces.prepare_haar()
    elif choice == "yunet":
        spec = faces.prepare_yunet(model)
    elif choice == "objects" and model:
        from dpa.detectors import onnx_models  # imports OpenCV

        spec = onnx_models.prepare(model, settings.find, settings.labels)
    elif choice == "objects":
        spec = object_models.prepare(settings.model, settings.find)
    elif choice.startswith("labels:"):
        spec = labels.prepare(choice.removeprefix("labels:"), settings.find, list(uris))
    else:
        spec = custom.prepare(choice, settings.find, model)
    if spec.name != "yunet" and not spec.is_object_model:
        return spec  # it gives every box that it finds
    cameras = "", *settings.cameras
    thresholds = (spec.threshold_for(settings, c, find) for c in cameras for find in settings.find)
    return spec._replace(floor=min(spec.floor, *thresholds))


@lru_cache(maxsize=2)
def load_detector(spec: DetectorSpec, threads: int) -> Detector:
    """Built once per process, with no network. Motion has no such form: it is built per video."""
    files = Path(spec.files or "")
    match spec.name:
        case "yunet":
            return faces.YuNet(files, spec.floor, threads)
        case "haar":
            return faces.Haar(threads)
        case "objects":
            from dpa.detectors.objects import ObjectDetector  # imports torch

            return ObjectDetector(files, spec.floor, threads)
        case "onnx":
            from dpa.detectors.onnx_models import OnnxDetector

            return OnnxDetector(files, spec.labels, spec.floor, threads)
        case "labels":
            return labels.LabelsDetector(labels.read_labels(files))
        case "custom":
            return custom.load(spec)
    raise ValueError(f"the {spec.name} detector is not loaded from a spec")


def _default_for(settings: Settings) -> str:
    if len(settings.find) == 1 and settings.find[0] in _FROM_SCENES:
        return settings.find[0]
    model = Path(settings.model or "").expanduser()
    is_face_model = not settings.model or model.suffix.lower() == ".onnx" or model.is_file()
    return "yunet" if settings.find == ("face",) and is_face_model else "objects"


def _check_combination(choice: str, settings: Settings) -> None:
    find = ",".join(settings.find)
    if choice not in _BUILT_IN and ":" not in choice:
        nearest = difflib.get_close_matches(choice.lower(), _BUILT_IN, n=1)
        raise UsageError(
            f"unknown detector {choice!r}: expected {', '.join(_BUILT_IN)}, labels:FILE.csv or "
            "package.module:Name" + (f"; did you mean {nearest[0]}?" if nearest else "")
        )
    if _ONLY_FINDS.get(choice, find) != find:
        raise UsageError(f"--detector {choice} needs --find {_ONLY_FINDS[choice]}, not {find}")
    if settings.model and (choice in (*_FROM_SCENES, "haar") or choice.startswith("labels:")):
        hint = "; say what to find with --find" if choice == "motion" else ""
        raise UsageError(f"the {choice} detector takes no --model{hint}")
    if choice == "change" and (settings.budget or settings.tracks or settings.cheap_feature):
        raise UsageError("--find change takes no --budget, --tracks or cheap_feature")
    own_detectors = {*_FROM_SCENES} if settings.model else {*_FROM_SCENES, "face"}
    if choice == "objects" and (apart := own_detectors & set(settings.find)):
        raise UsageError(
            f"--find {find}: {min(apart)} has its own detector, so scan for it separately "
            "(the results folder can be the same)"
        )
