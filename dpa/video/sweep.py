"""One pass over a video: index every packet, and decode just enough for a picture now and then."""

import bisect
import math
from collections import deque
from collections.abc import Callable
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from dpa import heartbeat
from dpa.errors import VideoError
from dpa.video import container as containers
from dpa.video import limits
from dpa.video.decoder import Codec, Decoder, Display
from dpa.video.index import PACKET, Header, PacketIndex
from dpa.video.reader import RangeReader
from dpa.video.runs import Demuxer, Run

_SWEEP_SHARE = 0.7  # of the time that indexing takes
_GAP_TOLERANCE = 1.02  # 60 frames at 29.97 a second count as 2 s
_FEWEST_PICTURES = 5
_FALSE_ALARMS = 3
_REORDER_SPAN = 5  # packets
_SHORTEST_LOSS_S = 0.5
_LONGEST_STEP_S = 2.0
_ESTIMATE_AFTER_S = 60.0
_ROUGH_FROM_PIXELS = 640 * 480  # these are at least halved, which hides the edges of blocks
_UNDECODABLE = (
    "no frame could be decoded: it is damaged, encrypted, or past the limit of 8192x8192 pixels"
)

OnPicture = Callable[[int, av.VideoFrame, Display], None]


class Swept(NamedTuple):
    packets: PacketIndex
    losses: list[str]  # footage that should be there and is not, in words
    packets_decoded: int


class TooLong(Exception):
    """The video should be swept in parts."""

    def __init__(self, estimated_s: float) -> None:
        self.estimated_s = estimated_s


class NoKeyframe(Exception):
    """The byte range lies within one GOP, which belongs to the part before it."""


def sweep(
    reader: RangeReader,
    gap_s: float = math.inf,
    on_picture: OnPicture | None = None,
    span: range | None = None,
    longest_s: float = math.inf,
) -> Swept:
    """Index the GOPs that start in a span of bytes, showing a frame at least every gap_s."""
    # Opening may walk the whole file, so read ahead already only if nothing would be read twice.
    whole = span is None and reader.fits_in_cache
    span = range(reader.entry.size) if span is None else span
    if whole:
        reader.stream(span.start, span.stop)
    with containers.open_container(reader) as container:
        if added := len(reader.header):
            span = range(
                span.start and span.start + added, min(span.stop + added, reader.entry.size)
            )
        reader.stream(span.start, span.stop)
        try:
            return _Sweep(container, span, reader, gap_s, on_picture).run(longest_s)
        finally:
            reader.stream(0, 0)
            reader.check()


class _Sweep:
    def __init__(
        self,
        container: InputContainer,
        span: range,
        reader: RangeReader,
        gap_s: float,
        on_picture: OnPicture | None,
    ) -> None:
        self._container, self._span, self._file_size = container, span, reader.entry.size
        self._has_header = bool(reader.header)
        self._stream = stream = containers.video_stream(container)
        limits.check_picture_size(stream.cctx.width, stream.cctx.height)
        if not stream.cctx.width and not containers.is_stream(container):
            raise VideoError(_UNDECODABLE)
        self._is_fragmented = containers.format_name(container) == "mov" and not stream.frames
        self._claimed_s = containers.claimed_end_s(container, stream, reader)
        if self._claimed_s:
            limits.check_pace(0, max(0, self._claimed_s - (container.start_time or 0) / 1e6))
        if span.start:
            containers.seek_before(container, stream, span.start)
        self._gap_s, self._on_picture = gap_s, on_picture
        self._codec = Codec.of(stream.cctx)
        self._demuxer = Demuxer(container, stream, span, reader)
        self._decoder = Decoder(stream.cctx)
        self._rough: Decoder | None = None
        self._display: Display | None = None
        self._tables: list[np.ndarray] = []
        self._times_s: list[float] = []
        self._due_s: deque[float] = deque()
        self._last_due_s = -math.inf
        self._shown: dict[int, None] = {}  # in order of output
        self._fed: list[int] = []  # the packets that should have given a frame
        self._false_alarms = 0
        self._zeroed: list[int] = []
        self._recorded_s = 0.0  # long pauses aside
        self._first_dependent: int | None = None
        self._unordered = False
        self._losses: list[str] = []

    def run(self, longest_s: float) -> Swept:
        skimmed: Run | None = None
        after_damage, size = False, max(len(self._span), 1)
        for run, following in pairwise(chain(self._demuxer, [None])):
            assert run is not None
            self._record(run)
            heartbeat.reach(_SWEEP_SHARE * (self._demuxer.last_byte - self._span.start) / size)
            if self._recorded_s > _ESTIMATE_AFTER_S and longest_s < math.inf:
                self._check_length(longest_s)
                longest_s = math.inf
            errors = len(self._decoder.errors)
            due = self._choose(run, following)
            suspect = run.flagged or run.lost or (run.odd and self._false_alarms < _FALSE_ALARMS)
            dependent = self._first_dependent is not None
            thorough = suspect or after_damage or dependent or run.unordered or not run.is_entry
            if not thorough and self._skim(run, due, following):
                skimmed = run
                continue
            key_failed = not thorough and run.first not in self._shown
            if run.is_entry and (skimmed or not thorough):
                self._show(self._decoder.drain())
                del self._decoder.errors[errors:]  # real ones will come again
                if skimmed:
                    self._decode_whole(skimmed)
            self._decode_whole(run)
            after_damage = len(self._decoder.errors) > errors
            self._false_alarms += run.odd and not after_damage
            if key_failed and run.first in self._shown and not after_damage:
                # Intra refresh: frames marked as keys still depend on earlier ones.
                self._first_dependent = run.first
            skimmed = None
        self._show(self._decoder.drain())
        decoders = filter(None, (self._decoder, self._rough))
        return Swept(self._index(), self._losses, sum(each.packets_fed for each in decoders))

    def _record(self, run: Run) -> None:
        table = np.zeros(len(run.packets), PACKET)
        table["position"] = [-1 if p.pos is None else p.pos for p in run.packets]
        table["size"] = [packet.size for packet in run.packets]
        table["hidden"] = [packet.is_discard for packet in run.packets]
        table["checksum"], table["time_s"] = run.checksums, run.times_s
        table["is_entry"][0] = run.is_entry
        self._tables.append(table)
        steps_s = np.diff(np.sort([*self._times_s[-1:], *run.times_s]))
        self._recorded_s += float(steps_s.clip(0, _LONGEST_STEP_S).sum())
        self._times_s += run.times_s
        self._zeroed += run.zeroed
        self._unordered |= run.unordered
        if run.lost:
            self._losses.append("frames are missing from the middle of the file")

    def _check_length(self, longest_s: float) -> None:
        estimated_s = self._recorded_s * self._file_size / max(self._demuxer.last_byte, 1)
        estimated_s = min(estimated_s, self._claimed_s or limits.MAX_DURATION_S)
        if estimated_s > longest_s:
            raise TooLong(estimated_s)

    def _choose(self, run: Run, following: Run | None) -> list[int]:
        """The offsets in a run to show. Counting back from the next keyframe decodes the least."""
        shown = sorted(
            (time_s, offset)
            for offset, time_s in enumerate(run.times_s)
            if time_s >= run.times_s[0] and not run.packets[offset].is_discard
        )
        end_s = (
            following.times_s[0] if following else self._demuxer.latest_s + self._demuxer.frame_s
        )
        # A background needs a few pictures, however short the clip.
        length_s = self._claimed_s or (math.inf if following else end_s)
        gap_s = min(self._gap_s, length_s / _FEWEST_PICTURES) if self._on_picture else math.inf
        gap_s *= _GAP_TOLERANCE
        # The second keyframe is always tried, to learn whether keyframes stand alone.
        can_wait = self._display and len(self._tables) > 2
        if not shown or (can_wait and end_s - self._last_due_s <= gap_s):
            return []
        picks, limit = [0], len(shown)
        while end_s - shown[0][0] > gap_s and limit > 1:
            limit = min(bisect.bisect_left(shown, (end_s - gap_s, 0)), limit - 1)
            picks.insert(1, limit)
            end_s = shown[limit][0]
        self._due_s.extend(shown[pick][0] for pick in picks)
        self._last_due_s = self._due_s[-1]
        return [shown[pick][1] for pick in picks]

    def _skim(self, run: Run, due: list[int], following: Run | None) -> bool:
        """Decode up to the last frame that is due; False if that went wrong."""
        errors, fed = len(self._decoder.errors), len(self._fed)
        self._show(self._decoder.drain())
        continues = following is not None and not following.is_entry
        if due == [0] and not continues and self._shows_roughly(run):
            return True
        needed = {*due, *(offset + 1 for offset in due if self._codec.interlaced)}
        stop = len(run.packets) if continues else max(needed, default=-1) + 1
        for offset, latest_s in enumerate(accumulate(run.times_s[:stop], max)):
            wanted = offset in needed or run.times_s[offset] == latest_s
            if wanted:
                self._fed.append(run.first + offset)
            self._show(self._decoder.feed(run.first + offset, run.packets[offset], wanted))
        if not continues:
            self._show(self._decoder.drain())
        silent = self._codec.frame_per_packet and any(n not in self._shown for n in self._fed[fed:])
        return len(self._decoder.errors) == errors and (continues or not (self._due_s or silent))

    def _shows_roughly(self, run: Run) -> bool:
        """Decode a lone keyframe without its loop filter.

        Not a longer walk: within 50 frames the errors add up to what counts as a mark.
        """
        codec = self._codec
        is_large = codec.width * codec.height >= _ROUGH_FROM_PIXELS
        if not (self._display and codec.frame_per_packet and is_large):
            return False
        self._rough = rough = self._rough or Decoder(codec.context(), skip_loop_filter="all")
        rough.errors.clear()
        frames = rough.feed(run.first, run.packets[0]) + rough.drain()
        if rough.errors or len(frames) != 1:
            return False
        self._fed.append(run.first)
        self._show(frames)
        return not self._due_s

    def _decode_whole(self, run: Run) -> None:
        for number, packet in enumerate(run.packets, run.first):
            self._fed.append(number)
            self._show(self._decoder.feed(number, packet))

    def _show(self, frames: list[av.VideoFrame]) -> None:
        for frame in frames:
            number = frame.pts or 0
            self._shown.pop(number, None)
            self._shown[number] = None
            if self._display is None:
                self._display = Display.of(frame, float(self._stream.sample_aspect_ratio or 1))
                if frame.interlaced_frame:
                    self._codec = self._codec._replace(interlaced=True)
            pending = len(self._due_s)
            while self._due_s and self._due_s[0] <= self._times_s[number]:
                self._due_s.popleft()
            if len(self._due_s) < pending and self._on_picture:
                self._on_picture(number, frame, self._display)

    def _index(self) -> PacketIndex:
        if not self._tables and len(self._span) < self._file_size:
            raise NoKeyframe
        if not self._tables:
            raise VideoError("the file has a header but no frames: the recording did not start")
        packets = np.concatenate(self._tables)
        times_s = packets["time_s"]
        shown = np.fromiter(self._shown, np.int64)
        packets["decoded"][shown] = True
        if self._unordered:
            times_s[shown] = np.sort(times_s[shown]) + 1e-9 * np.arange(len(shown))  # no ties
        if self._first_dependent is not None:
            packets["is_entry"][self._first_dependent :] = False
        if packets["is_entry"][0]:
            packets["hidden"] |= times_s < times_s[0]  # an open GOP's first frames
            if self._unordered and self._span.start:
                packets["hidden"][:_REORDER_SPAN] |= ~packets["decoded"][:_REORDER_SPAN]
        if self._display is None and self._span == range(self._file_size):
            raise VideoError(_UNDECODABLE)
        origin_s = float(times_s[~packets["hidden"]].min(initial=self._demuxer.latest_s))
        times_s -= origin_s
        header = Header(
            containers.format_name(self._container),
            self._codec._replace(reorder_depth=self._stream.cctx.reorder_depth),
            self._display or Display(max(self._codec.width, 1), max(self._codec.height, 1), 0),
            self._duration_s(origin_s, times_s),
            self._span.start,
            # A fragment's header was made when the recorder started.
            None if self._has_header else self._container.metadata.get("creation_time"),
            self._has_header,
        )
        index = PacketIndex(header, packets)
        index.taint(self._decoder.errors + self._zeroed)
        self._mark_unshown(index)
        return index

    def _mark_unshown(self, index: PacketIndex) -> None:
        """Packets that gave no frame are damaged, unless they are fields or invisible frames."""
        unshown = np.zeros(len(index.packets), bool)
        unshown[self._fed] = True
        unshown &= ~index.packets["decoded"]
        if not self._unordered:
            # A GOP's last frames are dropped, harmlessly, when the next one changes the size.
            silent = index.must_show(np.flatnonzero(unshown))
            gop_ends = index.entries[np.searchsorted(index.entries, silent, "right")]
            index.taint(silent[gop_ends - silent > _REORDER_SPAN].tolist())
        unshown = unshown[index.packet_of]
        edges = np.flatnonzero(np.diff(unshown, prepend=False, append=False)).reshape(-1, 2)
        for first, stop in edges:
            if index.times_s[stop - 1] - index.times_s[first] >= _SHORTEST_LOSS_S:
                index.packets["damaged"][index.packet_of[first:stop]] = True

    def _duration_s(self, origin_s: float, times_s: np.ndarray) -> float:
        """The span of the frames, and of any that the header promises beyond them."""
        demuxer = self._demuxer
        if demuxer.next_part_s is not None:
            return demuxer.next_part_s - origin_s
        held_s = float(times_s.max()) + demuxer.frame_s
        missing_s = (self._claimed_s or 0) - max(held_s, demuxer.last_stamp_s())
        if missing_s > 1 + demuxer.frame_s:
            self._losses.append(f"the file ends {missing_s:.1f} s before its header says it should")
            return held_s + missing_s
        unused = self._file_size - demuxer.last_byte + (demuxer.first_byte or 0) - self._span.start
        is_open_ended = not self._claimed_s or self._is_fragmented
        if demuxer.gave_up or (is_open_ended and unused > len(self._span) / 10 + 16384):
            self._losses.append(f"{unused} bytes of the file hold no readable video")
        return held_s
