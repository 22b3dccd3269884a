"""The same rows as a clean run, none missing and none twice, whatever befalls the driver."""

import os
import signal
import threading
from pathlib import Path

import pytest

from tests.rig.archive import EVENTS, select
from tests.rig.servers import PATIENCE_S

pytestmark = pytest.mark.cluster

# Two waves, each with part of a camera, and a budget, so that every stage runs.
BUDGET, WAVES = ("--budget", 90), "wave_videos = 4"
SECOND_WAVE = [name for name in EVENTS if name.endswith("080100.mp4")]
FIRST_WAVE = [name for name in EVENTS if name not in SECOND_WAVE]
KILLED = -signal.SIGKILL


def videos_read(proxy):
    paths = {read.path for read in proxy.reads() if read.path.endswith(".mp4")}
    return sorted(path.partition("/videos/")[2] for path in paths)


def kill_at(proxy, driver, is_fatal):
    """The request still reaches the server, and the driver never hears the answer."""

    def before(request):
        if is_fatal(request):
            proxy.before = None
            os.killpg(driver.process.pid, signal.SIGKILL)

    proxy.before = before
    driver.wait(KILLED)
    proxy.wait_until_idle()


@pytest.fixture
def check_rerun(site, proxy, rows, clean_rows, minio):
    def check(rerun, redone):
        committed = [video["uri"].partition("/videos/")[2] for video in rows()["videos"]]
        assert committed == [name for name in EVENTS if name not in redone]
        assert all(row in clean_rows(*BUDGET, config=WAVES)["events"] for row in rows()["events"])
        proxy.requests.clear()
        rerun().wait()
        assert set(videos_read(proxy)) <= set(redone)  # less what was stored before the kill
        assert rows() == clean_rows(*BUDGET, config=WAVES)
        totals = select(site.out, "SELECT videos FROM scans WHERE videos > 0", minio.settings)
        assert totals == [{"videos": len(EVENTS)}]

    return check


@pytest.mark.parametrize("stage", ["survey", "anchor", "calibrate", "plan", "inspect", "resolve"])
def test_killed_in_each_stage(site, proxy, check_rerun, stage):
    program = [Path(__file__).with_name("dying_driver.py"), stage]
    site.scan(*BUDGET, config=WAVES, program=program).wait(KILLED)
    proxy.wait_until_idle()
    check_rerun(lambda: site.scan(*BUDGET, config=WAVES), SECOND_WAVE)
    if stage == "resolve":
        assert not videos_read(proxy)


@pytest.mark.parametrize(
    ("method", "folder", "count", "redone"),
    [
        ("PUT", "_runs", 1, list(EVENTS)),
        ("PUT", "events", 1, list(EVENTS)),
        ("PUT", "_index", 1, list(EVENTS)),
        ("PUT", "_index", 10, list(EVENTS)),
        ("PUT", "videos", 1, list(EVENTS)),
        ("PUT", "_runs", 2, list(EVENTS)),
        ("PUT", "commits", 1, SECOND_WAVE),
        ("PUT", "_runs", 3, SECOND_WAVE),
        ("PUT", "timeline", 2, SECOND_WAVE),
        ("PUT", "_runs", 4, SECOND_WAVE),
        ("PUT", "commits", 2, []),
        ("PUT", "scans", 1, []),
        ("PUT", "_cameras", 1, []),
    ],
    ids=lambda value: len(value) if isinstance(value, list) else None,
)
def test_killed_between_writes(site, proxy, check_rerun, method, folder, count, redone):
    def is_fatal(_):
        writes = (r for r in proxy.requests if r.method == method and f"/out/{folder}/" in r.path)
        return len(list(writes)) >= count

    kill_at(proxy, site.scan(*BUDGET, config=WAVES), is_fatal)
    check_rerun(lambda: site.scan(*BUDGET, config=WAVES), redone)


def test_spark_submit_killed_mid_wave(site, proxy, cluster, check_rerun):
    def submit():
        return site.submit(cluster, *BUDGET, config=WAVES)

    kill_at(proxy, submit(), lambda request: request.path.endswith(SECOND_WAVE[0]))
    cluster.wait_until_idle()
    check_rerun(submit, SECOND_WAVE)


@pytest.mark.parametrize("joins_at", [FIRST_WAVE[0], SECOND_WAVE[0]])
def test_two_scans_at_once(site, proxy, rows, clean_rows, joins_at):
    """The first scan waits at a video until the second is at work too."""
    first_is_there, both_are_at_work = threading.Event(), threading.Event()

    def meet(request):
        if first_is_there.is_set() and request.method == "PUT" and "/_runs/" in request.path:
            both_are_at_work.set()
        if request.path.endswith(joins_at):
            first_is_there.set()
            both_are_at_work.wait(PATIENCE_S)

    proxy.before = meet
    first = site.scan(*BUDGET, config=WAVES)
    assert first_is_there.wait(PATIENCE_S)
    second = site.scan(*BUDGET, config=WAVES)
    assert "Scanned 6 videos" in first.wait().log
    assert "Scanned 6 videos" in second.wait().log
    assert rows() == clean_rows(*BUDGET, config=WAVES)


def test_rescan_after_a_time_zone_change(site, rows, clean_rows):
    site.scan().wait()
    site.scan(config="timezone = 'Asia/Tokyo'").wait()
    assert rows() == clean_rows(config="timezone = 'Asia/Tokyo'")
    assert {event["dt"] for event in rows()["events"]} == {"2026-11-30"}
