"""Find and check a Hugging Face object-detection model on the driver."""

import json
from collections.abc import Sequence
from pathlib import Path

from dpa.detectors import hub
from dpa.detectors.spec import DetectorSpec, fingerprint, first_line, require_classes
from dpa.errors import UsageError

DEFAULT_MODEL = "facebook/detr-resnet-50"
_MAX_PIXELS = 640 * 360
# DETR's softmax scores crowd near 1; the sigmoid scores of later families run much lower.
_THRESHOLDS = {"detr": 0.9, "yolos": 0.9}
_OTHER_THRESHOLD = 0.5
# DETR is five times surer of people than of other classes: it gives a parked scooter up to 0.97.
_CLASS_THRESHOLDS = {"detr": (("person", 45 / 46),)}


def prepare(model: str | None, find: Sequence[str]) -> DetectorSpec:
    hub.require_extra(f"--find {','.join(find)}")
    name = model or DEFAULT_MODEL
    folder, repository = hub.folder_of(name, "--model")
    model_type, classes = _read_config(folder / "config.json")
    require_classes(find, classes, name)  # before the long download
    if repository:
        repository.fetch("preprocessor_config.json")
        repository.fetch("model.safetensors", "pytorch_model.bin")
    _require_loadable(folder, name)
    files = [path for path in sorted(folder.iterdir()) if _is_model_file(path)]
    return DetectorSpec(
        "objects",
        str(folder),
        fingerprint("objects", files),
        _MAX_PIXELS,
        _THRESHOLDS.get(model_type, _OTHER_THRESHOLD),
        class_thresholds=_CLASS_THRESHOLDS.get(model_type, ()),
    )


def _read_config(path: Path) -> tuple[str, set[str]]:
    try:
        config = json.loads(path.read_bytes())
        model_type, names = config["model_type"], config["id2label"].values()
        kind = (config.get("architectures") or ["ObjectDetection"])[0]
        classes = {name.lower() for name in names} - {"n/a"}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        reason = first_line(error)
        raise UsageError(f"{path} does not describe an object-detection model: {reason}") from None
    if not kind.endswith("ObjectDetection"):
        raise UsageError(f"{path} describes a {kind}, not an object-detection model")
    return model_type, classes


def _require_loadable(folder: Path, name: str) -> None:
    try:
        from dpa.detectors.objects import load_model

        load_model(folder)
    except Exception as error:
        raise UsageError(f"cannot load the model {name}: {first_line(error)}") from None


def _is_model_file(path: Path) -> bool:
    return path.suffix in (".json", ".safetensors", ".bin")
