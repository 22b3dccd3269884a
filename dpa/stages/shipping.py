"""Equipping executors that share no disk with the driver, have no internet and may be read-only.

A detector's files travel through OUT/_work, which every worker can already reach.
"""

import tempfile
from functools import partial
from pathlib import Path

from dpa.detectors.spec import DetectorSpec
from dpa.engine.guard import Failure
from dpa.engine.local import Engine
from dpa.errors import StorageError
from dpa.settings import S3Settings
from dpa.stages.records import Scan
from dpa.storage.local import LocalStore
from dpa.storage.stores import store_for


def check_reach(scan: Scan, engine: Engine) -> None:
    """Stop now if workers cannot share OUT with the driver, not after they have read the videos."""
    uri = f"{scan.work}probe"
    store_for(uri, scan.settings.s3).write(uri, b"")
    (result,) = engine.map(partial(_answer_probe, scan.settings.s3), [uri])
    if isinstance(result, Failure):
        raise StorageError(f"the executors cannot use OUT: {result.reason}")


def _answer_probe(s3: S3Settings, uri: str) -> None:
    store = store_for(uri, s3)
    if store.read(uri) is None:
        raise StorageError(
            "they do not see the driver's files; give an s3:// prefix or a shared mount"
        )
    store.write(uri, b"")


def ship(scan: Scan) -> Scan:
    if scan.detector.files is None:
        return scan
    source = Path(scan.detector.files)
    files = sorted(p for p in source.iterdir() if p.is_file()) if source.is_dir() else [source]
    uris = tuple(f"{scan.work}model-{path.name}" for path in files)
    for path, uri in zip(files, uris, strict=True):
        store_for(uri, scan.settings.s3).write(uri, path.read_bytes())
    return scan._replace(shipped=uris)


def received(scan: Scan) -> DetectorSpec:
    """The detector's spec with files that this worker can open."""
    if not scan.shipped:
        return scan.detector
    # Named by content, so that an executor holds one copy however often its workers restart.
    folder = Path(tempfile.gettempdir(), f"dpa-model-{scan.detector.fingerprint}")
    for uri in scan.shipped:
        copy = folder / uri.removeprefix(f"{scan.work}model-")
        if not copy.exists():
            if (data := store_for(uri, scan.settings.s3).read(uri)) is None:
                raise StorageError(f"the model file {uri} is missing")
            LocalStore().write(str(copy), data)
    single = folder / Path(scan.detector.files or "").name
    return scan.detector._replace(files=str(single if single.is_file() else folder))
