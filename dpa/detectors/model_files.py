"""A model's file on the driver's own disk."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from dpa.errors import UsageError
from dpa.settings import S3Settings
from dpa.storage.store import absolute, is_s3
from dpa.storage.stores import store_for


def model_file(model: str, s3: S3Settings) -> Path:
    """One on S3 is downloaded, under its own name."""
    path = Path(uri := absolute(model))
    if is_s3(uri) and (data := store_for(uri, s3).read(uri)) is not None:
        path = Path(tempfile.mkdtemp(dir=scratch_folder()), path.name)
        path.write_bytes(data)
    elif is_s3(uri) or not path.is_file():
        raise UsageError(f"--model {model}: no such file")
    return path


@cache
def scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="dpa-detector-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
