"""Files in local or mounted folders."""

import os
import re
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dpa.errors import StorageError
from dpa.storage.store import Entry, valid_text

DRAFT_NAME = re.compile(r"\.dpa-[0-9a-f]{16}\.tmp")  # what a killed writer leaves behind

_MISSING = (FileNotFoundError, NotADirectoryError)


class LocalStore:
    """The Store for absolute paths. An unreadable folder is listed with a trailing slash."""

    def stat(self, uri: str) -> Entry | None:
        found = _inspect(uri)
        return found if isinstance(found, Entry) else None

    def list(self, folder: str, deep: bool = True) -> Iterator[Entry]:
        seen: set[tuple[int, int]] = set()
        # Links wait for the real folders, so that adding one does not rename any file.
        folders, links = [folder], list[str]()
        while folders or links:
            current = folders.pop() if folders else links.pop()
            try:
                status = Path(current).stat()
                if (status.st_dev, status.st_ino) in seen:
                    continue
                seen.add((status.st_dev, status.st_ino))
                children = sorted(os.scandir(current), key=lambda child: child.name)
            except _MISSING:
                continue
            except OSError as error:
                yield _unreadable(f"{current.rstrip('/')}/", f"cannot list it: {error.strerror}")
                continue
            for child in children:
                found = _inspect(child.path)
                if isinstance(found, Entry):
                    yield found
                elif found is not None and deep:
                    (links if child.is_symlink() else folders).append(child.path)

    def read(self, uri: str) -> bytes | None:
        with _explained("read", uri), suppress(*_MISSING):
            return Path(uri).read_bytes()
        return None

    def read_range(self, entry: Entry, start: int, stop: int) -> bytes:
        if entry.unreadable:
            raise StorageError(f"cannot read {entry.uri}: {entry.unreadable}")
        with _explained("read", entry.uri):
            # Without O_NONBLOCK, a file swapped for a pipe would hang the worker.
            descriptor = os.open(entry.uri, os.O_RDONLY | os.O_NONBLOCK)
            with os.fdopen(descriptor, "rb") as file:
                file.seek(start)
                data = file.read(max(0, min(stop, entry.size) - start))
                # Checked after the read, so that a change during it is caught too.
                if _version(os.fstat(descriptor)) != entry.version:
                    raise StorageError(f"cannot read {entry.uri}: it changed after it was listed")
        return data

    def write(self, uri: str, data: bytes) -> None:
        path = Path(uri)
        draft = path.with_name(f".dpa-{secrets.token_hex(8)}.tmp")
        with _explained("write", uri):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("xb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())  # or a power cut could leave the name without the data
                draft.replace(path)
            except BaseException:
                draft.unlink(missing_ok=True)
                raise

    def delete(self, uris: Iterable[str]) -> None:
        for uri in uris:
            with _explained("delete", uri), suppress(*_MISSING):
                Path(uri).unlink()


def _inspect(path: str) -> Entry | os.stat_result | None:
    """The entry of a file, the status of a folder, or None where there is nothing."""
    try:
        status = os.stat(path)  # noqa: PTH116  (a Path costs more than the call itself)
    except _MISSING:
        return _unreadable(path, "it is a broken link") if Path(path).is_symlink() else None
    except OSError as error:
        return _unreadable(path, str(error.strerror))
    if stat.S_ISDIR(status.st_mode):
        return status
    problem = None
    if not stat.S_ISREG(status.st_mode):
        problem = "it is not a regular file"
    elif valid_text(path) != path:
        problem = "its name is not valid UTF-8; rename it"
    return Entry(valid_text(path), status.st_size, _version(status), status.st_mtime, problem)


def _unreadable(path: str, reason: str) -> Entry:
    return Entry(valid_text(path), 0, "", 0.0, reason)


def _version(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}"


@contextmanager
def _explained(action: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise StorageError(f"cannot {action} {valid_text(path)}: {reason}") from None
