"""The engine that maps stage functions over guarded processes on this machine."""

import atexit
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import LifoQueue
from typing import Any, Protocol, Self

from dpa.engine.guard import Guard
from dpa.engine.kernel_cache import make_room_for_kernels


class Engine(Protocol):
    name: str
    shares_disk: bool  # workers see the driver's files

    def map(
        self,
        function: Callable[[Any], Any],
        jobs: Sequence[Any],
        weights: Sequence[float] | None = None,
        on_done: Callable[[float], None] | None = None,
    ) -> list[Any]:
        """Each job's result or Failure, in order. on_done hears of each share of work finished."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_started_early: list[Guard] = []


def start_early(warm_up: Callable[[], None]) -> None:
    """Let the next LocalEngine's first worker load while this process does other things."""
    make_room_for_kernels()
    _started_early.append(Guard(0))
    _started_early[-1].prepare(warm_up)
    atexit.register(_started_early[-1].stop)


class LocalEngine:
    name = "local"
    shares_disk = True

    def __init__(self, workers: int | None, stall_timeout_s: float, threads: int = 1) -> None:
        count = workers or available_cores()
        self._guards = [Guard(stall_timeout_s, threads) for _ in range(count)]
        if _started_early:
            self._guards[-1] = _started_early.pop()
            self._guards[-1].stall_timeout_s = stall_timeout_s
        self._idle: LifoQueue[Guard] = LifoQueue()  # a small job keeps to the warm process
        for guard in self._guards:
            self._idle.put(guard)
        self._threads = ThreadPoolExecutor(len(self._guards))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for guard in self._guards:
            guard.stop()

    def map(
        self,
        function: Callable[[Any], Any],
        jobs: Sequence[Any],
        weights: Sequence[float] | None = None,
        on_done: Callable[[float], None] | None = None,
    ) -> list[Any]:
        sizes = [max(weight, 1e-9) for weight in weights or [1.0] * len(jobs)]
        total = sum(sizes)
        largest_first = sorted(range(len(jobs)), key=lambda job: -sizes[job])
        running = {
            self._threads.submit(self._run, function, jobs[job]): job for job in largest_first
        }
        results: list[Any] = [None] * len(jobs)
        for future in as_completed(running):
            results[running[future]] = future.result()
            if on_done:
                on_done(sizes[running[future]] / total)
        return results

    def _run(self, function: Callable[[Any], Any], job: Any) -> Any:
        guard = self._idle.get()
        try:
            return guard.run(function, job)
        finally:
            self._idle.put(guard)
