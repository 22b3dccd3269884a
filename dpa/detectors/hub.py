"""Model files from Hugging Face, downloaded once."""

import logging
from contextlib import suppress
from pathlib import Path


def fetch(repository: str, file_name: str) -> Path:
    """The cached copy if there is one, so that nightly runs need no network and keep one model."""
    from huggingface_hub import hf_hub_download

    with suppress(FileNotFoundError):
        return Path(hf_hub_download(repository, file_name, local_files_only=True))
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs every retry
    return Path(hf_hub_download(repository, file_name))
