"""Where torch models run, and in what precision. Importing this needs the objects extra."""

import torch

from dpa.detectors.devices import gpu_among


def choose_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", gpu_among(torch.cuda.device_count()))
    return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in it: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
