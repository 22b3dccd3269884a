"""Getting a detector's files to executors that share no disk with the driver and have no internet.

They travel through OUT/_work, which every worker can already reach.
"""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from dpa.detectors.spec import DetectorSpec
from dpa.errors import StorageError
from dpa.settings import S3Settings
from dpa.stages.records import Scan
from dpa.storage.store import store_for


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
    folder = _download(scan.shipped, f"{scan.work}model-", scan.settings.s3)
    single = folder / Path(scan.detector.files or "").name
    return scan.detector._replace(files=str(single if single.is_file() else folder))


@cache
def _download(uris: tuple[str, ...], prefix: str, s3: S3Settings) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="dpa-model-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for uri in uris:
        if (data := store_for(uri, s3).read(uri)) is None:
            raise StorageError(f"the model file {uri} is missing")
        (folder / uri.removeprefix(prefix)).write_bytes(data)
    return folder
