"""Run a Hugging Face object-detection model. Importing this needs the objects extra."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torchvision.ops import batched_nms

from dpa.detectors.interface import Box, Frame
from dpa.detectors.torch_devices import choose_device, has_bfloat16

_GPU_BATCH = 16
_DUPLICATE_IOU = 0.7


class ObjectDetector:
    def __init__(self, folder: Path, threshold: float, threads: int) -> None:
        torch.set_num_threads(threads)
        self._processor, model = load_model(folder)
        self._device = choose_device()
        self._threshold = threshold
        self._names = {int(index): name.lower() for index, name in model.config.id2label.items()}
        if model.config.model_type == "detr" and has_bfloat16(self._device):
            _halve_precision(model)
        self._model = model.to(self._device)
        # On a CPU, batches are no faster, and an answer would depend on its batch's size.
        self._batch = 1 if self._device.type == "cpu" else _GPU_BATCH

    def detect(self, frames: Sequence[Frame]) -> list[list[Box]]:
        answers = []
        for _, alike in groupby((frame.image for frame in frames), key=np.shape):
            images = list(alike)
            for start in range(0, len(images), self._batch):
                answers += self._detect_batch(images[start : start + self._batch])
        return answers

    @torch.inference_mode()
    def _detect_batch(self, images: list[np.ndarray]) -> list[list[Box]]:
        pixels = torch.from_numpy(np.stack(images)).to(self._device).permute(0, 3, 1, 2)
        # A model that takes any shape gets ours: its default would be several times the work.
        takes_any_shape = bool(self._processor.size.get("shortest_edge"))
        inputs = self._processor(
            images=list(pixels),
            input_data_format="channels_first",
            return_tensors="pt",
            **({"do_resize": False} if takes_any_shape else {}),
        ).to(self._device)
        inputs["pixel_values"] = inputs["pixel_values"].to(
            self._model.dtype, memory_format=torch.channels_last
        )
        results = self._processor.post_process_object_detection(
            self._model(**inputs), threshold=self._threshold
        )
        return [self._boxes(result) for result in results]

    def _boxes(self, result: dict[str, torch.Tensor]) -> list[Box]:
        corners, scores, labels = (result[key].cpu() for key in ("boxes", "scores", "labels"))
        boxes = []
        for index in batched_nms(corners, scores, labels, _DUPLICATE_IOU):
            name, score = self._names.get(int(labels[index]), ""), float(scores[index])
            if name:
                left, top, right, bottom = corners[index].tolist()
                boxes.append(Box(name, score, left, top, right - left, bottom - top))
        return boxes


def load_model(folder: Path) -> tuple[Any, Any]:
    """The image processor and the model, on the CPU, from local files alone."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    processor = transformers.AutoImageProcessor.from_pretrained(folder, **local)
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(
        folder, config=_read_config(folder), dtype=torch.float32, output_loading_info=True, **local
    )
    if report["missing_keys"]:  # transformers would fill them with random numbers
        raise ValueError(f"its weights lack {min(report['missing_keys'])}")
    return processor, model.to(memory_format=torch.channels_last).eval()


def _read_config(folder: Path) -> Any:
    values = json.loads((folder / "config.json").read_bytes())
    if values.get("use_timm_backbone") and values.get("backbone_kwargs"):
        # Otherwise transformers asks the Hub whether the backbone's name is a repository.
        values["backbone_config"] = values.get("backbone_config") or {
            "model_type": "timm_backbone",
            "backbone": values["backbone"],
            **values["backbone_kwargs"],
        }
    return transformers.CONFIG_MAPPING[values["model_type"]].from_dict(values)


def _halve_precision(detr: Any) -> None:
    """The heads stay in float32, as bfloat16 would put boxes on a grid of 256 steps."""
    detr.model.to(torch.bfloat16)
    for head in (detr.class_labels_classifier, detr.bbox_predictor):
        head.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(),))
