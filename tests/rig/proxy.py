"""A loopback proxy for an S3 server that counts traffic and can slow or break it.

with Proxy(minio.endpoint, latency_s=0.03, throttle=0.1, cut=0.1) as proxy:
    ...  # use proxy.endpoint
    proxy.bytes_read("/bucket/videos/")
"""

import io
import random
import socket
import sys
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from tests.rig.servers import wait_until

_PIECE = 1 << 20


class Request(NamedTuple):
    method: str
    path: str  # /bucket/key, unescaped and without the query
    headers: dict[str, str]  # with lowercase names
    fault: str | None  # "throttle" or "cut"
    sent: list[int]  # the sizes of the body's pieces, which grow while it is under way


class Proxy:
    """`throttle` and `cut` are the shares of requests that get a 503 or half an answer.

    They, `latency_s`, `before` (called with each Request before it is passed on) and `denies`
    (says which Requests get a 403) may be changed while the proxy runs.
    """

    def __init__(self, upstream, latency_s=0.0, throttle=0.0, cut=0.0, seed=0, before=None):
        self.upstream = urlsplit(upstream).netloc
        self.latency_s, self.throttle, self.cut, self.before = latency_s, throttle, cut, before
        self.denies = None
        self.requests = []
        self.connections = set()
        self._random = random.Random(seed)
        self._server = _Server(("127.0.0.1", 0), _Relay)
        self._server.proxy = self
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def wait_until_idle(self):
        """Until every client has gone, and what it had sent has reached the server."""
        wait_until(lambda: not self.connections)

    def reads(self, prefix="/"):
        """The GET requests for paths that begin with /bucket/key-prefix."""
        return [one for one in self.requests if one.method == "GET" and one.path.startswith(prefix)]

    def bytes_read(self, prefix="/"):
        return sum(sum(request.sent) for request in self.reads(prefix))

    def draw_fault(self):
        draw = self._random.random()
        if draw < self.throttle:
            return "throttle"
        return "cut" if draw < self.throttle + self.cut else None


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # tests kill clients on purpose
            super().handle_error(request, client_address)


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.upstream = HTTPConnection(self.server.proxy.upstream)
        self.server.proxy.connections.add(self)
        try:
            super().handle()
        finally:
            self.server.proxy.connections.remove(self)
            self.upstream.close()

    def relay(self):
        proxy = self.server.proxy
        headers = {name.lower(): value for name, value in self.headers.items()}
        headers.pop("expect", None)  # already answered
        body = self.rfile.read(int(headers.get("content-length", 0)))
        if len(body) < int(headers.get("content-length", 0)):
            raise ConnectionAbortedError  # the client was killed as it sent
        path = unquote(self.path.partition("?")[0])
        request = Request(self.command, path, headers, proxy.draw_fault(), [])
        proxy.requests.append(request)
        if proxy.before:
            proxy.before(request)
        if proxy.latency_s:
            time.sleep(proxy.latency_s)
        if request.fault == "throttle":
            self.refuse(503, "SlowDown", "Reduce your request rate.")
            return
        if proxy.denies and proxy.denies(request):
            self.refuse(403, "AccessDenied", f"Not for {headers.get('authorization')}")
            return
        # The client's Host header goes on unchanged, since its signature covers it.
        self.upstream.request(self.command, self.path, body or None, headers)
        self.pass_on(self.upstream.getresponse(), request)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def refuse(self, status, code, message):
        body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
        self.send_head(status, [("Content-Length", str(len(body)))])
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def pass_on(self, response, request):
        headers = [pair for pair in response.getheaders() if pair[0].lower() != "transfer-encoding"]
        read, length = response.read, response.length
        if length is None:
            whole = response.read()
            headers.append(("Content-Length", str(len(whole))))
            read, length = io.BytesIO(whole).read, len(whole)
        # With no body to halve, the request takes effect and its whole answer is lost.
        if length or not request.fault:
            self.send_head(response.status, headers)
        left = length // 2 if request.fault else length
        while piece := read(min(left, _PIECE)):
            request.sent.append(len(piece))
            self.wfile.write(piece)
            left -= len(piece)
        response.close()
        if request.fault or left:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)

    def send_head(self, status, headers):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
