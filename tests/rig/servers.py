"""What the loopback test servers share: where they are installed, and their life cycle."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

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
def running(command, folder, health_url, healthy=b"", environment=None, timeout_s=300):
    """Run a server in `folder` until the block ends. It is up once its URL's body has `healthy`."""
    log = Path(folder) / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + timeout_s
        while not _answers(health_url, healthy):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()


def _answers(url, healthy):
    with suppress(OSError), _DIRECT.open(url, timeout=5) as response:
        return healthy in response.read()
    return False
