"""Demuxing into runs of packets, one GOP each, on a clock that never restarts."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from dpa.video.container import MAX_DEMUX_ERRORS, format_name, is_stream
from dpa.video.index import checksum
from dpa.video.limits import check_pace
from dpa.video.reader import RangeReader

_MAX_RUN_PACKETS = 2000
_MAX_RUN_BYTES = 32 << 20
# In a stream, a longer jump with no bytes lost is a clock being set, not a pause in recording.
_LONGEST_PAUSE_S = 60.0
# FFmpeg takes a step back for a wrap of the 33-bit clock, and adds 26 hours.
_WRAPPED_S = 40_000.0
_REORDER_FRAMES = 17
_NO_PRESENTATION_TIMES = ("avi", "asf")
_ZEROS = bytes(32)  # cannot occur inside an H.264 or H.265 unit
_INTERRUPTED = re.compile(rb"[^\0]\0{32,}+[^\1]")


@dataclass
class Run:
    """A keyframe and the packets up to the next one. A very long GOP comes in several runs."""

    first: int  # the first packet's number, in decoding order
    packets: list[av.Packet] = field(default_factory=list)
    checksums: list[int] = field(default_factory=list)
    times_s: list[float] = field(default_factory=list)
    zeroed: list[int] = field(default_factory=list)  # damaged, whatever a decoder makes of them
    size: int = 0
    is_entry: bool = False  # decoding can start here
    unordered: bool = False  # only decoding tells the order of display
    flagged: bool = False  # the demuxer met an error
    odd: bool = False  # a packet's bytes look wrong
    skipped_bytes: bool = False  # the demuxer passed over bytes, in or just before this run
    lost: bool = False  # footage is missing here


class Demuxer:
    """The runs whose keyframes start in a byte range, timed from the first of them."""

    def __init__(
        self, container: InputContainer, stream: VideoStream, span: range, reader: RangeReader
    ) -> None:
        self._container, self._stream, self._span = container, stream, span
        self._reader = reader
        context = stream.cctx
        self._has_start_codes = not (context.extradata or b"").startswith(b"\1")
        self._is_raw = context.name == "rawvideo"
        self._is_stream = is_stream(container)
        self._tick_s = float(stream.time_base or 1)
        # A raw stream's container rate is made up, so the codec's own comes first.
        rates = (context.framerate, stream.guessed_rate)[:: 1 if self._is_stream else -1]
        self.frame_s = 1 / float(next((rate for rate in rates if rate), 25))
        self._format = format_name(container)
        # A program stream gives the position of a pack, which may hold the ends of two frames.
        self._slack = 8192 if self._format == "mpeg" else 1024
        self._has_units = context.name in ("h264", "hevc")
        self._guessed = False  # some frames' times have been estimates
        self._offset_s: float | None = None
        self._clock_s = -self.frame_s  # the last packet's time
        self._expected_byte = 0
        self._others: dict[int, av.Packet] = {}  # the last packet of each other stream
        self._last_frame_s = 0.0
        self.latest_s = 0.0  # the greatest time so far
        self.next_part_s: float | None = None  # the time of the first keyframe past the range
        self.first_byte: int | None = None
        self.last_byte = span.start
        self.gave_up = False

    def __iter__(self) -> Iterator[Run]:
        run = Run(0)
        for packet, flagged, skipped_bytes in self._video_packets():
            boundary = packet.pos if packet.is_keyframe and packet.pos is not None else -1
            if self._span.start and not (run.first or run.packets or boundary >= self._span.start):
                continue
            full = len(run.packets) >= _MAX_RUN_PACKETS or run.size >= _MAX_RUN_BYTES
            if run.packets and (packet.is_keyframe or full):
                yield self._timed(run)
                run = Run(run.first + len(run.packets))
            if not run.packets:
                run.is_entry = packet.is_keyframe
            data = bytes(packet)
            run.packets.append(packet)
            run.checksums.append(checksum(data))
            run.size += len(data)
            run.flagged |= flagged
            run.skipped_bytes |= skipped_bytes
            is_odd = self._has_units and _looks_wrong(data)
            run.odd |= is_odd
            if not self._is_raw and _is_zeroed(data, is_odd and self._has_start_codes):
                run.zeroed.append(run.first + len(run.packets) - 1)
            if boundary >= self._span.stop:
                self.next_part_s = self._timed(run).times_s[0]
                return
        if run.packets:
            yield self._timed(run)

    def _video_packets(self) -> Iterator[tuple[av.Packet, bool, bool]]:
        """Each packet, whether an error came with it, and whether bytes were skipped before it."""
        flagged = skipped_bytes = False
        index = self._stream.index
        for _ in range(MAX_DEMUX_ERRORS):
            try:
                for packet in self._container.demux():
                    if not (size := packet.size):
                        continue
                    skipped_bytes |= self._account_for(packet.pos, size)
                    if packet.stream_index != index:
                        self._others[packet.stream_index] = packet
                    else:
                        yield packet, flagged or packet.is_corrupt, skipped_bytes
                        flagged = skipped_bytes = False
                return
            except IndexError:  # PyAV's closing flush, when a stream appeared mid-file
                return
            except av.FFmpegError:
                flagged = True
        self.gave_up = True

    def _account_for(self, position: int | None, size: int) -> bool:
        """Follow progress through the file; True if more bytes went by than packaging explains."""
        skipped = False
        if position is None:
            self.last_byte += size
        elif position >= self.last_byte - size:
            if self.first_byte is None:
                self.first_byte = position
            else:
                skipped = position > self._expected_byte and not self._is_padding(position)
            self.last_byte, self._expected_byte = position + size, position + self._slack
        self._expected_byte += size + size // 8
        return skipped

    def _is_padding(self, stop: int) -> bool:
        """Streams at a constant rate are stuffed with 0xFF."""
        middle = self._reader.read_at((self.last_byte + stop) // 2 - 256, 512)
        return self._is_stream and middle.count(0xFF) > 256

    def last_stamp_s(self) -> float:
        """Where the file's own timestamps end, over all its streams."""
        others = self._others.values()
        ends_s = [float(((p.pts or 0) + (p.duration or 0)) * p.time_base) for p in others]
        return max([self.latest_s - (self._offset_s or 0) + self._last_frame_s, *ends_s])

    def _timed(self, run: Run) -> Run:
        given = [packet.pts for packet in run.packets if packet.pts is not None]
        untimed = self._format in _NO_PRESENTATION_TIMES or len(given) < len(run.packets)
        # In a program stream FFmpeg guesses most timestamps, and errs where frames are reordered.
        untimed |= self._format == "mpeg" and given != sorted(given)
        self._guessed |= untimed
        run.unordered = self._guessed and self._stream.cctx.has_b_frames
        ticks = [p.dts if run.unordered or p.pts is None else p.pts for p in run.packets]
        stamps = [None if tick is None else tick * self._tick_s for tick in ticks]
        reorder_s = max(1.0, _REORDER_FRAMES * self.frame_s)
        before_s = self.latest_s
        for index, stamp in enumerate(stamps):
            time_s = self._clock_s + self.frame_s
            if stamp is not None:
                if self._offset_s is None:
                    self._offset_s = time_s - stamp
                step_s = stamp + self._offset_s - self._clock_s
                if abs(step_s) < 2 or not (self._is_stream and _is_stray(stamps, index, step_s)):
                    reset = self._is_stream and step_s > (
                        _WRAPPED_S if run.skipped_bytes else _LONGEST_PAUSE_S
                    )
                    # Within a GOP, an indexed file may be reordering frames across a long pause.
                    went_back = self._is_stream and step_s < -reorder_s
                    if index == 0 and run.is_entry:  # a keyframe is shown after all before it
                        slack_s = 1.0 if self._guessed else self.frame_s / 4
                        went_back = (
                            run.first > 0 and stamp + self._offset_s < self.latest_s - slack_s
                        )
                    if reset or went_back:
                        self._offset_s = max(self.latest_s + self.frame_s, time_s) - stamp
                    time_s = stamp + self._offset_s
            self._clock_s = time_s
            self.latest_s = max(self.latest_s, time_s)
            run.times_s.append(time_s)
        self._last_frame_s = (run.packets[-1].duration or 0) * self._tick_s
        self._find_loss(run, before_s)
        check_pace(run.first + len(run.packets), self.latest_s)
        return run

    def _find_loss(self, run: Run, before_s: float) -> None:
        """A gap in time is lost footage if the bytes show it too; otherwise it is a pause."""
        if run.flagged or run.skipped_bytes:
            times_s = sorted([before_s, *run.times_s])
            gaps_s = [b - a for a, b in pairwise(times_s)]
            usual_s = max(self.frame_s, statistics.median_low(gaps_s) if len(gaps_s) > 2 else 0)
            run.lost = max(gaps_s) > max(0.5, 5 * usual_s)


def _is_stray(stamps: list[float | None], index: int, step_s: float) -> bool:
    """A damaged timestamp jumps, and the next one jumps back."""
    stamp = stamps[index]
    following = next((later for later in stamps[index + 1 :] if later is not None), None)
    if stamp is None or following is None:
        return False
    return abs(following - stamp + step_s) < abs(step_s) / 4


def _looks_wrong(data: bytes) -> bool:
    """An H.264 or H.265 packet starts with a start code or its first unit's length."""
    starts_well = data.startswith(b"\0\0\1") or 0 < int.from_bytes(data[:4]) <= len(data)
    return not starts_well or _ZEROS in data


def _is_zeroed(data: bytes, has_start_codes: bool) -> bool:
    """Zeros may pad a packet before a start code, but not begin or interrupt anything else."""
    if has_start_codes and _INTERRUPTED.search(data):
        return True
    return data.startswith(_ZEROS) and data.lstrip(b"\0")[:1] != b"\1"
