"""Equipping executors that share no disk with the driver, have no internet and may be read-only.

A model's files travel through OUT/_work, which every worker can already reach.
"""

import tempfile
from pathlib import Path

from dpa.detectors.spec import DetectorSpec
from dpa.errors import MachineError, StorageError
from dpa.question import Question
from dpa.storage.local import LocalStore
from dpa.storage.stores import store_for

_DETECTOR, _SEARCH = "model", "search"


def ship(question: Question, prefix: str) -> tuple[str, ...]:
    """Copy the models' files to URIs with this prefix."""
    detector, search, uris = question.detector, question.search_model, []
    places = {_DETECTOR: (detector.files, detector.weights), _SEARCH: (search and search.folder,)}
    for role, place in ((key, Path(own)) for key in places for own in places[key] if own):
        for path in filter(Path.is_file, sorted(place.iterdir()) if place.is_dir() else [place]):
            uris.append(uri := f"{prefix}-{role}-{path.name}")
            store_for(uri, question.settings.s3).write(uri, path.read_bytes())
    return tuple(uris)


def received(question: Question) -> DetectorSpec:
    """The detector's spec with files that this worker can open."""
    spec = question.detector
    if not (folder := _copies(question, _DETECTOR, spec.fingerprint)):
        return spec

    def copied(original: str | None) -> str | None:
        single = folder / Path(original or "").name
        return original and str(single if single.is_file() else folder)

    return spec._replace(files=copied(spec.files), weights=copied(spec.weights))


def received_search_model(question: Question) -> str:
    """Its folder on this worker."""
    assert question.search_model
    _, folder, fingerprint = question.search_model
    return str(_copies(question, _SEARCH, fingerprint) or folder)


def _copies(question: Question, role: str, fingerprint: str) -> Path | None:
    # Named by content, so that an executor holds one copy however often its workers restart.
    folder, found = Path(tempfile.gettempdir(), f"dpa-{role}-{fingerprint}"), None
    for uri in question.shipped:
        _, own, name = uri.rpartition("/")[2].split("-", 2)
        try:
            if own == role and not ((found := folder) / name).exists():
                if (data := store_for(uri, question.settings.s3).read(uri)) is None:
                    raise StorageError(f"the model file {uri} is missing")
                LocalStore().write(str(folder / name), data)
        except StorageError as error:
            raise MachineError(str(error)) from None
    return found
