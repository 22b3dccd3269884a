"""The file in OUT that holds what has been inferred from the videos' names."""

from pydantic import ValidationError

from dpa.archive.siblings import Inferred
from dpa.results.folder import ResultsFolder

_FILE = "_names.json"


def read_inferred(folder: ResultsFolder) -> Inferred:
    """One that is damaged counts as missing."""
    try:
        return Inferred.model_validate_json(folder.store.read(folder.path(_FILE)) or b"")
    except ValidationError:
        return Inferred()


def keep_inferred(folder: ResultsFolder, inferred: Inferred) -> None:
    """Along with what a scan beside this one has added."""
    if inferred == Inferred():
        return
    stored = read_inferred(folder)
    merged = Inferred(**{name: getattr(stored, name) | own for name, own in inferred})
    if merged != stored:
        folder.store.write(folder.path(_FILE), merged.model_dump_json().encode())
