"""What one round of calls adds to a piece's looks, as compressed JSON."""

import gzip
import zlib
from typing import NamedTuple

from pydantic import BaseModel, Field

from dpa.chain.model import ChainModel
from dpa.detectors.interface import Area, Box
from dpa.detectors.stationary import Parked
from dpa.errors import StorageError
from dpa.scene.blobs import Blob


class Look(BaseModel):
    """All that a detector saw in one frame, before any class, region or threshold."""

    boxes: list[Box] = []
    blobs: list[Blob] = []  # the motion detector's
    unplaced: list[str] = []  # labels without a box


class Focus(NamedTuple):
    """Where attention went near a box, if anywhere."""

    packet: int
    box: Area
    area: Area | None


class Followed(BaseModel):
    """One thing's sightings in one piece."""

    samples: list[int]
    boxes: list[Box]
    # Its estimates at the piece's start and end, if it may run on across them.
    tail: list[float] = []
    head: list[float] = []


class Change(NamedTuple):
    """The times of the frames on either side. The first is negative in an earlier piece."""

    before_s: float
    after_s: float
    box: Box


class Plan(BaseModel):
    """The record that one class's plan was followed to its end, and what it rested on."""

    key: str
    budget: str | None
    model: ChainModel
    parked: list[Parked]
    inferred: dict[int, list[Box]] = {}  # by sample, what motion says that the detector would
    tracks: list[Followed] = []
    followed: list[int] = []  # the samples that only tracks asked for
    is_thin: bool = False  # the budget did not pay for all of those


class Round(BaseModel):
    looks: dict[int, Look] = {}  # the new ones, by packet
    keys: list[str] = []  # of the question that it served, for each class
    used: list[int] = []  # the packets whose looks that question drew on, new or stored
    foci: list[Focus] = []
    motion: dict[int, list[Blob]] = {}  # by packet, what was asked of motion on another's behalf
    colours: list[tuple[int, Area, str]] = []  # of a packet's box
    plans: dict[str, Plan] = {}  # by class
    changes: list[Change] | None = None  # all of the piece's, if they were sought
    anchors: list[int] = []  # those of them that no answer led to
    damaged: list[int] = []  # this and the next are packets that the survey did not know to be so
    decoded: list[int] = []
    costs: dict[str, float] = Field(default_factory=dict)

    def to_bytes(self) -> bytes:
        return gzip.compress(self.model_dump_json(exclude_defaults=True).encode(), 6, mtime=0)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Round":
        try:
            return cls.model_validate_json(gzip.decompress(data))
        except (OSError, EOFError, ValueError, zlib.error):
            raise StorageError("its stored looks are damaged: scan it with --redo") from None
