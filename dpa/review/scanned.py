"""Opening a scanned video again, by its stored index, so that only the ranges needed are read."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import duckdb
import numpy as np

from dpa.dossier import Name
from dpa.errors import StorageError, VideoError
from dpa.results.layout import index_folder
from dpa.settings import S3Settings
from dpa.storage.store import absolute
from dpa.storage.stores import store_for
from dpa.video.access import Video
from dpa.video.index import PacketIndex
from dpa.video.reader import RangeReader
from dpa.video.sweep import sweep

_SHOWN = """
SELECT find, uri, content_version, video_id, content, camera, epoch(recorded_at), duration_s
FROM shown_attempts WHERE {chosen} AND status <> 'failed' ORDER BY camera, recorded_at, uri
"""


class Scanned(NamedTuple):
    """A file as it was scanned."""

    uri: str
    content_version: str | None
    folder: str | None = None  # of its index; release 1.0 kept none
    content: str | None = None
    camera: str = ""
    recorded_s: float | None = None
    duration_s: float | None = None


def scanned_videos(
    connection: duckdb.DuckDBPyConnection, out: str, chosen: str
) -> dict[tuple[str, str], Scanned]:
    """By URI and class, in order of camera and time. `chosen` is a condition on `videos`."""
    out = absolute(out).rstrip("/")
    return {
        (uri, find): Scanned(uri, version, video_id and f"{out}/{index_folder(video_id)}", *rest)
        for find, uri, version, video_id, *rest in connection.sql(
            _SHOWN.format(chosen=chosen)
        ).fetchall()
    }


@contextmanager
def open_scanned(scanned: Scanned, s3: S3Settings) -> Iterator[Video]:
    """The video, if it is still what was scanned. Without an index it is read in full."""
    store = store_for(scanned.uri, s3)
    if (entry := store.stat(scanned.uri)) is None:
        raise StorageError("the video has been moved or deleted since the scan")
    if entry.version != scanned.content_version and not entry.unreadable:
        raise VideoError("the video has changed since the scan; scan it again")
    reader = RangeReader(store, entry)
    with closing(Video(reader, _stored_index(scanned, s3) or sweep(reader).packets)) as video:
        yield video


def _stored_index(scanned: Scanned, s3: S3Settings) -> PacketIndex | None:
    if not scanned.folder:
        return None
    from dpa.index.product import Index  # which loads numba

    store, newest = store_for(scanned.folder, s3), {}
    for file in (entry.uri.removeprefix(scanned.folder) for entry in store.list(scanned.folder)):
        name = Name.parse(file) if file.count(".") >= 5 else None
        if name and name.content == scanned.content and name.kind.endswith("index"):
            newest[tuple(map(int, name.part.split("of")))] = scanned.folder + file
    files = [store.read(newest[part]) for part in sorted(newest)]
    with suppress(StorageError):
        if files and None not in files and len(files) == max(newest)[1]:
            return _joined([Index.from_bytes(data).packets for data in files if data])
    return None


def _joined(parts: list[PacketIndex]) -> PacketIndex:
    offset_s = 0.0
    for part in parts:
        # An open GOP's first frames can be decoded now that the part before is there.
        part.packets["hidden"] &= (part.packets["time_s"] >= 0) | (part is parts[0])
        part.packets["time_s"] += offset_s
        offset_s += part.header.duration_s
    packets = np.concatenate([part.packets for part in parts])
    return PacketIndex(parts[0].header._replace(duration_s=offset_s), packets)
