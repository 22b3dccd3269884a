"""The packet index: where each frame is, when it is shown, and whether it is sound."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dpa.video.decoder import Codec, Display

_LARGEST_WITHOUT_PICTURE = 128  # bytes; some cameras give metadata a packet of its own
_CHECKED = 256  # bytes

PACKET = np.dtype(
    [
        ("position", "i8"),  # -1 where the demuxer gives none
        ("size", "i4"),
        ("checksum", "u4"),
        ("time_s", "f8"),
        ("is_entry", "?"),  # decoding can start here
        ("hidden", "?"),  # decoded for other frames' sake but never shown
        ("decoded", "?"),  # has come out of a decoder
        ("damaged", "?"),
    ]
)


def checksum(data: bytes) -> int:
    """Of a packet's two ends, which with its size tell it from whatever else may be read."""
    return zlib.crc32(data[:_CHECKED] + data[-_CHECKED:])


class Header(NamedTuple):
    format: str
    codec: Codec
    display: Display
    duration_s: float
    first_byte: int  # where the indexed part of the file starts
    creation_time: str | None
    is_fragment: bool = False  # its positions count a header from another file


@dataclass(frozen=True)
class PacketIndex:
    """Packets are numbered in decoding order and frames in order of display."""

    header: Header
    packets: np.ndarray

    @cached_property
    def packet_of(self) -> np.ndarray:
        """Each frame's packet."""
        shown = np.flatnonzero(~self.packets["hidden"])
        return shown[np.argsort(self.packets["time_s"][shown], kind="stable")]

    @cached_property
    def frame_of(self) -> np.ndarray:
        """Each packet's frame, or -1."""
        frames = np.full(len(self.packets), -1)
        frames[self.packet_of] = np.arange(len(self.packet_of))
        return frames

    @cached_property
    def times_s(self) -> np.ndarray:
        return self.packets["time_s"][self.packet_of]

    @cached_property
    def entries(self) -> np.ndarray:
        """The packets where decoding can start, and one past the last packet."""
        return np.concatenate(
            [[0], 1 + np.flatnonzero(self.packets["is_entry"][1:]), [len(self.packets)]]
        )

    @cached_property
    def entry_of(self) -> np.ndarray:
        """The packet from which each packet must be decoded."""
        times_s = self.packets["time_s"]
        gop = np.repeat(np.arange(len(self.entries) - 1), np.diff(self.entries))
        leads = times_s < times_s[self.entries[gop]]  # an open GOP's first frames need the last GOP
        return self.entries[np.maximum(gop - leads, 0)]

    @cached_property
    def is_reordered(self) -> np.ndarray:
        """The packets shown before one that precedes them: B-frames."""
        return self.packets["time_s"] < np.maximum.accumulate(self.packets["time_s"])

    def must_show(self, packets: np.ndarray) -> np.ndarray:
        """Those of the packets that give a frame whenever they are fed, unless damaged."""
        rows = self.packets[packets]
        is_picture = (rows["size"] > _LARGEST_WITHOUT_PICTURE) & ~rows["hidden"]
        return packets[
            is_picture & ~self.is_reordered[packets] & self.header.codec.frame_per_packet
        ]

    def cost(self, frames: np.ndarray) -> np.ndarray:
        """Packets to decode to reach each frame from nothing."""
        packets = self.packet_of[frames]
        return packets - self.entry_of[packets] + 1

    def is_sound(self, frames: np.ndarray) -> np.ndarray:
        return ~self.packets["damaged"][self.packet_of[frames]]

    def nearest(self, times_s: np.ndarray) -> np.ndarray:
        """The frame closest to each time."""
        return np.searchsorted((self.times_s[1:] + self.times_s[:-1]) / 2, times_s)

    def taint(self, errors: list[int]) -> None:
        """Mark damaged packets and all that may be predicted from them."""
        first_error = np.full(len(self.packets), len(self.packets))
        numbers = np.array(errors, dtype=np.int64)
        np.minimum.at(first_error, self.entry_of[numbers], numbers)
        self.packets["damaged"] |= np.arange(len(self.packets)) >= first_error[self.entry_of]

    def covered_s(self, reach_s: float) -> float:
        """Seconds within reach of a cleanly decoded frame."""
        clean = self.packets[self.packet_of]
        times_s = clean["time_s"][clean["decoded"] & ~clean["damaged"]]
        if not len(times_s):
            return 0.0
        gaps_s = np.concatenate(
            [
                np.diff(times_s) - 2 * reach_s,
                [times_s[0] - reach_s, self.header.duration_s - times_s[-1] - reach_s * 1.02],
            ]
        )
        return self.header.duration_s - float(gaps_s.clip(0).sum())

    def damage_s(self) -> tuple[float, float] | None:
        """The first and last damaged times. A last frame cut short is how recordings stop."""
        damaged = self.packets[:-1][self.packets["damaged"][:-1] & ~self.packets["hidden"][:-1]]
        if not len(damaged):
            return None
        return float(damaged["time_s"].min()), float(damaged["time_s"].max())
