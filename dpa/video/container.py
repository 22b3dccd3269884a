"""Opening a video safely, and the limits on what is opened."""

import bisect
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import Any, cast

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from dpa.errors import VideoError
from dpa.video.fragments import bridge_holes, join_header
from dpa.video.limits import MAX_PIXELS
from dpa.video.reader import RangeReader

MAX_DEMUX_ERRORS = 1000

# Streams have no table of contents: they are entered at any byte and claim no duration.
_STREAMS = ("mpegts", "mpeg", "h264", "hevc", "m4v", "mpegvideo", "mjpeg", "jpeg_pipe", "obu")
_INDEXED = ("mov", "matroska", "avi", "asf", "flv")
# Playlists, concat lists and image sequences name other files, so they are not listed.
_FORMATS = (*_STREAMS, *_INDEXED, "dhav", "mpjpeg", "ogg", "mxf", "ivf", "nut", "dv", "wtv")
_SAFE = {
    "format_whitelist": ",".join(_FORMATS),
    "protocol_whitelist": "none",
    "max_pixels": str(MAX_PIXELS),
    "skip_estimate_duration_from_pts": "1",
    "threads": "1",
}
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_PARSER_RUN_UP = 256 << 10


@contextmanager
def open_container(
    reader: RangeReader, known_format: str | None = None
) -> Iterator[InputContainer]:
    """Open by content, never by name. With a known format, skip learning about the streams."""
    join_header(reader)
    options = _SAFE | ({"analyzeduration": "1", "fpsprobesize": "0"} if known_format else {})
    if reader.read_at(8, 4) == b"AVI ":
        # AVI counts frames for a clock, so past a hole only its index knows the time.
        options["fflags"] = "+sortdts"
    bridge_holes(reader)
    reader.seek(0)
    try:
        container = av.open(cast(Any, reader), "r", known_format, options=options)
    except av.FFmpegError as error:
        reader.check()
        raise VideoError(_why_unreadable(reader, error)) from None
    with container:
        reader.check()
        yield container


def format_name(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def is_stream(container: InputContainer) -> bool:
    return format_name(container) in _STREAMS


def video_stream(container: InputContainer) -> VideoStream:
    """The largest moving picture; cover art does not count."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        holds = "only audio" if container.streams.audio else "no video stream"
        raise VideoError(f"the file holds {holds}")
    streams = [stream for stream in streams if stream.cctx]
    if not streams:
        raise VideoError("FFmpeg does not know its video codec: export it from the recorder as MP4")
    return max(streams, key=lambda stream: stream.cctx.width * stream.cctx.height)


def claimed_end_s(
    container: InputContainer, stream: VideoStream, reader: RangeReader
) -> float | None:
    """The length that the header states. Some muxers count it from zero, not from the start."""
    name = format_name(container)
    if name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg shortens `duration` to what is left
    if name == "mov" and stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if name == "asf" and not container.duration:  # FFmpeg drops it when the file is cut short
        properties = reader.read_at(0, 4096).partition(_ASF_FILE_PROPERTIES)[2]
        play_100ns, _, preroll_ms, flags = struct.unpack_from(
            "<48x3QI", properties.ljust(76, b"\0")
        )
        return play_100ns / 1e7 - preroll_ms / 1e3 if play_100ns and not flags & 1 else None
    if name in _INDEXED and container.duration:
        return container.duration / av.time_base
    return None


def seek_before(container: InputContainer, stream: VideoStream, position: int) -> None:
    """Move a fresh demuxer close before a byte position. Without an index it stays at the start."""
    with suppress(av.FFmpegError):
        if is_stream(container):
            container.seek(max(0, position - _PARSER_RUN_UP), unsupported_byte_offset=True)
            return
        container.seek(0, stream=stream)  # Matroska loads its cues on the first seek
        entries: Any = stream.index_entries
        if later := bisect.bisect_left(entries, position, key=attrgetter("pos")):
            # Entries in one Matroska cluster share its position, so take the first of them.
            first = bisect.bisect_left(entries, entries[later - 1].pos, key=attrgetter("pos"))
            container.seek(entries[first].timestamp, stream=stream)


def _why_unreadable(reader: RangeReader, error: av.FFmpegError) -> str:
    head = reader.read_at(0, 512)
    text = head.lstrip(b"\xef\xbb\xbf \r\n\t").lower()
    if not head:
        return "the file is empty (0 bytes): the recording or its upload did not finish"
    if head[4:8] in (b"ftyp", b"mdat"):
        return "the recording was never finalised: no MP4 index (restore it from the recorder)"
    if text.startswith((b"ffconcat", b"#extm3u", b"v=0")):
        return "it is a playlist, which is never followed: scan the files that it names"
    if text.startswith((b"<", b"{")):
        return "it holds a web page or an error message, not video: download it again"
    if not head.strip(b"\0"):
        return "the file starts with zeros: the recorder reserved it but wrote no header"
    return f"it is not a video in a supported format ({error.strerror})"
