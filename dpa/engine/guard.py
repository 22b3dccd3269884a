"""A worker process whose crash or hang costs one job and nothing more."""

import errno
import faulthandler
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from dpa import heartbeat
from dpa.errors import ERRORS, Blame, DpaError, Failure
from dpa.storage.store import valid_text

Result = TypeVar("Result")

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
# Loading a model, compiling and planning a large section give no sign of life while they work.
_PATIENCE_S = {heartbeat.LOADING: 600.0, heartbeat.PLANNER: 3600.0}
_EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.EROFS)
_SERVE = "import sys; sys.path[:] = sys.argv[2:]; from dpa.engine.guard import serve; serve()"


class Guard:
    """Runs jobs one at a time in a child process, which is replaced if it dies or falls silent.

    The child is started afresh, not forked: threads, CUDA and OpenMP do not survive a fork.
    """

    def __init__(self, threads: int = 1, warm_up: Callable[[], None] | None = None) -> None:
        self.variables = dict.fromkeys(_THREAD_VARIABLES, str(threads))  # for the next child
        self._warm_up = warm_up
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
                env=os.environ | self.variables,
            )
        self._pipe = Connection(ours.detach())
        self._pipe.send(self._warm_up)

    def stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()
            child.communicate()

    def run(
        self,
        function: Callable[..., Result],
        arguments: Sequence[object],
        stall_timeout_s: float,
        on_share: Callable[[float], None] = lambda share: None,
        retries: int = 1,
    ) -> Result | Failure:
        """The result of a module-level function, or a Failure. `on_share` hears how far it is."""
        self.start()
        child, doing, timeout_s = self._child, heartbeat.LOADING, _PATIENCE_S[heartbeat.LOADING]
        assert child is not None
        try:
            self._pipe.send((function, arguments))
            while self._pipe.poll(timeout_s):
                finished, message = self._pipe.recv()
                if finished:
                    return message
                doing, share = message
                on_share(share)
                timeout_s = max(stall_timeout_s, _PATIENCE_S.get(doing, 0))
            problem = f"hung: no progress for {timeout_s:g} s (stall_timeout_s)"
        except (EOFError, OSError):
            code = child.wait()
            if code in (-signal.SIGKILL, -signal.SIGTERM) and retries and self._child is child:
                self.stop()  # ended from outside, so the job may not be to blame
                return self.run(function, arguments, stall_timeout_s, on_share, retries - 1)
            problem = f"crashed ({signal.strsignal(-code) if code < 0 else f'exit status {code}'})"
        self.stop()
        return Failure(
            f"{doing} {problem}", Blame.DETECTOR if doing == heartbeat.DETECTOR else Blame.PROGRAM
        )


def serve() -> None:
    """The child's loop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
    if os.environ.get("DPA_DEBUG"):
        faulthandler.enable()
    pipe = Connection(int(sys.argv[1]))
    with suppress(EOFError, OSError):
        # In silence: a parent that is sending a large job does not read, and both would wait.
        if warm_up := pipe.recv():
            with suppress(Exception):  # a job will meet the same error, and report it
                warm_up()
        heartbeat.listen(lambda *news: pipe.send((False, news)))
        while True:
            pipe.send((True, attempt(_call, pipe.recv_bytes())))


def _call(request: bytes) -> object:
    function, arguments = pickle.loads(request)
    heartbeat.begin(0, 1)
    with heartbeat.doing(heartbeat.DECODER):
        return function(*arguments)


def attempt(function: Callable[..., Result], *arguments: object) -> Result | Failure:
    """A function's result, or what went wrong and who is to blame."""
    try:
        return function(*arguments)
    except Exception as error:
        return failure_of(error)


def failure_of(error: Exception) -> Failure:
    if os.environ.get("DPA_DEBUG"):
        traceback.print_exception(error)
    cause = error.__cause__ or error
    if isinstance(cause, OSError) and cause.errno in _EXHAUSTED:
        return Failure(valid_text(str(cause)), Blame.MACHINE)
    if isinstance(error, DpaError):
        blame = next((b for b, kind in ERRORS.items() if isinstance(error, kind)), Blame.PROGRAM)
        return Failure(valid_text(str(error)), blame)
    return Failure(valid_text(f"a fault in dpa: unexpected {type(error).__name__}: {error}"))
