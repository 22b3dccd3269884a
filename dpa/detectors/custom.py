"""A user's own detector, named as package.module:Name."""

import importlib
import re
import sys
import sysconfig
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dpa.detectors.interface import Detector
from dpa.detectors.model_files import scratch_folder
from dpa.detectors.spec import DetectorSpec, fingerprint, first_line, require_classes
from dpa.errors import UsageError


def prepare(target: str, find: Sequence[str], model: Path | None) -> DetectorSpec:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", target) or target.partition(":")[0].endswith(".py"):
        raise UsageError(
            f"--detector {target}: expected package.module:Name, so my_detector:Name "
            "for my_detector.py in the working directory"
        )
    import_from, weights = str(Path.cwd()), str(model) if model else None
    detector = _build(target, [import_from], weights)
    if classes := getattr(detector, "classes", None):
        wanted = [name for name in find if name != "motion"]
        require_classes(wanted, {name.lower() for name in classes}, target)
    max_pixels = getattr(detector, "max_pixels", 1280 * 720)
    threshold = getattr(detector, "threshold", 0.5)
    if not isinstance(max_pixels, int) or max_pixels < 1:
        raise UsageError(f"{target}.max_pixels = {max_pixels!r}: expected a count like 640 * 360")
    if not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
        raise UsageError(f"{target}.threshold = {threshold!r}: expected a score from 0 to 1")
    sources = _sources(target.partition(":")[0])
    identity = fingerprint(target, [*sources.values(), *filter(None, [model])])
    return DetectorSpec(
        "custom",
        _bundle(sources, identity),
        identity,
        max_pixels,
        float(threshold),
        target=target,
        import_from=import_from,
        weights=weights,
    )


def load(spec: DetectorSpec) -> Detector:
    """The original source comes before the shipped copy, as it has its data files beside it."""
    search_paths = [path for path in (spec.import_from, spec.files) if path]
    return _build(str(spec.target), search_paths, spec.weights)


def _build(target: str, search_paths: list[str], weights: str | None) -> Any:
    sys.path += [path for path in search_paths if path not in sys.path]
    importlib.invalidate_caches()
    module_name, _, class_name = target.partition(":")
    try:
        kind = getattr(importlib.import_module(module_name), class_name)
        detector = kind(weights) if weights else kind()
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot load the detector {target}: {first_line(error)}") from error
    if not callable(getattr(detector, "detect", None)):
        raise UsageError(f"{target} is not a detector: it has no method detect(frames)")
    return detector


def _sources(module_name: str) -> dict[str, Path]:
    """The Python files of the module's top-level package, by import path."""
    top = sys.modules[module_name.partition(".")[0]]
    if not hasattr(top, "__path__"):
        file = getattr(top, "__file__", None)
        return {Path(file).name: Path(file)} if file and Path(file).is_file() else {}
    return {
        path.relative_to(folder.parent).as_posix(): path
        for folder in map(Path, top.__path__)
        for path in sorted(folder.rglob("*.py"))
        if path.is_file()
    }


def _bundle(sources: dict[str, Path], identity: str) -> str | None:
    """A zip to import from, unless the code is installed and so travels with the environment."""
    installed = sysconfig.get_path("purelib")
    if all(path.is_relative_to(installed) for path in sources.values()):
        return None
    bundle = scratch_folder() / f"detector-{identity}.zip"
    with zipfile.ZipFile(bundle, "w", strict_timestamps=False) as archive:
        # A package without __init__.py is only found in a zip that lists its folder.
        for folder in sorted({parent for name in sources for parent in Path(name).parents[:-1]}):
            archive.mkdir(folder.as_posix())
        for name, path in sources.items():
            archive.write(path, name)
    return str(bundle)
