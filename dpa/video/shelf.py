"""Pictures kept for later: in memory while they are few, then in a temporary file."""

import os
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO

import numpy as np

_IN_MEMORY = 128 << 20


class Shelf:
    """Pictures of one shape, by number."""

    def __init__(self) -> None:
        self._held: dict[int, np.ndarray] = {}
        self._offsets: dict[int, int] = {}

    @cached_property
    def _file(self) -> IO[bytes]:
        return TemporaryFile()

    def __contains__(self, number: int) -> bool:
        return number in self._held or number in self._offsets

    def __setitem__(self, number: int, picture: np.ndarray) -> None:
        if len(self._held) * picture.nbytes < _IN_MEMORY:
            self._held[number] = picture
        else:
            self._offsets[number] = self._file.seek(0, os.SEEK_END)
            self._file.write(picture.data)

    def __getitem__(self, number: int) -> np.ndarray:
        if number in self._held:
            return self._held[number]
        like = next(iter(self._held.values()))
        self._file.seek(self._offsets[number])
        return np.frombuffer(bytearray(self._file.read(like.nbytes)), np.uint8).reshape(like.shape)

    def close(self) -> None:
        self._held.clear()
        if self._offsets:
            self._file.close()
