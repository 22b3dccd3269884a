"""Pictures kept for later: in memory while they are few, then in a temporary file."""

import os
from contextlib import suppress
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from dpa.errors import MachineError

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
            try:
                self._offsets[number] = self._file.seek(0, os.SEEK_END)
                self._file.write(picture.data)
                self._file.flush()
            except OSError as error:
                raise MachineError(f"cannot use the temporary folder: {error.strerror}") from None

    def __getitem__(self, number: int) -> np.ndarray:
        if number in self._held:
            return self._held[number]
        like = next(iter(self._held.values()))
        self._file.seek(self._offsets[number])
        return np.frombuffer(bytearray(self._file.read(like.nbytes)), np.uint8).reshape(like.shape)

    def close(self) -> None:
        self._held.clear()
        if self._offsets:
            with suppress(OSError):  # what a full disk refused is not needed any more
                self._file.close()
