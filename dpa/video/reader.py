"""A seekable, cached view of one stored file that requests only the ranges it is told about."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import NamedTuple

from dpa.errors import StorageError
from dpa.heartbeat import beat
from dpa.storage.store import Entry, Store, is_s3

_PAGE = 8 << 10
_MERGE_PAGES = 4  # a gap this small costs less than another request
_LARGEST_REQUEST = 4 << 20
_READ_AHEAD = 4 * _LARGEST_REQUEST
_ON_MISS = 64 << 10
_CACHE = 96 << 20


class _Request(NamedTuple):
    pages: range
    data: Callable[[], bytes]


@cache
def _connections() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(16)


class RangeReader:
    """The file object under FFmpeg's demuxer.

    FFmpeg takes a failed read for the end of the file, so `read` keeps the failure and `check`
    raises it: an outage must never pass for a short or damaged video.
    """

    def __init__(self, store: Store, entry: Entry) -> None:
        if entry.unreadable:
            raise StorageError(entry.unreadable)
        self.entry = entry
        self.bytes_read = 0
        self.overlay: dict[int, bytes] = {}  # what FFmpeg reads in place of broken bytes
        self.store = store
        self.header = b""  # from another file; positions and `entry.size` count it
        self._file = entry
        self._position = 0
        self._streamed = self._missed = range(0)
        self._pages: dict[int, _Request] = {}
        self._requests: deque[_Request] = deque()
        self._failure: StorageError | None = None

    @property
    def fits_in_cache(self) -> bool:
        return self.entry.size < _CACHE

    def empty_cache(self) -> None:
        self._pages.clear()
        self._requests.clear()

    def prepend(self, header: bytes) -> None:
        self.header, self.entry = header, self._file._replace(size=len(header) + self._file.size)
        self.empty_cache()

    def stream(self, start: int, stop: int) -> None:
        """Announce that these bytes will be read in order, so that reads run ahead within them."""
        self._streamed = range(start, stop)

    def prefetch(self, ranges: Iterable[tuple[int, int]]) -> None:
        """Start requests for what is missing of these byte ranges, as far as the cache holds."""
        wanted = {
            page
            for start, stop in ranges
            for page in range(start // _PAGE, -(-min(stop, self.entry.size) // _PAGE))
        }
        spans: list[range] = []
        for page in sorted(wanted.difference(self._pages))[: _CACHE // _PAGE // 2]:
            if (
                spans
                and page - spans[-1].stop <= _MERGE_PAGES
                and (page - spans[-1].start) * _PAGE < _LARGEST_REQUEST
            ):
                spans[-1] = range(spans[-1].start, page + 1)
            else:
                spans.append(range(page, page + 1))
        for pages in spans:
            self._request(pages)

    def read_at(self, start: int, size: int) -> bytes:
        """Exactly these bytes, unless the file ends first."""
        pieces, stop = [], min(start + size, self.entry.size)
        while start < stop:
            pieces.append(self._piece(start, stop - start))
            start += len(pieces[-1])
        return b"".join(pieces)

    def read(self, size: int) -> bytes:
        if self._failure or self._position >= self.entry.size:
            return b""
        try:
            data = self._piece(self._position, size)
        except StorageError as error:
            self._failure = error
            return b""
        for start, patch in self.overlay.items():
            first, stop = start - self._position, start + len(patch) - self._position
            if first < len(data) and stop > 0:
                data = (data[: max(first, 0)] + patch[max(-first, 0) :] + data[stop:])[: len(data)]
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self._position, self.entry.size)[whence]
        if target < 0:
            return -1
        self._position = target
        return target

    def tell(self) -> int:
        return self._position

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def _piece(self, start: int, size: int) -> bytes:
        beat()
        if start in self._streamed:
            horizon = min(start + _READ_AHEAD, self._streamed.stop)
            if not {start // _PAGE, (horizon - 1) // _PAGE} <= self._pages.keys():
                self.prefetch([(start, min(horizon + _LARGEST_REQUEST, self._streamed.stop))])
        elif start // _PAGE not in self._pages:
            # Misses in a row, as through a long MP4 index, get ever larger requests.
            follows = 0 <= start - self._missed.stop <= _PAGE
            length = min(2 * len(self._missed), _LARGEST_REQUEST) if follows else 0
            self._missed = range(start, start + max(size, length, _ON_MISS))
            self.prefetch([(start, self._missed.stop)])
        request = self._pages[start // _PAGE]
        offset = start - request.pages.start * _PAGE
        return request.data()[offset : offset + size]

    def _request(self, pages: range) -> None:
        while len(self._pages) * _PAGE > _CACHE:
            oldest = self._requests.popleft()
            for page in oldest.pages:
                if self._pages.get(page) is oldest:
                    del self._pages[page]
        start, stop = pages.start * _PAGE, min(pages.stop * _PAGE, self.entry.size)
        fetch = partial(self._read_range, start, stop)
        data = _connections().submit(fetch).result if is_s3(self.entry.uri) else cache(fetch)
        self.bytes_read += stop - start
        self._requests.append(_Request(pages, data))
        self._pages.update(dict.fromkeys(pages, self._requests[-1]))

    def _read_range(self, start: int, stop: int) -> bytes:
        ends = (max(position - len(self.header), 0) for position in (start, stop))
        return self.header[start:stop] + self.store.read_range(self._file, *ends)
