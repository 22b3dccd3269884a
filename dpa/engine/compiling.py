"""Lets the workers of one machine take turns at numba, so that each kernel is compiled once."""

import fcntl
import os
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from numba.core import event

from dpa import heartbeat


class _Turns(event.Listener):
    """Holds a lock while numba looks in its cache and compiles; whoever waited finds it filled."""

    def __init__(self) -> None:
        self._depth = 0
        self._held = ExitStack()

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            self._held.enter_context(heartbeat.doing(heartbeat.LOADING))
            with suppress(OSError):  # without locks, workers merely repeat one another's work
                lock = os.open(Path(__file__), os.O_RDONLY)
                self._held.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX)

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if not self._depth:
            self._held.close()


@cache
def take_turns() -> None:
    event.register("numba:compiler_lock", _Turns())
