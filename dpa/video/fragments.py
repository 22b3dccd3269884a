"""Fragmented MP4, where FFmpeg would stop reading: a hole, or a header in another file."""

import re
import struct

from dpa.errors import StorageError
from dpa.video.reader import RangeReader

_FRAGMENT = re.compile(rb"moof\0\0\0\x10mfhd.{12}traf", re.DOTALL)
_HEAD = 32
_SEARCH = 1 << 20


def join_header(reader: RangeReader) -> None:
    """A fragment plays only after its folder's init.mp4. Any other file is left as it is."""
    if reader.read_at(4, 4) not in (b"moof", b"styp", b"sidx"):
        return
    folder, _, name = reader.entry.uri.rpartition("/")
    stream = re.sub(r"[-_.]?\d*\.\w+$", "", name)  # DASH has a header for each
    stems = "init", f"init-{stream.removeprefix('chunk-')}", f"{stream}_init", f"{stream}-init"
    for uri in (f"{folder}/{stem}.{suffix}" for stem in stems for suffix in ("mp4", "m4s")):
        if header := reader.store.read(uri):
            if header[4:8] != b"ftyp":
                raise StorageError(f"it is a fragment, and its header {uri} is damaged")
            reader.prepend(header)
            return
    raise StorageError("it is a fragment, which cannot be played without an init.mp4 beside it")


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
