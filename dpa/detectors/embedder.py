"""Run a model that puts pictures and texts in one space. Importing this needs the objects extra."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers

from dpa.detectors.torch_devices import choose_device, has_bfloat16

_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
_GPU_BATCH = 32


class Embedder:
    def __init__(self, folder: str, threads: int) -> None:
        torch.set_num_threads(threads)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._folder, self._device = folder, choose_device()
        self._model, report = transformers.AutoModel.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **_LOCAL
        )
        if report["missing_keys"]:  # transformers would fill them with random numbers
            raise ValueError(f"its weights lack {min(report['missing_keys'])}")
        self._model.eval().to(self._device)

    @torch.inference_mode()
    def of_pictures(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """A unit vector for each RGB picture."""
        # On a CPU, batches are no faster, and an answer would depend on its batch's size.
        size, vectors = 1 if self._device.type == "cpu" else _GPU_BATCH, []
        for start in range(0, len(pictures), size):
            inputs = self._processor(
                images=list(pictures[start : start + size]),
                input_data_format="channels_last",
                return_tensors="pt",
            ).to(self._device)
            with torch.autocast(self._device.type, torch.bfloat16, has_bfloat16(self._device)):
                vectors.append(_unit(self._model.get_image_features(**inputs)))
        return np.concatenate(vectors)

    @torch.inference_mode()
    def of_text(self, text: str) -> np.ndarray:
        """SigLIP reads its last position, and was trained on texts padded to the full length."""
        length = self._model.config.text_config.max_position_embeddings
        inputs = self._tokenizer(
            [text], padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        return _unit(self._model.get_text_features(**inputs.to(self._device)))[0]

    @cached_property
    def _processor(self) -> Any:
        return transformers.AutoImageProcessor.from_pretrained(self._folder, **_LOCAL)

    @cached_property
    def _tokenizer(self) -> Any:
        return transformers.AutoTokenizer.from_pretrained(self._folder, **_LOCAL)


def _unit(output: Any) -> np.ndarray:
    return torch.nn.functional.normalize(output.pooler_output.float(), dim=-1).cpu().numpy()
