"""Getting past a hole in a fragmented MP4, where FFmpeg would stop reading."""

import re
import struct

from dpa.video.reader import RangeReader

_FRAGMENT = re.compile(rb"moof\0\0\0\x10mfhd.{12}traf", re.DOTALL)
_HEAD = 32
_SEARCH = 1 << 20


def bridge_holes(reader: RangeReader) -> None:
    """Show FFmpeg each stretch between a broken box and the next fragment as free space."""
    position, in_fragments = 0, False
    if reader.read_at(4, 4) != b"ftyp":
        return
    while len(head := reader.read_at(position, _HEAD)) == _HEAD:
        size, kind, long_size = struct.unpack_from(">I4sQ", head)
        size = long_size if size == 1 else size
        is_sound = size >= 8 and kind.isalnum() and (kind != b"moof" or _FRAGMENT.match(head, 4))
        if not is_sound:
            if not in_fragments or (following := _next_fragment(reader, position + 16)) is None:
                return
            size = following - position
            reader.overlay[position] = struct.pack(">I4sQ", 1, b"free", size)
        in_fragments |= kind == b"moof"
        position += size


def _next_fragment(reader: RangeReader, start: int) -> int | None:
    for position in range(start, reader.entry.size, _SEARCH):
        if found := _FRAGMENT.search(reader.read_at(position, _SEARCH + _HEAD), 4):
            return position + found.start() - 4
    return None
