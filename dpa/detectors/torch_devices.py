"""Where torch models run, and in what precision. Importing this needs the objects extra."""

import os

import torch


def choose_device() -> torch.device:
    if torch.cuda.is_available():  # an executor's workers spread over its GPUs
        return torch.device("cuda", os.getpid() % torch.cuda.device_count())
    return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in it: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
