"""Find motion, faces, people and vehicles in archives of fixed-camera video."""

import os

__version__ = "2.0.0"

# The wheel has dpa.jobs and dpa.udfs inside this folder, and a checkout has them beside it.
if "jobs" not in os.listdir(__path__[0]):  # noqa: PTH208  (pathlib is slow to import)
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command line starts quickly.
    if name in ("scan", "read", "scan_video", "Event"):
        from dpa import api

        return getattr(api, name)
    raise AttributeError(f"module 'dpa' has no attribute {name!r}")
