"""The operations that the product needs from a place that holds bytes."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol
from urllib.parse import unquote

from dpa.errors import UsageError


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

    def list(self, folder: str, deep: bool = True) -> Iterator[Entry]:
        """Every file in a folder, or below it if `deep`; nothing if the folder does not exist."""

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


def absolute(uri: str | os.PathLike[str]) -> str:
    """What a user typed, as an absolute path or an s3:// URI."""
    text = os.fspath(uri)
    if not text:
        raise UsageError("a path is empty; is a shell variable unset?")
    text = re.sub(r"(?i)^file:(?=/(?!/))", "file://", text)  # as Spark and Hadoop print it
    if url := re.fullmatch(r"([a-z][a-z0-9+.-]*)://(([^/]*).*)", text, re.IGNORECASE | re.DOTALL):
        # Messages leave the URL out, as it may hold a password.
        scheme, rest, host = url[1].lower(), url[2], url[3]
        if scheme in ("s3", "s3a", "s3n"):
            if not re.fullmatch(r"[\w.-]+", host, re.ASCII) or valid_text(rest) != rest:
                raise UsageError("an S3 location must look like s3://bucket/prefix")
            return f"s3://{rest}"
        if scheme != "file":
            raise UsageError(f"{scheme}:// is not supported; give a local path or s3://")
        if host not in ("", "localhost"):
            raise UsageError("a file URL must look like file:///absolute/path")
        text = unquote(rest.removeprefix(host), errors="surrogateescape")
    # Links stay unresolved, so that repointing one does not rename every video below it.
    return os.path.abspath(os.path.expanduser(text))  # noqa: PTH100, PTH111


def valid_text(text: str) -> str:
    """Text that can be stored and printed: a file name's stray bytes become escapes."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
