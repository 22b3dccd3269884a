"""Decoding numbered packets, into frames."""

from typing import NamedTuple, cast

import av
from av.video.codeccontext import VideoCodecContext

from dpa.heartbeat import beat
from dpa.video.limits import MAX_PIXELS

# In H.265 a "non-reference" picture may still be referred to from a higher temporal layer.
_CAN_SKIP_UNREFERENCED = ("h264", "mpeg2video", "mpeg1video")
_PROGRESSIVE = (0, 1)  # AVFieldOrder: unknown, progressive


class Codec(NamedTuple):
    """What it takes to make a decoder without opening the container."""

    name: str
    extradata_hex: str
    width: int
    height: int
    tag: str
    pixel_format: str | None
    bits_per_coded_sample: int
    reorder_depth: int
    interlaced: bool  # then a frame may take two packets

    @classmethod
    def of(cls, context: VideoCodecContext) -> "Codec":
        try:
            tag = context.codec_tag
        except UnicodeDecodeError:
            tag = "\0" * 4
        return cls(
            context.name,
            (context.extradata or b"").hex(),
            context.width,
            context.height,
            tag,
            context.pix_fmt,
            context.bits_per_coded_sample,
            context.reorder_depth,
            context.field_order not in _PROGRESSIVE,
        )

    @property
    def frame_per_packet(self) -> bool:
        """Whether a packet that gives no frame is damaged, though FFmpeg may report nothing."""
        return self.name in ("h264", "hevc") and not self.interlaced

    def context(self) -> VideoCodecContext:
        context = cast(VideoCodecContext, av.CodecContext.create(self.name, "r"))
        context.extradata = bytes.fromhex(self.extradata_hex) or None
        context.width, context.height, context.codec_tag = self.width, self.height, self.tag
        context.bits_per_coded_sample = self.bits_per_coded_sample
        context.reorder_depth = self.reorder_depth
        if self.pixel_format:
            context.pix_fmt = self.pixel_format
        return context


class Decoder:
    """Each frame comes out with its packet's number as `pts`, whatever the file's timestamps."""

    def __init__(self, context: VideoCodecContext, **options: str) -> None:
        context.thread_count = 1
        context.options = {"max_pixels": str(MAX_PIXELS), **options}
        self._context = context
        self._can_skip = context.name in _CAN_SKIP_UNREFERENCED
        self._holds_frames = False
        self.errors: list[int] = []  # the packets found damaged
        self.packets_fed = 0

    def feed(self, number: int, packet: av.Packet, needed: bool = True) -> list[av.VideoFrame]:
        """Decode a packet. One that is not needed is passed over if no other depends on it.

        FFmpeg then keeps quiet about its damage, so callers say this of B-frames only.
        """
        beat()
        packet.pts = packet.dts = number
        if self._can_skip:
            self._context.skip_frame = "DEFAULT" if needed else "NONREF"
        self._holds_frames = True
        self.packets_fed += 1
        try:
            return self._sound(self._context.decode(packet))
        except av.FFmpegError:
            if needed or not self._can_skip:  # some decoders report a skipped frame as an error
                self.errors.append(number)
            return []

    def drain(self) -> list[av.VideoFrame]:
        """The frames held back for reordering. The next packet must be a keyframe."""
        if not self._holds_frames or not self._context.is_open:
            return []
        self._holds_frames = False
        try:
            return self._sound(self._context.decode(None))
        except av.FFmpegError:
            return []
        finally:
            self._context.flush_buffers()

    def _sound(self, frames: list[av.VideoFrame]) -> list[av.VideoFrame]:
        self.errors += [f.pts for f in frames if f.is_corrupt and f.pts is not None]
        return [f for f in frames if not f.is_corrupt and f.pts is not None]


class Display(NamedTuple):
    """The first frame's shape with square pixels, before it is turned upright."""

    width: int
    height: int
    quarter_turns: int  # anticlockwise

    @property
    def upright(self) -> tuple[int, int]:
        """The width and height as shown."""
        return (self.height, self.width) if self.quarter_turns % 2 else (self.width, self.height)

    @classmethod
    def of(cls, frame: av.VideoFrame, pixel_aspect: float) -> "Display":
        width = max(1, round(frame.width * min(max(pixel_aspect, 0.125), 8)))
        return cls(width, frame.height, round(frame.rotation / 90) % 4)
