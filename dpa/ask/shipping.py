"""Equipping executors that share no disk with the driver, have no internet and may be read-only.

A detector's files travel through OUT/_work, which every worker can already reach.
"""

import tempfile
from pathlib import Path

from dpa.detectors.spec import DetectorSpec
from dpa.errors import MachineError, StorageError
from dpa.question import Question
from dpa.storage.local import LocalStore
from dpa.storage.stores import store_for

_MODEL = "-model-"


def ship(question: Question, prefix: str) -> tuple[str, ...]:
    """Copy the detector's files to URIs with this prefix."""
    files = []
    for source in map(Path, filter(None, (question.detector.files, question.detector.weights))):
        files += sorted(p for p in source.iterdir() if p.is_file()) if source.is_dir() else [source]
    uris = tuple(f"{prefix}{_MODEL}{path.name}" for path in files)
    for path, uri in zip(files, uris, strict=True):
        store_for(uri, question.settings.s3).write(uri, path.read_bytes())
    return uris


def received(question: Question) -> DetectorSpec:
    """The detector's spec with files that this worker can open."""
    spec = question.detector
    if not question.shipped:
        return spec
    # Named by content, so that an executor holds one copy however often its workers restart.
    folder = Path(tempfile.gettempdir(), f"dpa-model-{spec.fingerprint}")
    for uri in question.shipped:
        copy = folder / uri.rpartition("/")[2].partition(_MODEL)[2]
        try:
            if not copy.exists():
                if (data := store_for(uri, question.settings.s3).read(uri)) is None:
                    raise StorageError(f"the model file {uri} is missing")
                LocalStore().write(str(copy), data)
        except StorageError as error:
            raise MachineError(str(error)) from None

    def copied(original: str | None) -> str | None:
        single = folder / Path(original or "").name
        return original and str(single if single.is_file() else folder)

    return spec._replace(files=copied(spec.files), weights=copied(spec.weights))
