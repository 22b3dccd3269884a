"""Model files from Hugging Face, downloaded once."""

import logging
import re
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from dpa.errors import DpaError, UsageError

_EXTRA = ("torch", "torchvision", "timm", "transformers")


def require_extra(purpose: str) -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise UsageError(
            f"{purpose} needs the objects extra ({missing[0]} is not installed): "
            'run `make setup-objects` or `pip install ".[objects]"` in your clone of dpa'
        )


def folder_of(name: str, option: str) -> tuple[Path, bool]:
    """Where a model's config.json is, and whether that is the user's own folder."""
    folder = Path(name).expanduser().absolute()
    if folder.is_dir():
        return folder, True
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
        more = ", repository or .onnx file" if option == "--model" else " or repository"
        raise UsageError(f"{option} {name}: expected a model folder{more}")
    return fetch_first(name, "config.json", option=option).parent, False


def fetch_first(repository: str, *file_names: str, option: str = "--model") -> Path:
    """The first of these files that the repository has."""
    reasons = []
    for file_name in file_names:
        try:
            return fetch(repository, file_name)
        except Exception as error:  # the client's failures share no base class
            reasons.append(type(error).__name__)
    raise DpaError(
        f"cannot download {file_names[0]} from Hugging Face's {repository} ({reasons[0]}); "
        f"check the name, or give a local copy with {option} FOLDER"
    )


def fetch(repository: str, file_name: str) -> Path:
    """The cached copy if there is one, so that nightly runs need no network and keep one model."""
    from huggingface_hub import hf_hub_download

    with suppress(FileNotFoundError):
        return Path(hf_hub_download(repository, file_name, local_files_only=True))
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs every retry
    return Path(hf_hub_download(repository, file_name))
