"""Model files from Hugging Face, downloaded once."""

import hashlib
import logging
import re
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import NamedTuple

from dpa.errors import DpaError, UsageError


class _Pin(NamedTuple):
    revision: str
    sha256: str  # of its weights


# The defaults, so that an edit upstream does not make a new driver redo the archive.
_PINS = {
    "facebook/detr-resnet-50": _Pin(
        "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
        "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    ),
    "opencv/face_detection_yunet": _Pin(
        "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    ),
    "google/siglip-base-patch16-224": _Pin(
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    ),
}
_WEIGHTS = (".safetensors", ".bin", ".onnx")
_EXTRA = ("torch", "torchvision", "timm", "transformers")


def require_extra(purpose: str) -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise UsageError(
            f"{purpose} needs the objects extra ({missing[0]} is not installed): "
            'run `make setup-objects` or `pip install ".[objects]"` in your clone of dpa'
        )


def folder_of(name: str, option: str) -> tuple[Path, "Repository | None"]:
    """Where a model's config.json is, and its repository unless that is the user's own folder."""
    folder = Path(name).expanduser().absolute()
    if folder.is_dir():
        return folder, None
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?(@\w[\w./-]*)?", name):
        more = ", repository or .onnx file" if option == "--model" else " or repository"
        raise UsageError(f"{option} {name}: expected a model folder{more}")
    repository = Repository(name, option)
    return repository.fetch("config.json").parent, repository


class Repository:
    """`NAME` or `NAME@REVISION`. All of its files come from one commit."""

    def __init__(self, name: str, option: str = "--model") -> None:
        self._name, _, revision = name.partition("@")
        self._option, self._pin = option, None if revision else _PINS.get(self._name)
        self._folder: Path | None = None  # which the cache names after the commit
        # A mirror may serve only the main branch.
        self._revisions = [self._pin.revision, "main"] if self._pin else [revision or "main"]

    def fetch(self, *file_names: str) -> Path:
        """The first of these that it has. A cached copy will do, so a night needs no network."""
        from huggingface_hub import constants, hf_hub_download

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs every retry
        # The client's sockets overflow on a timeout of weeks.
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86400)
        for is_cached, name, revision in product((True, False), file_names, self._revisions):
            try:
                path = hf_hub_download(
                    self._name, name, revision=revision, local_files_only=is_cached
                )
            except Exception as error:  # the client's failures share no base class
                reason = type(error).__name__
                continue
            self._folder = self._folder or Path(path).parent
            if Path(path).parent == self._folder:
                self._revisions = list(dict.fromkeys([self._folder.name, *self._revisions]))
                return self._checked(Path(path))
            reason = "it is not of the commit in the cache"
        copy = "FILE.onnx" if file_names[0].endswith(".onnx") else "FOLDER"
        raise DpaError(
            f"cannot download {file_names[0]} from Hugging Face's {self._name} ({reason}); "
            f"check the name, or give a local copy with {self._option} {copy}"
        )

    def _checked(self, path: Path) -> Path:
        if not (self._pin and path.suffix in _WEIGHTS):
            return path
        # The cache names a large file by its SHA-256, which spares reading it every night.
        found = path.resolve().name
        if self._pin.sha256 != found:
            with path.open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
        if self._pin.sha256 != found:
            other = path if path.suffix == ".onnx" else f"{self._name}@main"
            raise DpaError(
                f"these weights of {self._name} are not the pinned ones; "
                f"to use them all the same, give {self._option} {other}"
            )
        return path
