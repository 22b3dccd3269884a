"""Object detectors in ONNX files, through onnxruntime."""

import ast
import math
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from dpa.detectors.coco import COCO_CLASSES
from dpa.detectors.interface import Box, Frame
from dpa.detectors.onnx_layouts import Layout, read_boxes, recognise
from dpa.detectors.spec import DetectorSpec, fingerprint, first_line, require_classes
from dpa.errors import UsageError

_THRESHOLD, _YOLOX_THRESHOLD = 0.5, 0.6  # YOLOX gives posts and bins up to about a half
_USUAL_SIDE = 640  # for a model that takes any size and names none
_PADDING = 114
_DUPLICATE_IOU = 0.5
_MOST_BOXES = 300
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def prepare(path: Path, find: Sequence[str], labels: tuple[str, ...]) -> DetectorSpec:
    if find_spec("onnxruntime") is None:
        raise UsageError(
            f"{path.name} needs the onnx extra: "
            'run `make setup` or `pip install ".[onnx]"` in your clone of dpa'
        )
    model = OnnxDetector(path, labels, 1.0, 1, use_gpu=False)
    require_classes(find, model.names, path.name)
    identity = fingerprint(f"onnx {model.names}", [path])
    pixels, threshold = (
        math.prod(model.size),
        _YOLOX_THRESHOLD if model.layout.is_yolox else _THRESHOLD,
    )
    return DetectorSpec(
        "onnx", str(path), identity, pixels, threshold, canvas=model.size, labels=labels
    )


class OnnxDetector:
    def __init__(
        self, path: Path, labels: Sequence[str], floor: float, threads: int, use_gpu: bool = True
    ) -> None:
        self._floor, self._session = floor, _open(path, threads, use_gpu)
        self._input, self._output = self._session.get_inputs()[0], self._session.get_outputs()[0]
        metadata = self._session.get_modelmeta().custom_metadata_map
        try:
            self.size = _input_size(self._input.shape, metadata)
            self._type = _INPUT_TYPES[self._input.type]
            self.names = [name.strip().lower() for name in labels or _names_in(metadata)]
            blank = self._run(np.zeros((3, *self.size[::-1])))
            found = recognise(blank, self._output.name, self.size, len(self.names) or None)
        except Exception:  # onnxruntime's failures share no base class
            found = None
        if not found or metadata.get("task", "detect") != "detect":
            raise UsageError(
                f"{path.name} is not a YOLOX, YOLOv5 or YOLOv8-style detector: {self._shapes}"
            )
        self.layout, classes = found
        if not self.names and classes == len(COCO_CLASSES):
            self.names = list(COCO_CLASSES)
        if len(self.names) != classes:
            named = f"{len(self.names)} are named" if self.names else "does not name them"
            raise UsageError(
                f"{path.name} has {classes or 'some'} classes, and {named}: "
                f"list them in order in the labels setting ({self._shapes})"
            )

    def detect(self, frames: Sequence[Frame]) -> list[list[Box]]:
        return [self._boxes(frame.image) for frame in frames]

    @property
    def _shapes(self) -> str:
        sides = self._session.get_inputs(), self._session.get_outputs()
        takes, gives = (", ".join(f"{n.shape} {n.type}" for n in nodes) for nodes in sides)
        return f"it takes {takes} and gives {gives}"

    def _boxes(self, image: np.ndarray) -> list[Box]:
        shape = np.array(image.shape[1::-1])
        fitted = np.maximum(np.rint(shape * min(self.size / shape)), 1).astype(int)
        left, top = corner = (0, 0) if self.layout.is_yolox else (self.size - fitted) // 2
        canvas = np.full((*self.size[::-1], 3), _PADDING, np.uint8)
        canvas[top : top + fitted[1], left : left + fitted[0]] = cv2.resize(image, fitted.tolist())
        planes = canvas.transpose(2, 0, 1)
        output = self._run(planes[::-1] if self.layout.is_yolox else planes / np.float32(255))
        boxes, scores, classes = read_boxes(
            output.astype("f4"), self.layout, self.size, self._floor
        )
        kept: Any = np.argsort(-scores)
        if self.layout != Layout.END_TO_END:
            kept = cv2.dnn.NMSBoxesBatched(boxes, scores, classes, 0, _DUPLICATE_IOU)  # type: ignore[arg-type]
        # A box may reach far into the padding.
        first = ((boxes[:, :2] - corner) / fitted).clip(0, 1)
        last = ((boxes[:, :2] + boxes[:, 2:] - corner) / fitted).clip(0, 1)
        areas = np.hstack([first, last - first]).round(5)
        return [
            Box(self.names[int(classes[n])], round(min(float(scores[n]), 1), 5), *areas[n].tolist())
            for n in kept[:_MOST_BOXES]
            if areas[n, 2:].min() > 0
        ]

    def _run(self, planes: np.ndarray) -> np.ndarray:
        count = self._input.shape[0] if isinstance(self._input.shape[0], int) else 1
        batch = np.broadcast_to(planes, (max(count, 1), *planes.shape)).astype(self._type, "C")
        return self._session.run([self._output.name], {self._input.name: batch})[0][0]


def _open(path: Path, threads: int, use_gpu: bool) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default, and read on import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4  # errors are raised too
    providers = [_CPU]
    if use_gpu and _CUDA in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()
        providers.insert(0, _CUDA)
    try:
        # From its bytes, so that weights in a second file, which would not be shipped, fail here.
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers)
    except Exception as error:
        raise UsageError(f"cannot load {path.name} as ONNX: {first_line(error)}") from None


def _input_size(shape: Sequence[object], metadata: dict[str, str]) -> tuple[int, int]:
    """The width and height."""
    _, _, *sides = shape
    usual = np.broadcast_to(ast.literal_eval(metadata.get("imgsz", f"{_USUAL_SIDE}")), 2).tolist()
    height, width = (
        side if isinstance(side, int) and side > 0 else own
        for side, own in zip(sides, usual, strict=True)
    )
    return width, height


def _names_in(metadata: dict[str, str]) -> list[str]:
    """Ultralytics writes a Python dictionary by number, and early YOLOv5 a list."""
    names = ast.literal_eval(metadata.get("names", "[]"))
    return [str(names[n]) for n in sorted(names, key=int)] if isinstance(names, dict) else names
