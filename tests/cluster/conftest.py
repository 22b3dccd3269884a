import tarfile
from functools import cache

import pytest

from tests.cluster.launching import ROOT, SPARK_HOME, Site
from tests.rig.archive import assert_true_events, results
from tests.rig.fixtures import needing_server
from tests.rig.servers import NotInstalledError
from tests.rig.spark import Cluster


@pytest.fixture(scope="session")
def packed():
    archive = ROOT / "dist/environment.tar.gz"
    with needing_server():
        if not archive.exists():
            raise NotInstalledError(f"{archive} is missing: run make dist")
    return archive


@pytest.fixture(scope="session")
def environment(packed, tmp_path_factory):
    """The packed environment, unpacked once, so that most tests share its compiled kernels."""
    folder = tmp_path_factory.mktemp("environment")
    with tarfile.open(packed) as archive:
        archive.extractall(folder, filter="fully_trusted")  # its python is an absolute link
    return folder


@pytest.fixture(scope="session")
def source(minio, tiny_archive):
    prefix = f"{minio.new_bucket()}/videos"
    minio.upload(tiny_archive / "videos", prefix)
    return prefix


@pytest.fixture(scope="session")
def clean_rows(environment, minio, source, tmp_path_factory):
    """The rows of an undisturbed scan on the local engine."""

    @cache
    def rows(*options, config=""):
        folder, out = tmp_path_factory.mktemp("clean"), minio.new_bucket()
        with Site(environment, folder, minio.endpoint, source, out) as site:
            site.scan(*options, config=config).wait()
        found = results(out, minio.settings)
        assert_true_events(found)
        return found

    return rows


@pytest.fixture
def site(environment, proxy, source, bucket, tmp_path):
    with Site(environment, tmp_path, proxy.endpoint, source, f"{bucket}/out") as running:
        yield running


@pytest.fixture
def rows(site, minio):
    return lambda: results(site.out, minio.settings)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(SPARK_HOME, tmp_path_factory.mktemp("cluster")) as running:
        running.start()
        yield running
