"""What the driver tells its workers about the detector, and helpers for working that out."""

import difflib
import hashlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from dpa.errors import UsageError

FLOOR = 0.05  # far below any useful threshold, so that lowering one asks nothing again

_SYNONYMS = {
    "people": "person",
    "human": "person",
    "pedestrian": "person",
    "man": "person",
    "woman": "person",
    "vehicle": "car truck bus motorcycle",
    "lorry": "truck",
    "van": "truck car",
    "bike": "bicycle motorcycle",
    "animal": "dog cat bird horse",
}


class DetectorSpec(NamedTuple):
    name: str  # motion, yunet, haar, objects, labels or custom
    files: str | None  # a local file or flat folder that workers need
    fingerprint: str  # follows the content of the model, labels or source, not its place
    max_pixels: int  # the largest picture worth giving it
    threshold: float  # the score that counts, for cameras that set none
    floor: float = FLOOR  # the lowest score that is kept
    target: str | None = None  # a user's package.module:Name
    import_from: str | None = None  # the driver's working directory


def fingerprint(name: str, files: Iterable[Path] = ()) -> str:
    digest = hashlib.sha256(name.encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def require_classes(find: Sequence[str], known: Collection[str], owner: str) -> None:
    for name in find:
        if name in known:
            continue
        meant = _SYNONYMS.get(name.removesuffix("s"), "").split()
        nearest = [other for other in meant if other in known]
        nearest = nearest or difflib.get_close_matches(name, known, n=3)
        hint = f"did you mean {' or '.join(nearest)}?"
        if not nearest:
            hint = f"it has {', '.join(sorted(known)[:100])}"
        raise UsageError(f"{owner} has no class {name!r}; {hint}")


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}".rstrip(": ")
