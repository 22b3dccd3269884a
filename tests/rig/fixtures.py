"""Shared fixtures. A missing server skips its tests, unless DPA_REQUIRE_SERVERS is set."""

import os
from contextlib import contextmanager, nullcontext
from typing import NamedTuple
from unittest.mock import Mock

import pytest

from tests.rig.servers import NotInstalledError


class ScanRun(NamedTuple):
    status: int
    stdout: str
    stderr: str
    opened_engine: bool


@contextmanager
def needing_server():
    try:
        yield
    except NotInstalledError as missing:
        (pytest.fail if os.environ.get("DPA_REQUIRE_SERVERS") else pytest.skip)(str(missing))


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    from tests.rig.minio import minio_server

    with needing_server(), minio_server(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio):
    """The s3:// URI of an empty bucket, reached with `minio.settings`."""
    return minio.new_bucket()


@pytest.fixture
def proxy(minio):
    """A proxy in front of MinIO, with no faults until the test sets some."""
    from tests.rig.proxy import Proxy

    with Proxy(minio.endpoint) as running:
        yield running


@pytest.fixture(scope="session")
def trino(minio, tmp_path_factory):
    """A connection to Trino, and the proxy through which it reaches MinIO."""
    from tests.rig.proxy import Proxy
    from tests.rig.trino import trino_server

    folder = tmp_path_factory.mktemp("trino")
    with (
        needing_server(),
        Proxy(minio.endpoint) as traffic,
        trino_server(folder, traffic.endpoint) as connection,
    ):
        yield connection, traffic


@pytest.fixture(scope="session")
def tiny_archive(tmp_path_factory):
    """A folder with `videos` and `truth.csv`, not to be changed."""
    from tests.rig.archive import write_archive

    folder = tmp_path_factory.mktemp("tiny")
    write_archive(folder)
    return folder


@pytest.fixture(scope="session")
def _warm_workers():
    from dpa.engine.guard import Guard
    from dpa.engine.workers import Workers
    from dpa.warm_up import warm_up

    with Workers([Guard(1, warm_up)], stall_timeout_s=120) as workers:
        yield workers


@pytest.fixture
def run_scan(_warm_workers, monkeypatch, capsys, tmp_path):
    """Runs `dpa scan` in this process. All runs share one worker, which is slow to start.

    With `inline` there is no worker, so that the test's patches and variables apply.
    """
    from dpa.jobs.cli import main

    def scan(source, out, *options, config="", inline=False):
        opened = []

        def open_workers(*_):
            opened.append(True)
            return nullcontext(None if inline else _warm_workers)

        settings = tmp_path / "settings.toml"
        settings.write_text(config)
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr("dpa.udfs.choice.Workers", open_workers)
            patch.setattr("dpa.udfs.choice.Guard", Mock())
            patch.setattr("dpa.engine.guard.Guard", Mock())
            main(["scan", *map(str, (source, "--out", out, "--config", settings, *options))])
        return ScanRun(ended.value.code, *capsys.readouterr(), bool(opened))

    return scan
