"""Pinned models, from a hub on loopback that the real client talks to."""

import hashlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from dpa.detectors import hub
from dpa.errors import DpaError

OLD, NEW = "a" * 40, "b" * 40
FILE = "model.safetensors"


@pytest.fixture
def served(monkeypatch, tmp_path):
    """By revision, its commit and weights. The pin is of OLD."""
    revisions = {}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            commit, data = revisions.get(self.path.split("/")[-2], (None, b""))
            self.send_response(200 if commit else 404)
            self.send_header("Content-Length", len(data))
            self.send_header("X-Repo-Commit", commit or "")
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**10)
        monkeypatch.setitem(hub._PINS, "a/b", hub._Pin(OLD, hashlib.sha256(b"old").hexdigest()))
        yield revisions
        server.shutdown()


def test_an_edit_upstream_changes_nothing_unless_it_is_asked_for(served):
    served |= {OLD: (OLD, b"old"), "main": (NEW, b"new")}
    assert hub.Repository("a/b").fetch(FILE).read_bytes() == b"old"
    assert hub.Repository("a/b@main").fetch(FILE).read_bytes() == b"new"
    served.clear()
    assert hub.Repository("a/b").fetch(FILE).read_bytes() == b"old"


def test_a_mirrors_main_branch_does_if_the_weights_match(served):
    served["main"] = NEW, b"old"
    folder, repository = hub.folder_of("a/b", "--model")
    assert repository.fetch(FILE) == folder / FILE


def test_other_weights_are_refused(served):
    served["main"] = NEW, b"new"
    with pytest.raises(DpaError, match=r"not the pinned ones.*--model a/b@main"):
        hub.Repository("a/b").fetch(FILE)
