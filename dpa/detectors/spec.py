"""What the driver tells its workers about the detector, and helpers for working that out."""

import difflib
import hashlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from dpa.errors import UsageError
from dpa.settings import Settings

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
    name: str  # motion, change, yunet, haar, objects, onnx, labels or custom
    files: str | None  # a local file or flat folder that workers need
    fingerprint: str  # follows the content of the model, labels or source, not its place
    max_pixels: int  # the largest picture worth giving it
    threshold: float  # the score that counts, for cameras that set none
    floor: float = FLOOR  # the lowest score that is kept
    target: str | None = None  # a user's package.module:Name
    import_from: str | None = None  # the driver's working directory
    weights: str | None = None  # the --model of a user's own detector, which workers need too
    class_thresholds: tuple[tuple[str, float], ...] = ()  # for those of which it is surer
    canvas: tuple[int, int] | None = None  # the width and height of its input, if that is fixed
    labels: tuple[str, ...] = ()

    @property
    def is_object_model(self) -> bool:
        """It says what kind a thing is, which holds while that moves, and in a close-up."""
        return self.name in ("objects", "onnx")

    def threshold_for(self, settings: Settings, camera: str, find: str) -> float:
        """One threshold for all classes moves each class's own by the same odds."""
        usual = dict(self.class_thresholds).get(find)
        if (chosen := settings.camera(camera).threshold_for(find)) is None:
            return usual or self.threshold
        own = settings.cameras.get(camera, settings).threshold
        if own is None or (isinstance(own, dict) and find not in own):
            own = settings.threshold
        if usual is None or isinstance(own, dict):
            return chosen
        odds = chosen * usual / (1 - usual) * (1 - self.threshold) / self.threshold
        return odds / (odds + 1 - chosen)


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
