"""The same rows as a clean local run, whatever befalls the executors and their requests."""

import re
import threading

import pytest

from tests.rig.archive import EVENTS, results
from tests.rig.servers import PATIENCE_S

pytestmark = pytest.mark.cluster


def worker_of(request):
    return "".join(re.findall(r"app/(worker-\d+)", request.headers["user-agent"]))


def test_a_worker_killed_mid_scan(site, proxy, cluster, rows, clean_rows):
    expected, being_read, killed = clean_rows(), set(), threading.Event()
    one_killer = threading.Lock()

    def kill_once_both_executors_are_busy(request):
        if request.path.endswith(".mp4"):
            being_read.add(request.path)
            if len(being_read) > 1 and one_killer.acquire(blocking=False):
                cluster.kill_worker()
                killed.set()
            killed.wait(PATIENCE_S)

    proxy.before = kill_once_both_executors_are_busy
    try:
        driver = site.submit(cluster).wait()
    finally:
        if killed.is_set():
            cluster.add_worker()
    assert "ExecutorLostFailure" in {task["Task End Reason"]["Reason"] for task in driver.tasks()}
    assert rows() == expected


def test_speculative_tasks(site, proxy, cluster, rows, clean_rows):
    """One task is held until its copy arrives, and then both run on."""
    expected, readers, copied = clean_rows(), set(), threading.Event()

    def hold(request):
        if request.path.endswith(next(iter(EVENTS))):
            readers.add(worker_of(request))
            if len(readers) > 1:
                copied.set()
            copied.wait(PATIENCE_S)

    proxy.before = hold
    eager = {
        "spark.speculation": "true",
        "spark.speculation.quantile": 0.5,
        "spark.speculation.multiplier": 1,
        "spark.speculation.efficiency.enabled": "false",
    }
    driver = site.submit(cluster, properties=eager).wait()
    assert any(task["Task Info"]["Speculative"] for task in driver.tasks())
    assert rows() == expected


def test_a_fifth_of_requests_throttled_or_cut(site, proxy, cluster, rows, clean_rows):
    expected = clean_rows()
    proxy.throttle = proxy.cut = 0.1
    site.submit(cluster).wait()
    assert {"throttle", "cut"} <= {request.fault for request in proxy.requests}
    assert rows() == expected


def test_executors_that_cannot_write_out_stop_the_scan_at_once(site, proxy, cluster):
    proxy.denies = lambda request: request.method == "PUT" and worker_of(request)
    assert "error: the executors cannot use OUT" in site.submit(cluster).wait(status=1).log
    assert not [read for read in proxy.reads() if read.path.endswith(".mp4")]


def test_objects_replaced_and_deleted_mid_scan(site, proxy, cluster, minio, bucket, tiny_archive):
    """Each is the only video of its camera, so that no other's calibration depends on it."""
    name, videos = bucket.removeprefix("s3://"), tiny_archive / "videos"
    site.source = f"{bucket}/videos"
    minio.upload(videos, site.source)
    first, _, other = [(videos / each).read_bytes() for each in list(EVENTS)[:3]]
    replaced, deleted = ({"Bucket": name, "Key": f"videos/{each}/a.mp4"} for each in ("x", "z"))
    for victim in (replaced, deleted):
        minio.client.put_object(**victim, Body=first)

    def change_them_after_the_survey(request):
        if request.method == "GET" and ".anchors." in request.path:
            minio.client.put_object(**replaced, Body=other)
            minio.client.delete_object(**deleted)

    proxy.before = change_them_after_the_survey
    driver = site.submit(cluster).wait(status=3)
    assert "x/a.mp4: it changed after it was listed" in driver.log
    assert "z/a.mp4: it no longer exists" in driver.log
    proxy.before = None
    site.scan().wait()
    disturbed = results(site.out, minio.settings)
    gone = disturbed["videos"].pop()
    assert (gone["camera"], gone["status"]) == ("z", "failed")
    site.out = f"{bucket}/clean"
    site.scan().wait()
    clean = results(site.out, minio.settings)
    # A video's ids come from the first version listed, so that they hold while its file grows.
    for row in (r for own in (disturbed, clean) for r in own["events"] + own["incidents"]):
        if row["camera"] == "x":
            del row["event_id"]
    assert disturbed == clean
