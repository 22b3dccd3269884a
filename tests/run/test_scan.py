"""dpa scan, as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dpa.results.query import query
from dpa.settings import S3Settings
from tests import clips
from tests.run.inline import scan_rows

ROOT = Path(__file__).parents[2]
EVENTS = [(5, 11), (21, 26)]


def dpa(*arguments, **environment):
    command = [sys.executable, "-m", "dpa", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, cwd=ROOT, env=os.environ | environment
    )


def rows(out, sql):
    return [tuple(row.values()) for row in query(str(out), sql, S3Settings()).to_pylist()]


@pytest.fixture(scope="module")
def busy():
    return clips.encode(clips.pictures(30, EVENTS))


def test_a_folder_becomes_events_and_reasons(tmp_path, busy):
    clips.save(tmp_path / "gate/20261201T080000Z.mp4", busy)
    clips.save(tmp_path / "gate/20261201T080030Z.mp4", b"")
    clips.save(tmp_path / "gate/notes.txt", b"x")
    scan = dpa("scan", tmp_path, "--out", tmp_path / "out")
    assert (scan.returncode, scan.stdout) == (3, "")
    assert "2 events" in scan.stderr and "failed: " in scan.stderr and "is empty" in scan.stderr
    events = json.loads(dpa("events", tmp_path / "out", "--format", "json").stdout)
    found = [(event["start_s"], event["end_s"]) for event in events]
    assert found == pytest.approx(np.array(EVENTS), abs=0.5)
    assert events[0]["camera"] == "gate"
    assert events[0]["started_at"].startswith("2026-12-01T08:00:0")
    for event, (start_s, end_s) in zip(events, EVENTS, strict=True):
        across = 0.1 + 0.8 * (event["best_s"] - start_s) / (end_s - start_s)
        assert event["focus_source"] == "attention"
        assert event["focus_x"] + event["focus_w"] / 2 == pytest.approx(across, abs=0.1)
    assert rows(tmp_path / "out", "SELECT sum(end_s - start_s) FROM timeline") == [(30,)]
    assert not (tmp_path / "out/_work").exists()
    again = dpa("scan", tmp_path, "--out", tmp_path / "out")
    assert again.returncode == 0 and "Nothing to scan" in again.stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--budget", "lots"], "budget"),
        (["--planner", "pricd"], "planner"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--detector", "yolo"], "yolo"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(tmp_path, busy, arguments, named):
    scan = dpa("scan", clips.save(tmp_path / "a.mp4", busy), "--out", tmp_path / "out", *arguments)
    assert scan.returncode == 2
    assert named in scan.stderr and scan.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_budget_is_a_hard_cap_that_goes_to_the_busy_video(tmp_path):
    events = [(start, start + 4) for start in range(5, 110, 15)]
    clips.save(tmp_path / "in/gate/busy.mp4", clips.encode(clips.pictures(120, events)))
    clips.save(tmp_path / "in/yard/quiet.mp4", clips.encode(clips.pictures(120, seed=1)))
    assert dpa("scan", tmp_path / "in", "--out", tmp_path / "a", "--budget", "5%").returncode == 0
    [(gate,), (yard,)] = rows(tmp_path / "a", "SELECT detector_calls FROM videos ORDER BY camera")
    assert gate + yard <= 36 and gate > 2 * yard
    assert rows(tmp_path / "a", "SELECT count(*) FROM events") == [(len(events),)]

    starved = dpa("scan", tmp_path / "in", "--out", tmp_path / "b", "--budget", "3")
    assert "too small" in starved.stderr and "that takes --budget" in starved.stderr
    totals = "SELECT sum(detector_calls)::INT, sum(expected_missed_events) FROM videos"
    [(calls, missed)] = rows(tmp_path / "b", totals)
    assert calls <= 3 and missed > 1


@pytest.mark.parametrize("budget", [(), ("--budget", "15%")])
def test_somebody_standing_through_several_short_files_is_one_incident(tmp_path, budget):
    def stands(picture, time_s):
        if 22 <= time_s < 67:
            clips.draw_walker(picture, 0.5)
        return picture

    frames = list(clips.pictures(90, effect=stands))
    for start in range(0, 90, 10):
        name = f"in/gate/20261201T08{start // 60:02}{start % 60:02}Z.mp4"
        clips.save(tmp_path / name, clips.encode(frames[10 * start : 10 * start + 100]))
    assert dpa("scan", tmp_path / "in", "--out", tmp_path / "out", *budget).returncode == 0
    [(duration_s,)] = rows(tmp_path / "out", "SELECT duration_s FROM incidents")
    assert duration_s == pytest.approx(45, abs=1)


@pytest.mark.parametrize("planner", ["dpa", "uniform", "most-relevant", "most-uncertain", "dense"])
def test_the_papers_planners_keep_to_a_budget(tmp_path, busy, planner):
    found = scan_rows(clips.save(tmp_path / "a.mp4", busy), planner=planner, budget="30%")
    assert 0 < found["videos"][0]["detector_calls"] <= 27
    assert any(5 < event["best_s"] < 11 or 21 < event["best_s"] < 26 for event in found["events"])


def test_a_detector_that_fails_on_a_video_costs_that_video(tmp_path, busy):
    for name in ("crash", "fine", "hang", "raise"):
        clips.save(tmp_path / f"in/{name}.mp4", busy)
    (tmp_path / "quick.toml").write_text("stall_timeout_s = 4")
    arguments = ["scan", tmp_path / "in", "--out", tmp_path / "out", "--find", "person"]
    arguments += ["--detector", "tests.engine.hazards:ByName", "--config", tmp_path / "quick.toml"]
    scan = dpa(*arguments)
    assert (scan.returncode, scan.stdout) == (3, "")
    crash, fine, hang, raised = rows(tmp_path / "out", "SELECT error FROM videos ORDER BY uri")
    assert fine == (None,)
    assert "detector crashed" in crash[0] and "detector hung" in hang[0] and "no good" in raised[0]
    assert rows(tmp_path / "out", "SELECT count(*) FROM events") == [(2,)]


def test_a_detector_that_always_fails_stops_the_scan_early(tmp_path, busy):
    for number in range(30):
        clips.save(tmp_path / f"in/{number}.mp4", busy)
    arguments = ["--out", tmp_path / "out", "--detector", "tests.engine.hazards:Broken"]
    scan = dpa("scan", tmp_path / "in", *arguments, TRIED=str(tmp_path / "tried"))
    assert scan.returncode == 1
    assert "the licence server is down" in scan.stderr and "Traceback" not in scan.stderr
    assert len((tmp_path / "tried").read_text().splitlines()) < 10


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_a_long_video_in_parts_gives_the_same_events(tmp_path, container, monkeypatch):
    events = [(10, 16), (40, 46), (70, 170), (200, 203), (225, 240)]
    path = clips.save(
        tmp_path / "a", clips.encode(clips.pictures(240, events, fps=5), container, fps=5)
    )
    whole, parts = scan_rows(path), scan_rows(path, part_s=60)
    for found in (whole, parts):
        spans = [(event["start_s"], event["end_s"]) for event in found["events"]]
        assert spans == pytest.approx(np.array(events), abs=0.7)
        assert (found["videos"][0]["status"], found["videos"][0]["duration_s"]) == ("ok", 240)
    assert parts["videos"][0]["bytes_read"] > whole["videos"][0]["bytes_read"]  # it was divided


def test_classes_share_calls_and_keep_their_own_events(tmp_path, busy):
    labels = "uri,start_s,end_s,label\na.mp4,5,11,person\na.mp4,21,26,car\n"
    detector = f"labels:{clips.save(tmp_path / 'truth.csv', labels.encode())}"
    found = scan_rows(clips.save(tmp_path / "a.mp4", busy), find="person,car", detector=detector)
    assert {event["find"]: round(event["start_s"]) for event in found["events"]} == {
        "person": 5,
        "car": 21,
    }
    calls = [video["detector_calls"] for video in found["videos"]]
    assert calls[0] > 0 and calls[1] == 0


def test_where_nothing_moves_the_detectors_box_stands_in(tmp_path):
    def stands(picture, time_s):
        if 10 <= time_s < 20:
            clips.draw_walker(picture, 0.5)
        return picture

    path = clips.save(tmp_path / "a.mp4", clips.encode(clips.pictures(30, effect=stands)))
    [event] = scan_rows(path)["events"]
    assert event["focus_source"] == "detector"
    assert (event["focus_y"], event["focus_h"]) == pytest.approx((0.5, 0.3), abs=0.04)
