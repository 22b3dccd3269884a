"""Stretches of consecutive videos as one MP4, copied where possible."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import OutputContainer

from dpa.errors import VideoError
from dpa.review.cuts import Cut
from dpa.review.sound import sound_packets
from dpa.video.container import MAX_PIXELS, video_stream
from dpa.video.encoder import TICK, Encoder
from dpa.video.packets import PacketSource

_PIXEL_FORMATS = ("yuv420p", "yuvj420p")
_LONGEST_LEAD_IN_S = 20.0  # a copy carries, unseen, all that follows the keyframe before it


class Player(NamedTuple):
    """What a clip is made for."""

    codecs: tuple[str, ...]  # that are copied
    encoded_pixels: int


BROWSER = Player(("h264", "vp9", "av1", "libdav1d"), 1920 * 1080)
DESKTOP = Player((*BROWSER.codecs, "hevc"), MAX_PIXELS)


class Clip(NamedTuple):
    start_s: float  # in the first source
    end_s: float  # in the last
    is_copy: bool
    damaged_frames: int = 0  # left out


def write_clip(cuts: Sequence[Cut], path: Path, player: Player) -> Clip:
    def write(is_copy: bool) -> Clip:
        with av.open(str(path), "w", "mp4", options={"movflags": "+faststart"}) as output:
            pictures = _copied(cuts, output) if is_copy else _encoded(cuts, output, player)
            sound = sound_packets(cuts, output)
            for packet in heapq.merge(pictures, sound, key=lambda p: (p.dts or 0) * p.time_base):
                output.mux(packet)
        damaged = sum((~cut.video.index.is_sound(np.array(cut.frames))).sum() for cut in cuts)
        return Clip(cuts[0].start_s, cuts[-1].end_s, is_copy, int(damaged))

    if _can_join(cuts) and all(_can_copy(cut, player) for cut in cuts):
        with suppress(av.FFmpegError, ValueError):  # the muxer refuses some odd streams
            return write(is_copy=True)
    return write(is_copy=False)


def starts_of(cuts: Sequence[Cut]) -> list[float]:
    """Where each begins in their clip, and the last ends."""
    return list(accumulate((cut.end_s - cut.start_s for cut in cuts), initial=0.0))


def _can_join(cuts: Sequence[Cut]) -> bool:
    """An MP4 has one header, and can hide frames only at its ends."""
    headers = (cut.video.index.header for cut in cuts)
    return (
        len({(own.codec._replace(reorder_depth=0), own.display) for own in headers}) == 1
        and all(cut.packet_times_s.min() >= cut.start_s for cut in cuts[1:])
        and all(cut.packet_times_s.max() < cut.end_s for cut in cuts[:-1])
    )


def _can_copy(cut: Cut, player: Player) -> bool:
    index, times_s = cut.video.index, cut.packet_times_s
    codec = index.header.codec
    if (
        codec.name not in player.codecs
        or codec.interlaced
        or not index.packets["is_entry"][cut.packets[0]]
        or cut.start_s - times_s[0] > _LONGEST_LEAD_IN_S
        or len(np.unique(_ticks(times_s))) < len(times_s)
    ):
        return False
    # A stream may change its size on the way, which an MP4's one header cannot describe.
    ends_fit = all(
        frame is not None
        and (frame.width, frame.height) == (codec.width, codec.height)
        and (frame.format.name in _PIXEL_FORMATS or codec.name == "hevc")
        for _, frame in cut.video.frames([cut.frames[0], cut.frames[-1]])
    )
    cut.video.close()  # its own demuxer shares the reader's one position, and reopens when needed
    return ends_fit and not index.packets["damaged"][cut.packets].any()


def _is_idr(keyframe: bytes, extradata: bytes, is_hevc: bool) -> bool:
    """The other kind of keyframe, an open GOP's, counts on from the frames before it."""
    if extradata.startswith(b"\1"):  # units follow their lengths, not start codes
        headers, start, prefix = [], 0, (extradata[21 if is_hevc else 4] & 3) + 1
        while start + prefix < len(keyframe):
            headers.append(keyframe[start + prefix])
            start += prefix + int.from_bytes(keyframe[start : start + prefix])
    else:
        headers = [unit[0] for unit in keyframe.split(b"\0\0\1") if unit]
    return any(first >> 1 in (19, 20) if is_hevc else first & 0x1F == 5 for first in headers)


def _copied(cuts: Sequence[Cut], output: OutputContainer) -> Iterator[av.Packet]:
    """Frames before the start get negative times, which the MP4's edit list hides."""
    header, starts_s = cuts[0].video.index.header, starts_of(cuts)
    is_hevc, extradata = header.codec.name == "hevc", bytes.fromhex(header.codec.extradata_hex)
    with cuts[0].container() as source:
        stream = output.add_stream_from_template(video_stream(source), opaque=True)
    stream.time_base = TICK
    stream.cctx.sample_aspect_ratio = Fraction(header.display.width, header.codec.width)
    stream.set_display_rotation(90 * header.display.quarter_turns)
    if is_hevc:
        stream.cctx.codec_tag = "hvc1"  # Apple's players take no other
    pairs = zip(cuts, starts_s, strict=False)
    shown_at = _ticks(np.concatenate([c.packet_times_s - c.start_s + at_s for c, at_s in pairs]))
    # The file's own timestamps may be missing or restart, so both kinds come from the index.
    in_order = np.sort(shown_at)
    decoded_at = in_order - (in_order - shown_at).max()
    durations = np.diff(in_order, append=max(_ticks(starts_s[-1]), in_order[-1] + 1))
    stamps = iter(np.transpose([shown_at, decoded_at, durations]).tolist())

    def packets(cut: Cut) -> Iterator[av.Packet]:
        index = cut.video.index
        with closing(PacketSource(cut.video.reader, index)) as stored:
            stored.prefetch([(cut.packets[0], cut.packets[-1])])
            for number in cut.packets.tolist():
                packet = stored.get(number)
                packet.stream, packet.time_base = stream, TICK
                packet.pts, packet.dts, packet.duration = next(stamps)
                packet.is_keyframe = bool(index.packets["is_entry"][number])
                # Chromium cannot seek to any other H.264 keyframe, and no decoder can join at one.
                is_join = cut is not cuts[0] and number == cut.packets[0]
                is_strict = header.codec.name == "h264" or (is_hevc and is_join)
                if packet.is_keyframe and is_strict:  # noqa: SIM102
                    if not _is_idr(bytes(packet), extradata, is_hevc):
                        raise ValueError("an open GOP")
                yield packet
        cut.leave(is_last=cut is cuts[-1])

    return (packet for cut in cuts for packet in packets(cut))


def _encoded(cuts: Sequence[Cut], output: OutputContainer, player: Player) -> Iterator[av.Packet]:
    """Upright H.264 with square pixels. The frame before a damaged stretch stays on show."""
    starts_s = starts_of(cuts)
    encoder = Encoder(output, sum(len(cut.frames) for cut in cuts) / max(starts_s[-1], 1e-3))

    def packets() -> Iterator[av.Packet]:
        for cut, start_s in zip(cuts, starts_s, strict=False):
            times_s = cut.video.index.times_s - cut.start_s + start_s
            for number, picture in cut.video.pictures(cut.frames, player.encoded_pixels):
                if picture is not None:
                    yield from encoder.encode(picture, times_s[number])
            cut.leave(is_last=cut is cuts[-1])
        if encoder.is_empty:
            raise VideoError("all of its frames are damaged")
        yield from encoder.finish()

    return packets()


def _ticks(seconds: np.ndarray | float) -> np.ndarray:
    return np.rint(np.multiply(seconds, TICK.denominator)).astype(np.int64)
