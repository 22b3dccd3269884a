"""The operations that the product needs from a place that holds bytes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from dpa.settings import S3Settings


class Entry(NamedTuple):
    """A file or object as it was listed."""

    uri: str  # an absolute path or s3://bucket/key, never escaped
    size: int
    version: str  # an opaque change token: the ETag, or size and modification time
    modified: float  # seconds since the epoch
    unreadable: str | None = None  # why reading is known to fail, such as an archived object


class Store(Protocol):
    """Safe to share between threads. Failures raise StorageError with the cause in words."""

    def stat(self, uri: str) -> Entry | None:
        """The file at exactly this URI, if there is one."""

    def list(self, folder: str) -> Iterator[Entry]:
        """Every file below a folder, at any depth; nothing if the folder does not exist."""

    def read(self, uri: str) -> bytes | None:
        """A whole file, or None if it does not exist."""

    def read_range(self, entry: Entry, start: int, stop: int) -> bytes:
        """Bytes [start, stop) of the listed version; an error if it has been replaced."""

    def write(self, uri: str, data: bytes) -> None:
        """Write a whole file so that readers see all of it or none."""

    def delete(self, uris: Iterable[str]) -> None:
        """Remove files; missing ones are ignored."""


def is_s3(uri: str) -> bool:
    return uri.startswith("s3://")


def store_for(uri: str, s3: S3Settings) -> Store:
    if is_s3(uri):
        from dpa.storage.s3 import s3_store  # boto3 is slow to import

        return s3_store(s3)
    from dpa.storage.local import LocalStore

    return LocalStore()
