"""Errors whose message is written for the user and shown without a traceback."""

from dataclasses import dataclass
from enum import IntEnum


class DpaError(Exception):
    """The command cannot go on (exit status 1)."""


class UsageError(DpaError):
    """Wrong arguments, settings or input text (exit status 2)."""


class VideoError(DpaError):
    """One video cannot be read, and trying again would not help."""


class StorageError(DpaError):
    """A file or object cannot be reached now; a later run tries again."""


class MachineError(DpaError):
    """No video is to blame, as when a disk is full. It stops a scan."""


class DetectorError(DpaError):
    """The detector failed on a video."""


class Blame(IntEnum):
    """Whose fault a failure is. A later run tries all but the first again."""

    VIDEO = 0
    STORAGE = 1
    DETECTOR = 2
    PROGRAM = 3
    MACHINE = 4


ERRORS = {
    Blame.VIDEO: VideoError,
    Blame.STORAGE: StorageError,
    Blame.DETECTOR: DetectorError,
    Blame.MACHINE: MachineError,
}


@dataclass(frozen=True)
class Failure:
    """Stands in for a result."""

    reason: str
    blame: Blame = Blame.PROGRAM

    def error(self) -> DpaError:
        return ERRORS.get(self.blame, DpaError)(self.reason)
