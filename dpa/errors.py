"""Errors whose message is written for the user and shown without a traceback."""


class DpaError(Exception):
    """The command cannot go on (exit status 1)."""


class UsageError(DpaError):
    """Wrong arguments, settings or input text (exit status 2)."""


class VideoError(DpaError):
    """One video cannot be read, and trying again would not help."""


class StorageError(DpaError):
    """A file or object cannot be reached now; a later run tries again."""


class DetectorError(DpaError):
    """The detector failed on a video."""
