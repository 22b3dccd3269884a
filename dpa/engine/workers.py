"""A pool of guarded processes on this machine."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import partial
from queue import LifoQueue
from typing import Self, TypeVar

from dpa.detectors.devices import WORKER
from dpa.engine.guard import Guard, Result
from dpa.engine.kernel_cache import make_room_for_kernels
from dpa.errors import Failure
from dpa.settings import Settings

Job = TypeVar("Job")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    def __init__(self, guards: Sequence[Guard], stall_timeout_s: float) -> None:
        make_room_for_kernels()
        self.guards, self._stall_timeout_s = guards, stall_timeout_s
        self._idle: LifoQueue[Guard] = LifoQueue()  # a small job keeps to the warm process
        for number, guard in reversed(list(enumerate(guards))):
            guard.variables.setdefault(WORKER, str(number))
            self._idle.put(guard)
        self._threads = ThreadPoolExecutor(len(guards))
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for guard in self.guards:
            guard.stop()

    def call(
        self,
        function: Callable[..., Result],
        *arguments: object,
        on_share: Callable[[float], None] = lambda share: None,
    ) -> Result | Failure:
        """Run a module-level function in the next idle process."""
        guard = self._idle.get()
        try:
            if self._is_closed:
                raise CancelledError
            return guard.run(function, arguments, self._stall_timeout_s, on_share)
        finally:
            self._idle.put(guard)

    def side_by_side(
        self, task: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[int, Result]]:
        """Start tasks in order, one for each process, and give each one's number as it ends."""
        running = {self._threads.submit(task, job): number for number, job in enumerate(jobs)}
        try:
            for future in as_completed(running):
                yield running[future], future.result()
        finally:
            for future in running:
                future.cancel()


def in_workers(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    settings: Settings,
    on_done: Callable[[Job], None] = lambda job: None,
) -> list[Result | Failure]:
    """Each job's result, from a pool that lasts only for these."""
    guards, results = [Guard() for _ in range(settings.workers or available_cores())], {}
    with Workers(guards, settings.stall_timeout_s) as workers:
        for number, results[number] in workers.side_by_side(partial(workers.call, work), jobs):
            on_done(jobs[number])
    return [results[number] for number in range(len(jobs))]
