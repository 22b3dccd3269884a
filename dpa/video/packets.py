"""Fetching indexed packets by number, each checked against the index."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice

import av
import numpy as np

from dpa.errors import VideoError
from dpa.video import container as containers
from dpa.video.fragments import join_header
from dpa.video.index import PacketIndex, checksum
from dpa.video.reader import RangeReader

# Where a packet's payload follows its position, in the containers that keep it in one piece.
_PAYLOAD_OFFSETS = {"mov": 0, "avi": 0, "h264": 0, "hevc": 0, "matroska": 4}
_PARSER_LAG = 3  # packets that a demuxer reads beyond the one it returns


class PacketSource:
    """Reads payloads directly where the container allows it, and through FFmpeg otherwise."""

    def __init__(self, reader: RangeReader, index: PacketIndex) -> None:
        self._reader, self._index = reader, index
        if index.header.is_fragment:
            join_header(reader)
        self._sizes, self._checksums = index.packets["size"], index.packets["checksum"]
        self._positions = np.maximum.accumulate(index.packets["position"]).clip(0)
        self._offset = _PAYLOAD_OFFSETS.get(index.header.format)
        self._open = ExitStack()
        self._container: av.container.InputContainer | None = None
        self._upcoming: Iterator[av.Packet] = iter(())
        self._next = -1

    def close(self) -> None:
        self._open.close()
        self._container, self._next = None, -1

    def prefetch(self, spans: list[tuple[int, int]]) -> None:
        """Start reading the packets from each first to each last."""
        lag = _PARSER_LAG if self._offset is None else 0
        ranges = [(0, 1 << 16)] if lag and self._container is None else []
        for first, last in spans:
            last = min(last + lag, len(self._sizes) - 1)
            ranges.append((self._positions[first], self._positions[last] + self._sizes[last] + 16))
        self._reader.prefetch(ranges)

    def get(self, number: int) -> av.Packet:
        if self._offset is not None:
            start = int(self._positions[number]) + self._offset
            data = self._reader.read_at(start, int(self._sizes[number]))
            if checksum(data) == self._checksums[number]:
                packet = av.Packet(len(data))  # FFmpeg's own allocation has the padding it needs
                packet.update(data)
                return packet
        entry = int(self._index.entry_of[number])
        if entry <= self._next <= number and (found := self._advance(number)):
            return found
        for seek, start in ((self._jump, entry), (self._reopen, entry), (self._reopen, 0)):
            if self._align(seek(start), start) and (found := self._advance(number)):
                return found
        raise VideoError("a frame could not be found again: the file's structure is damaged")

    def _jump(self, number: int) -> Iterator[av.Packet]:
        """In a stream, go straight to the packet's byte."""
        if self._container is None:
            self._container = self._open.enter_context(
                containers.open_container(self._reader, self._index.header.format)
            )
        if not containers.is_stream(self._container):
            containers.seek_before(self._container, self._stream(), self._positions[number] + 1)
        else:
            with suppress(av.FFmpegError):
                self._container.seek(int(self._positions[number]), unsupported_byte_offset=True)
        return self._demux()

    def _reopen(self, number: int) -> Iterator[av.Packet]:
        """Approach the packet as the survey approached its first."""
        self.close()
        self._container = self._open.enter_context(containers.open_container(self._reader))
        if position := int(self._positions[number]) if number else self._index.header.first_byte:
            containers.seek_before(self._container, self._stream(), position)
        return self._demux()

    def _stream(self) -> av.VideoStream:
        assert self._container is not None
        return containers.video_stream(self._container)

    def _demux(self) -> Iterator[av.Packet]:
        assert self._container is not None
        for _ in range(containers.MAX_DEMUX_ERRORS):
            with suppress(av.FFmpegError), suppress(IndexError):
                yield from (p for p in self._container.demux(self._stream()) if p.size)
                break
        self._reader.check()

    def _align(self, packets: Iterator[av.Packet], number: int) -> bool:
        """Skip ahead to a packet; False if the demuxer has gone past it."""
        position = self._positions[number]
        later = self._positions[np.searchsorted(self._positions, position, "right") :]
        for packet in packets:
            if (packet.pos is None or packet.pos >= position) and self._matches(packet, number):
                self._upcoming, self._next = chain([packet], packets), number
                return True
            if len(later) and (packet.pos or 0) > later[0]:
                break
        self._next = -1
        return False

    def _advance(self, number: int) -> av.Packet | None:
        packet = next(islice(self._upcoming, number - self._next, None), None)
        found = packet is not None and self._matches(packet, number)
        self._next = number + 1 if found else -1
        return packet if found else None

    def _matches(self, packet: av.Packet, number: int) -> bool:
        return (
            packet.size == self._sizes[number]
            and checksum(bytes(packet)) == self._checksums[number]
        )
