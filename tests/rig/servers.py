"""What the loopback test servers share: where they are installed, and their life cycle."""

import os
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

PATIENCE_S = 600  # only ever reached by a test that has failed
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class NotInstalledError(RuntimeError):
    pass


def installed(server, relative):
    """A path inside a server's conda prefix."""
    servers = Path(os.environ.get("DPA_SERVERS") or Path(__file__).parents[2] / ".servers")
    path = servers.absolute() / server / relative
    if not path.exists():
        raise NotInstalledError(f"{server} is not installed in {servers} (set by DPA_SERVERS)")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(command, folder, log, environment=None):
    """A process in a group of its own, all of which is killed when the block ends."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
    try:
        yield process
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def running(command, folder, health_url, healthy=b"", environment=None):
    """Run a server in `folder` until the block ends. It is up once its URL's body has `healthy`."""
    log = Path(folder) / "server.log"
    with started(command, folder, log, environment) as process:
        wait_until(lambda: process.poll() is not None or _answers(health_url, healthy))
        if process.returncode is not None:
            raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
        yield process


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)


def fetch(url):
    with _DIRECT.open(url, timeout=30) as response:
        return response.read()


def _answers(url, healthy):
    with suppress(OSError):
        return healthy in fetch(url)
    return False
