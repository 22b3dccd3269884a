"""Exact access to frames: each is, bit for bit, what decoding from the start would give."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import av
import numpy as np

from dpa.errors import StorageError
from dpa.settings import S3Settings
from dpa.storage.store import absolute
from dpa.storage.stores import store_for
from dpa.video.decoder import Decoder
from dpa.video.index import PacketIndex
from dpa.video.packets import PacketSource
from dpa.video.reader import RangeReader
from dpa.video.scaler import Scaler
from dpa.video.sweep import sweep

_OPEN_GOPS = 12
_OPEN_PIXELS = 16_000_000  # each open decoder holds several reference frames
_PREFETCH_FRAMES = 64
_PREFETCH_PACKETS = 100  # a GOP entered past its keyframe is likely to be read further


@dataclass
class _Cursor:
    """A decoder part of the way through a GOP."""

    decoder: Decoder
    next_packet: int
    ready: deque[av.VideoFrame] = field(default_factory=deque)
    passed_frame: int = -1
    finished: bool = False


class Video:
    """The frames of one indexed video. GOPs stay open, so going further in one costs little."""

    def __init__(self, reader: RangeReader, index: PacketIndex) -> None:
        self.reader, self.index = reader, index
        self.packets_decoded = 0
        self._packets = PacketSource(reader, index)
        self._cursors: dict[int, _Cursor] = {}
        self._spare: list[Decoder] = []
        codec = index.header.codec
        self._max_open = min(_OPEN_GOPS, 1 + _OPEN_PIXELS // max(codec.width * codec.height, 1))

    def close(self) -> None:
        self._packets.close()
        self._cursors.clear()
        self._spare.clear()

    def pictures(
        self, numbers: Iterable[int], max_pixels: int
    ) -> Iterator[tuple[int, np.ndarray | None]]:
        """Upright RGB pictures in order of number; None where the frame is damaged."""
        scale = Scaler(self.index.header.display, max_pixels)
        for number, frame in self.frames(numbers):
            yield number, None if frame is None else scale(frame)

    def frames(
        self,
        numbers: Iterable[int],
        useful: np.ndarray | None = None,
        on_the_way: Callable[[int, av.VideoFrame], None] | None = None,
    ) -> Iterator[tuple[int, av.VideoFrame | None]]:
        """Decoded frames in order of number; None where the frame is damaged.

        `useful` marks frames that may be asked for later: those passed go to `on_the_way`.
        """
        wanted = sorted({int(number) for number in numbers})
        needed = np.zeros(len(self.index.times_s), bool) if useful is None else useful.copy()
        needed[wanted] = True
        for position, number in enumerate(wanted):
            if position % _PREFETCH_FRAMES == 0:
                self.prefetch(wanted[position : position + _PREFETCH_FRAMES])
            frame = None
            if self.index.is_sound(np.array(number)):
                frame = self._decode(number, needed, on_the_way)
            yield number, frame

    def prefetch(self, numbers: list[int]) -> None:
        """Start reading the bytes of frames that will be asked for."""
        index, spans = self.index, []
        for packet in index.packet_of[numbers]:
            entry = index.entry_of[packet]
            cursor = self._cursors.get(entry)
            first = cursor.next_packet if cursor and cursor.next_packet <= packet else entry
            gop_end = index.entries[np.searchsorted(index.entries, packet, "right")] - 1
            last = packet if packet == entry else min(gop_end, packet + _PREFETCH_PACKETS)
            spans.append((first, last))
        self._packets.prefetch(spans)

    def _decode(
        self,
        number: int,
        needed: np.ndarray,
        on_the_way: Callable[[int, av.VideoFrame], None] | None,
    ) -> av.VideoFrame | None:
        index = self.index
        packet = int(index.packet_of[number])
        entry = int(index.entry_of[packet])
        follower = index.packet_of[min(number + 1, len(needed) - 1)]
        # A keyframe on its own needs no other packet, but then the decoder must be drained.
        alone = packet == entry and not (needed[index.frame_of[follower]] and follower != packet)
        for fresh in (False, True):
            cursor = self._cursor(entry, number, fresh)
            frame = self._advance(cursor, number, alone, needed, on_the_way)
            if cursor.decoder.errors:
                self._explore_damage(entry)
                return frame if index.is_sound(np.array(number)) else None
            # An open cursor may have skipped this frame when nobody needed it.
            if frame is not None and (fresh or frame.pts == packet):
                index.packets["decoded"][packet] = True
                return frame
        index.packets["damaged"][packet] = True
        return None

    def _cursor(self, entry: int, number: int, fresh: bool) -> _Cursor:
        cursor = self._cursors.pop(entry, None)
        if cursor and (
            fresh or cursor.passed_frame >= number or (cursor.finished and not cursor.ready)
        ):
            self._retire(cursor)
            cursor = None
        if cursor is None:
            for other in [key for key, c in self._cursors.items() if c.finished and not c.ready]:
                self._retire(self._cursors.pop(other))
            if len(self._cursors) >= self._max_open:
                self._retire(self._cursors.pop(next(iter(self._cursors))))
            decoder = (
                self._spare.pop() if self._spare else Decoder(self.index.header.codec.context())
            )
            cursor = _Cursor(decoder, entry)
        self._cursors[entry] = cursor
        return cursor

    def _retire(self, cursor: _Cursor) -> None:
        cursor.decoder.drain()
        cursor.decoder.errors.clear()
        self._spare.append(cursor.decoder)

    def _advance(
        self,
        cursor: _Cursor,
        number: int,
        alone: bool,
        needed: np.ndarray,
        on_the_way: Callable[[int, av.VideoFrame], None] | None,
    ) -> av.VideoFrame | None:
        """Decode until this frame comes out or, for a packet that makes no frame, the next."""
        index = self.index
        last = index.packet_of[number] + index.header.codec.interlaced
        while cursor.ready or not cursor.finished:
            if cursor.ready:
                frame = cursor.ready.popleft()
                shown = int(index.frame_of[frame.pts])
                if shown < 0 or index.entry_of[frame.pts] < index.entry_of[index.packet_of[number]]:
                    continue
                if shown > cursor.passed_frame + 1:
                    first = max(cursor.passed_frame + 1, index.frame_of[index.entry_of[frame.pts]])
                    cursor.decoder.errors += index.must_show(index.packet_of[first:shown]).tolist()
                cursor.passed_frame = shown
                if shown >= number:
                    return frame
                if on_the_way and needed[shown]:
                    on_the_way(shown, frame)
                continue
            upcoming = cursor.next_packet
            if upcoming == len(index.packets) or (
                upcoming > last and (alone or index.packets["is_entry"][upcoming])
            ):
                cursor.ready.extend(cursor.decoder.drain())
                cursor.finished = True
                continue
            wanted = index.header.codec.interlaced or needed[index.frame_of[upcoming]]
            wanted |= not index.is_reordered[upcoming]
            cursor.ready.extend(cursor.decoder.feed(upcoming, self._packets.get(upcoming), wanted))
            cursor.next_packet += 1
            self.packets_decoded += 1
        return None

    def _explore_damage(self, entry: int) -> None:
        """Decode a GOP and its neighbours to find how far the damage reaches."""
        cursor = self._cursors.pop(entry)
        errors = list(cursor.decoder.errors)
        self._retire(cursor)
        entries = self.index.entries
        gop = int(np.searchsorted(entries, entry))
        numbers = range(entries[max(gop - 1, 0)], entries[min(gop + 2, len(entries) - 1)])
        decoder = Decoder(self.index.header.codec.context())
        for number in numbers:
            for frame in decoder.feed(number, self._packets.get(number)):
                self.index.packets["decoded"][frame.pts] = True
        decoder.drain()
        self.packets_decoded += len(numbers)
        self.index.taint(errors + decoder.errors)


@contextmanager
def open_video(uri: str, s3: S3Settings | None = None) -> Iterator[Video]:
    """Index a whole video, reading it once but decoding next to nothing."""
    uri = absolute(str(uri))
    store = store_for(uri, s3 or S3Settings())
    entry = store.stat(uri)
    if entry is None:
        raise StorageError(f"there is no file at {uri}")
    reader = RangeReader(store, entry)
    with closing(Video(reader, sweep(reader).packets)) as video:
        yield video
