"""Whole scans from S3 to S3, watched and disturbed by a proxy."""

import pytest

from tests.rig.archive import EVENTS, assert_true_events, results, select, write_video
from tests.rig.minio import ACCESS_KEY, SECRET_KEY

VICTIM = "gate/20261201T080100.mp4"


@pytest.fixture
def scan(run_scan, minio, bucket, proxy, tiny_archive):
    minio.upload(tiny_archive / "videos", f"{bucket}/videos")
    config = f"[s3]\nendpoint_url = '{proxy.endpoint}'"
    return lambda out="out", *options: run_scan(
        f"{bucket}/videos", f"{bucket}/{out}", *options, config=config
    )


@pytest.fixture
def rows(minio, bucket):
    return lambda out="out": results(f"{bucket}/{out}", minio.settings)


@pytest.fixture
def name(bucket):
    return bucket.removeprefix("s3://")


def test_ranges_are_pinned_and_a_rerun_reads_no_video(scan, rows, proxy, name):
    assert scan().status == 0
    assert_true_events(rows())
    reads = proxy.reads(f"/{name}/videos/")
    assert len({read.path for read in reads}) == len(EVENTS)
    assert all({"if-match", "range"} <= read.headers.keys() for read in reads)
    counted = sum(video["bytes_read"] for video in rows()["videos"])
    assert counted == proxy.bytes_read(f"/{name}/videos/")
    proxy.requests.clear()
    assert not scan().opened_engine
    assert not proxy.reads(f"/{name}/videos/")


def test_throttling_and_cut_connections_change_no_row(scan, rows, proxy):
    scan("clean")
    proxy.throttle = proxy.cut = 0.1
    assert scan().status == 0
    assert {"throttle", "cut"} <= {request.fault for request in proxy.requests}
    assert rows() == rows("clean")


@pytest.mark.parametrize("replaced", [True, False])
def test_an_object_that_changes_mid_scan_fails_alone(
    scan, rows, minio, proxy, name, tmp_path, replaced
):
    write_video(tmp_path / "new.mp4", (2, 9))
    victim = {"Bucket": name, "Key": f"videos/{VICTIM}"}

    def change_it_after_the_survey(request):
        if request.method == "GET" and "/_index/" in request.path:
            proxy.before = None
            if replaced:
                minio.client.put_object(**victim, Body=(tmp_path / "new.mp4").read_bytes())
            else:
                minio.client.delete_object(**victim)

    proxy.before = change_it_after_the_survey
    disturbed = scan()
    assert disturbed.status == 3
    assert ("changed after it was listed" if replaced else "no longer exists") in disturbed.stderr
    statuses = [video["status"] for video in rows()["videos"]]
    assert statuses == ["failed" if video == VICTIM else "ok" for video in EVENTS]
    assert_true_events(rows(), EVENTS | {VICTIM: None})
    assert scan().status == 0
    assert_true_events(rows(), EVENTS | {VICTIM: (2, 9) if replaced else None})


def test_a_video_that_was_denied_is_tried_again(scan, rows, proxy):
    proxy.denies = lambda request: request.path.endswith(VICTIM)
    denied = scan()
    assert denied.status == 3
    assert "access is denied" in denied.stderr
    proxy.denies = None
    assert scan("out", "--dry-run").stdout.endswith(f"{VICTIM}\tfailed before\n")
    assert "Scanned 1 video " in scan().stderr
    assert_true_events(rows())


def test_an_unwritable_out_fails_before_any_video_is_read(scan, proxy, name):
    proxy.denies = lambda request: request.method == "PUT"
    stopped = scan()
    assert (stopped.status, stopped.opened_engine) == (1, False)
    assert "access is denied" in stopped.stderr
    assert not proxy.reads(f"/{name}/videos/")


def test_no_credential_reaches_a_log_or_a_result(scan, rows, minio, bucket, proxy):
    proxy.denies = lambda request: request.path.endswith(VICTIM)  # its refusal echoes the key
    run = scan()
    written = run.stdout + run.stderr + str(rows())
    written += str(select(f"{bucket}/out", "FROM scans", minio.settings))
    assert "denied" in written
    assert ACCESS_KEY not in written
    assert SECRET_KEY not in written


def test_odd_keys_and_folder_markers(run_scan, minio, bucket, name, rows, tiny_archive):
    keys = ["videos/a b/c+d%20e.mp4", "videos/q?x=1#y/é [1].mp4"]
    for key in keys:
        body = (tiny_archive / "videos" / VICTIM).read_bytes()
        minio.client.put_object(Bucket=name, Key=key, Body=body)
    minio.client.put_object(Bucket=name, Key="videos/empty.mp4/", Body=b"")
    config = f"[s3]\nendpoint_url = '{minio.endpoint}'"
    assert run_scan(f"{bucket}/videos", f"{bucket}/out", config=config).status == 0
    assert [event["uri"] for event in rows()["events"]] == [f"{bucket}/{key}" for key in keys]
