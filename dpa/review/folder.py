"""The report's folder, which may also hold the user's own files."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dpa.errors import StorageError, UsageError
from dpa.storage.local import LocalStore
from dpa.storage.store import absolute, is_s3

PAGE, ROWS = "index.html", "rows.js"
_SIGNATURE = b'<meta name="generator" content="dpa report">'
_MEDIA_FOLDER = re.compile(r"dpa-media-[0-9a-f]{12}")
_CLIPS, _MARKER = "clips", ".dpa-report"  # a scan skips the clips beside this marker
_MEDIA_FILE = re.compile(r"event-\d{6,}((-close|-before|-paths)?\.jpg|\.mp4)")
# An event's number takes the place of #. No user's text goes into a path.
MEDIA_NAMES = {
    "picture": "event-#.jpg",
    "crop": "event-#-close.jpg",
    "before": "event-#-before.jpg",
    "paths": "event-#-paths.jpg",
    "clip": f"{_CLIPS}/event-#.mp4",
}


def media_name(number: int, kind: str) -> str:
    return MEDIA_NAMES[kind].replace("#", f"{number:06d}")


class ReportFolder:
    """Each report's media go in a fresh folder, so an earlier one works until it is replaced."""

    def __init__(self, to: str | os.PathLike[str]) -> None:
        if is_s3(place := absolute(to)):
            raise UsageError("--to must be a local folder; copy the report to S3 afterwards")
        self.path = Path(place)
        self.page = self.path / PAGE
        self.media = self.path / f"dpa-media-{secrets.token_hex(6)}"
        with self._explained():
            if self.path.exists() and not self.path.is_dir():
                raise UsageError(f"--to {self.path} is a file; name a folder")
            if os.path.lexists(self.page) and not self._has_report():
                raise UsageError(
                    f"{self.page} is not a dpa report, so it is left alone; name another folder"
                )

    @contextmanager
    def replacing(self) -> Iterator[None]:
        """Remove earlier reports' media if the block succeeds, and this one's if it does not."""
        with self._explained():
            self.path.mkdir(parents=True, exist_ok=True)
            earlier = [path for path in self.path.iterdir() if _MEDIA_FOLDER.fullmatch(path.name)]
            try:
                (self.media / _CLIPS).mkdir(parents=True)
                (self.media / _MARKER).touch()
                yield
            except BaseException:
                _remove_media(self.media)
                raise
            for folder in earlier:
                _remove_media(folder)

    def write_page(self, html: str, rows: str) -> None:
        (self.media / ROWS).write_text(rows, "ascii")
        LocalStore().write(str(self.page), html.encode(errors="backslashreplace"))

    def _has_report(self) -> bool:
        if not self.page.is_file():
            return False
        with self.page.open("rb") as file:
            return _SIGNATURE in file.read(1024)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(f"cannot write to {self.path}: {error.strerror}") from None


def _remove_media(folder: Path) -> None:
    if folder.is_symlink() or not folder.is_dir():
        return
    _remove_media(folder / _CLIPS)
    for path in folder.iterdir():
        if (_MEDIA_FILE.fullmatch(path.name) or path.name in (_MARKER, ROWS)) and path.is_file():
            path.unlink()
    with suppress(OSError):  # it stays if the user has put something there
        folder.rmdir()
