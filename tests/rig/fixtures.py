"""Loopback servers. A missing one skips its tests, unless DPA_REQUIRE_SERVERS is set."""

import os
from contextlib import contextmanager

import pytest

from tests.rig.servers import NotInstalledError


@contextmanager
def _needing_server():
    try:
        yield
    except NotInstalledError as missing:
        (pytest.fail if os.environ.get("DPA_REQUIRE_SERVERS") else pytest.skip)(str(missing))


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    from tests.rig.minio import minio_server

    with _needing_server(), minio_server(tmp_path_factory.mktemp("minio")) as server:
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
        _needing_server(),
        Proxy(minio.endpoint) as traffic,
        trino_server(folder, traffic.endpoint) as connection,
    ):
        yield connection, traffic
