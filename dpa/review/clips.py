"""A stretch of a video as an MP4 that browsers play, copied where possible."""

import heapq
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from dpa.errors import VideoError
from dpa.review.sound import sound_packets
from dpa.video.access import Video
from dpa.video.container import video_stream
from dpa.video.encoder import TICK, Encoder
from dpa.video.index import PacketIndex
from dpa.video.packets import PacketSource

_BROWSER_CODECS = ("h264", "vp9", "av1", "libdav1d")
_BROWSER_PIXEL_FORMATS = ("yuv420p", "yuvj420p")
_LONGEST_LEAD_IN_S = 20.0  # a copy carries, unseen, all that follows the keyframe before it
_IDR = 5  # an H.264 unit type
_ENCODED_PIXELS = 1920 * 1080


class Clip(NamedTuple):
    start_s: float  # in the source
    end_s: float
    is_copy: bool
    damaged_frames: int = 0  # left out


def write_clip(
    video: Video, source: InputContainer, start_s: float, end_s: float, path: Path
) -> Clip:
    """Write the frames on show in [start_s, end_s). `source` is the same file, for its sound."""
    index = video.index
    first = max(int(np.searchsorted(index.times_s, start_s + 1e-6, "right")) - 1, 0)
    frames = range(first, max(int(np.searchsorted(index.times_s, end_s - 1e-6)), first + 1))
    edges_s = np.append(index.times_s, index.header.duration_s)
    span = float(edges_s[first]), float(max(min(edges_s[frames.stop], end_s), edges_s[first]))

    def write(is_copy: bool) -> Clip:
        with av.open(str(path), "w", "mp4", options={"movflags": "+faststart"}) as output:
            if is_copy:
                pictures = _copied(video, source, output, frames, span[1])
            else:
                pictures = _encoded(video, output, frames, span[1])
            sound = sound_packets(source, index, output, *span)
            for packet in heapq.merge(pictures, sound, key=lambda p: (p.dts or 0) * p.time_base):
                output.mux(packet)
        damaged = int(np.count_nonzero(~index.is_sound(np.array(frames))))
        return Clip(*span, is_copy, damaged)

    if _can_copy(video, frames):
        with suppress(av.FFmpegError, ValueError):  # the muxer refuses some odd streams
            return write(is_copy=True)
    return write(is_copy=False)


def _needed_packets(index: PacketIndex, frames: range) -> np.ndarray:
    """From the keyframe before the frames, less an open GOP's frames that precede it."""
    shown = index.packet_of[frames.start : frames.stop]
    entry = index.entry_of[shown].min()
    numbers = np.arange(entry, shown.max() + 1)
    return numbers[index.packets["time_s"][numbers] >= index.packets["time_s"][entry]]


def _can_copy(video: Video, frames: range) -> bool:
    index, codec = video.index, video.index.header.codec
    if codec.name not in _BROWSER_CODECS or codec.interlaced:
        return False
    numbers = _needed_packets(index, frames)
    times_s = index.packets["time_s"][numbers]
    if (
        not index.packets["is_entry"][numbers[0]]
        or index.times_s[frames.start] - times_s[0] > _LONGEST_LEAD_IN_S
        or len(np.unique(_ticks(times_s))) < len(times_s)
    ):
        return False
    if codec.name == "h264":
        with closing(_stored_packets(video, numbers[index.packets["is_entry"][numbers]])) as keys:
            if not all(_is_idr(bytes(key), bytes.fromhex(codec.extradata_hex)) for key in keys):
                return False
    # A stream may change its size on the way, which an MP4's one header cannot describe.
    ends_fit = all(
        frame is not None
        and (frame.width, frame.height) == (codec.width, codec.height)
        and frame.format.name in _BROWSER_PIXEL_FORMATS
        for _, frame in video.frames([frames[0], frames[-1]])
    )
    return ends_fit and not index.packets["damaged"][numbers].any()


def _is_idr(keyframe: bytes, extradata: bytes) -> bool:
    """Chromium cannot start at, or seek to, the other kind of H.264 keyframe: an open GOP's."""
    if not extradata.startswith(b"\1"):  # units follow start codes, not their lengths
        return any(unit[0] & 0x1F == _IDR for unit in keyframe.split(b"\0\0\1") if unit)
    start, prefix = 0, (extradata[4] & 3) + 1
    while start + prefix < len(keyframe):
        if keyframe[start + prefix] & 0x1F == _IDR:
            return True
        start += prefix + int.from_bytes(keyframe[start : start + prefix])
    return False


def _stored_packets(video: Video, numbers: np.ndarray) -> Generator[av.Packet, None, None]:
    video.close()  # its own demuxer shares the reader's one position, and reopens when needed
    with closing(PacketSource(video.reader, video.index)) as stored:
        stored.prefetch([(numbers[0], numbers[-1])])
        yield from map(stored.get, numbers.tolist())


def _copied(
    video: Video, source: InputContainer, output: OutputContainer, frames: range, end_s: float
) -> Iterator[av.Packet]:
    """Frames before the start get negative times, which the MP4's edit list hides."""
    index, display = video.index, video.index.header.display
    stream = output.add_stream_from_template(video_stream(source), opaque=True)
    stream.time_base = TICK
    stream.cctx.sample_aspect_ratio = Fraction(display.width, index.header.codec.width)
    stream.set_display_rotation(90 * display.quarter_turns)
    numbers = _needed_packets(index, frames)
    start_s = index.times_s[frames.start]
    shown_at = _ticks(index.packets["time_s"][numbers] - start_s)
    # The file's own timestamps may be missing or restart, so both kinds come from the index.
    in_order = np.sort(shown_at)
    decoded_at = in_order - (in_order - shown_at).max()
    durations = np.diff(in_order, append=max(_ticks(end_s - start_s), in_order[-1] + 1))

    def packets() -> Iterator[av.Packet]:
        with closing(_stored_packets(video, numbers)) as stored:
            for place, packet in enumerate(stored):
                packet.stream, packet.time_base = stream, TICK
                packet.pts, packet.dts = int(shown_at[place]), int(decoded_at[place])
                packet.duration = int(durations[place])
                packet.is_keyframe = bool(index.packets["is_entry"][numbers[place]])
                yield packet

    return packets()


def _encoded(
    video: Video, output: OutputContainer, frames: range, end_s: float
) -> Iterator[av.Packet]:
    """Upright H.264 with square pixels. The frame before a damaged stretch stays on show."""
    times_s = video.index.times_s[frames.start : frames.stop]
    encoder = Encoder(output, len(frames) / max(end_s - times_s[0], 1e-3))

    def packets() -> Iterator[av.Packet]:
        for number, picture in video.pictures(frames, _ENCODED_PIXELS):
            if picture is not None:
                yield from encoder.encode(picture, video.index.times_s[number] - times_s[0])
        if encoder.is_empty:
            raise VideoError("all of its frames are damaged")
        yield from encoder.finish()

    return packets()


def _ticks(seconds: np.ndarray | float) -> np.ndarray:
    return np.rint(np.multiply(seconds, TICK.denominator)).astype(np.int64)
