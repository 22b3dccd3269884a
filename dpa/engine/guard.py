"""A worker process whose crash or hang costs one job and nothing more."""

import faulthandler
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from dpa import heartbeat
from dpa.errors import DetectorError, DpaError, StorageError

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
# Loading a model, compiling and planning a large section give no sign of life while they work.
_PATIENCE_S = {heartbeat.LOADING: 600.0, heartbeat.PLANNER: 3600.0}
_SERVE = "import sys; sys.path[:] = sys.argv[2:]; from dpa.engine.guard import serve; serve()"


class Failure(NamedTuple):
    """Stands in for a job's result."""

    reason: str
    passing: bool = True  # a later run may fare better
    in_detector: bool = False


class Guard:
    """Runs jobs one at a time in a child process, which is replaced if it dies or falls silent.

    The child is started afresh, not forked: threads, CUDA and OpenMP do not survive a fork.
    """

    def __init__(self, stall_timeout_s: float, threads: int = 1) -> None:
        self.stall_timeout_s, self._threads = stall_timeout_s, threads
        self._child: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._child is not None and self._child.poll() is None:
            return
        ours, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-c", _SERVE, str(theirs.fileno()), *sys.path],
                stdin=subprocess.PIPE,  # closes when this process dies, which ends the child
                stdout=2,  # a detector's prints must not mix with data
                pass_fds=[theirs.fileno()],
                env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(self._threads)),
            )
        self._pipe = Connection(ours.detach())

    def prepare(self, function: Callable[[], None]) -> None:
        """Start the child on a module-level function, and do not wait for it."""
        self.start()
        self._pipe.send((function,))

    def stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()
            child.communicate()

    def run(self, function: Callable[[Any], Any], job: Any, retries: int = 1) -> Any:
        """The result of a module-level function, or a Failure."""
        self.start()
        child, doing, timeout_s = self._child, heartbeat.LOADING, _PATIENCE_S[heartbeat.LOADING]
        assert child is not None
        try:
            self._pipe.send((function, job))
            while self._pipe.poll(timeout_s):
                finished, message = self._pipe.recv()
                if finished:
                    return message
                doing = message
                timeout_s = max(self.stall_timeout_s, _PATIENCE_S.get(doing, 0))
            problem = f"hung: no progress for {timeout_s:g} s (stall_timeout_s)"
        except (EOFError, OSError):
            code = child.wait()
            if code in (-signal.SIGKILL, -signal.SIGTERM) and retries and self._child is child:
                self.stop()  # ended from outside, so the job may not be to blame
                return self.run(function, job, retries - 1)
            problem = f"crashed ({signal.strsignal(-code) if code < 0 else f'exit status {code}'})"
        self.stop()
        return Failure(f"{doing} {problem}", in_detector=doing == heartbeat.DETECTOR)


def serve() -> None:
    """The child's loop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
    if os.environ.get("DPA_DEBUG"):
        faulthandler.enable()
    pipe = Connection(int(sys.argv[1]))
    heartbeat.listen(lambda doing: pipe.send((False, doing)))
    while True:
        try:
            request = pipe.recv_bytes()
        except (EOFError, OSError):
            return
        try:
            function, *job = pickle.loads(request)
            if not job:
                with suppress(Exception):  # a job will meet the same error, and report it
                    function()
                continue
            with heartbeat.doing(heartbeat.DECODER):
                result = function(*job)
        except Exception as error:
            result = _failure(error)
        pipe.send((True, result))


def _failure(error: Exception) -> Failure:
    if os.environ.get("DPA_DEBUG"):
        traceback.print_exception(error)
    if isinstance(error, DpaError):
        in_detector = isinstance(error, DetectorError)
        return Failure(str(error), in_detector or isinstance(error, StorageError), in_detector)
    return Failure(f"unexpected {type(error).__name__}: {error}")
