"""The files that are kept on one video: its indexes, their scenes, and its detectors' looks.

Each is written once, under a name that holds the wave that made it. So a task that runs again
finds its own work, and tells it from what earlier questions left.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from dpa.errors import MachineError, StorageError
from dpa.pieces import Piece
from dpa.question import Question
from dpa.results.layout import index_folder
from dpa.storage.stores import store_for

# A wave's later files sort after its first: `judged` has the outages that the camera's memory
# adds, `lent` the views that it lends, and the `lent_` files are made with those.
Kind = Literal[
    "index",
    "judged_index",
    "lent",
    "lent_index",
    "scene",
    "anchors",
    "lent_anchors",
    "plan",
    "unfinished",
    "crops",
]


class Name(NamedTuple):
    content: str
    part: str  # such as 2of5
    key: str
    wave_id: str
    kind: str
    suffix: str

    @classmethod
    def parse(cls, text: str) -> "Name":
        return cls(*text.split(".", 5))

    def __str__(self) -> str:
        return ".".join(self)


class Dossier:
    def __init__(self, question: Question, piece: Piece) -> None:
        self._question, self._piece = question, piece
        self._folder = f"{question.out.rstrip('/')}/{index_folder(piece.video_id)}"
        self._store = store_for(self._folder, question.settings.s3)

    def names(self) -> list[Name]:
        """The video's files, oldest first."""
        with using_out():
            files = [
                entry.uri.removeprefix(self._folder) for entry in self._store.list(self._folder)
            ]
        own = (Name.parse(file) for file in files if file.count(".") >= 5)
        return sorted(own, key=lambda name: (name.wave_id, name.kind))

    def name(self, kind: Kind, key: str, suffix: str) -> str:
        """What this wave calls a file about this piece."""
        piece = self._piece
        part = f"{piece.part + 1}of{max(piece.parts, 1)}"
        return str(Name(piece.content, part, key, self._question.wave_id, kind, suffix))

    def uri(self, name: str) -> str:
        return self._folder + name

    def find(self, name: str) -> bytes | None:
        with using_out():
            return self._store.read(self.uri(name))

    def read(self, name: str) -> bytes:
        if (data := self.find(name)) is None:
            raise StorageError(f"{self.uri(name)} is missing: every worker must reach OUT")
        return data

    def write(self, name: str, data: bytes) -> None:
        with using_out():
            self._store.write(self.uri(name), data)

    def delete(self, names: Iterable[str]) -> None:
        with using_out():
            self._store.delete([self.uri(name) for name in names])


@contextmanager
def using_out() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        raise MachineError(str(error)) from None
