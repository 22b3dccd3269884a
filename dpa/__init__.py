"""Find motion, faces, people and vehicles in archives of fixed-camera video."""

__version__ = "2.0.0"


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command line starts quickly.
    if name in ("scan", "read", "scan_video", "Event"):
        from dpa import api

        return getattr(api, name)
    raise AttributeError(f"module 'dpa' has no attribute {name!r}")
