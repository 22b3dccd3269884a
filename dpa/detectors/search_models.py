"""Find and check the model that embeds crops, and load it."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dpa.detectors import hub
from dpa.detectors.spec import first_line
from dpa.errors import DetectorError, DpaError, UsageError
from dpa.identity import digest, sample_content

if TYPE_CHECKING:
    from dpa.detectors.embedder import Embedder

DEFAULT_MODEL = "google/siglip-base-patch16-224"
_TOKENIZER = ("tokenizer_config.json", "tokenizer.json", "special_tokens_map.json", "spiece.model")


class SearchModel(NamedTuple):
    name: str  # a repository or a folder, by which a search finds it again
    folder: str
    fingerprint: str  # of its weights


def prepare(model: str | None, purpose: str) -> SearchModel:
    hub.require_extra(purpose)
    name = model or DEFAULT_MODEL
    folder, repository = hub.folder_of(name, "search_model")
    try:
        is_fit = {"text_config", "vision_config"} <= json.loads(
            (folder / "config.json").read_bytes()
        ).keys()
    except (OSError, ValueError, AttributeError):
        is_fit = False
    if not is_fit:
        raise UsageError(f"search_model {name} is not a model of pictures and text, like SigLIP")
    if repository:
        repository.fetch("preprocessor_config.json")
        if not (folder / "model.safetensors").exists():  # so that a later run needs no network
            for file_name in _TOKENIZER:
                with suppress(DpaError):  # each family has some of these
                    repository.fetch(file_name)
        repository.fetch("model.safetensors")
    if not (weights := sorted(folder.glob("*.safetensors"))):
        raise UsageError(f"search_model {name} has no .safetensors file")
    samples = map(_sample, weights)  # hashing them whole would take a second of every search
    return SearchModel(name if repository else str(folder), str(folder), digest(*samples)[:16])


@lru_cache(maxsize=1)
def load(folder: str, threads: int) -> "Embedder":
    try:
        from dpa.detectors.embedder import Embedder

        return Embedder(folder, threads)
    except Exception as error:
        raise DetectorError(f"cannot load the search model: {first_line(error)}") from error


def _sample(path: Path) -> str:
    with path.open("rb") as file:

        def read(start: int, stop: int) -> bytes:
            file.seek(start)
            return file.read(stop - start)

        return sample_content(path.stat().st_size, read)
