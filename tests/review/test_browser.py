"""The report in Chromium, opened from disk."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import pytest

import dpa
from tests.demo_archive import make_archive
from tests.figures import files, person
from tests.results.sample import at, failed, run, video
from tests.review.browsing import EVENT, READ, SEEK, choose, exported, seen, times_on
from tests.review.sources import FPS, KINDS, number_in, report_of, rows_for

pytestmark = pytest.mark.browser


def test_a_scan_of_the_demo_archive_survives_a_move(tmp_path, show):
    make_archive(tmp_path)
    (tmp_path / "videos/yard/20261201T080200Z.mp4").touch()
    dpa = Path(sys.executable).with_name("dpa")
    assert subprocess.run([dpa, "scan", "videos", "--out", "out"], cwd=tmp_path).returncode == 3
    subprocess.run([dpa, "report", "out", "--to", "report", "--clips"], cwd=tmp_path, check=True)
    page = show((tmp_path / "report").rename(tmp_path / "moved #1") / "index.html")
    truth = (tmp_path / "truth.csv").read_text().splitlines()[1:]
    assert page.locator(".card img").count() == 2 * len(truth)
    assert page.locator(".card .crop").first.evaluate("crop => crop.decode().then(() => true)")
    assert "the file is empty" in page.inner_text("#damaged")
    page.locator(".card").first.click()
    assert page.locator("#stage video").evaluate(SEEK, 1) == pytest.approx(4.5 + 2 * 2, abs=1)


def test_every_kind_of_clip_plays_from_its_padded_start(sources, tmp_path, show):
    videos = [rows_for(sources[name], None, (5.3, 7.5), camera=name) for name in KINDS]
    page = show(report_of(tmp_path, *videos, clips=True))
    page.locator(".card").first.click()
    for name in sorted(KINDS):
        assert page.inner_text("#viewer-title").startswith(name)
        player = page.locator("#stage video")
        for time_s, number in ((0.05, 33), (3.05, 63), (6.15, 94)):
            duration_s = player.evaluate(SEEK, time_s)
            assert number_in(seen(player)) == number, name
        assert 6.15 < duration_s < 6.25 + 3 / FPS, name
        width, height = player.evaluate("video => [video.videoWidth, video.videoHeight]")
        assert width / height == pytest.approx(16 / 9), name
        player.evaluate("video => { video.currentTime = 0; return video.play(); }")
        has_sound = player.evaluate("video => video.webkitAudioDecodedByteCount > 0")
        assert has_sound == ("sound" in KINDS[name][0]), name
        page.keyboard.press("ArrowRight")
    page.keyboard.press("Escape")
    page.wait_for_selector("#stage video", state="detached")


def test_filters_narrow_the_cards_and_the_export(tmp_path, show):
    unsure = video("gate/2", at("02T12:00"), (5, 9))
    unsure["events"][0]["confidence"] = 0.55
    page = show(
        report_of(
            tmp_path,
            video("gate/1", at("01T20:59:30"), (0, 5), (25, 35)),
            unsure,
            video("yard/1", at("02T04:00"), (1, 2), find="person"),
            video("yard/undated", None, (3, 4)),
            failed("yard/2", at("02T04:01"), find="person", duration_s=60),
            tz="Europe/Paris",
        )
    )
    early, late, noon = "2026-12-01 21:59:30", "2026-12-01 21:59:55", "2026-12-02 13:00:05"
    dawn, undated = "2026-12-02 05:00:01", "00:03 in undated.mp4"
    assert times_on(page) == [early, late, dawn, noon, undated]

    page.fill("[name=opens]", "22:00")
    page.fill("[name=closes]", "06:00")
    assert times_on(page) == [late, dawn]
    assert [row["local_time"] for row in exported(page)] == [f"{late}+01:00", f"{dawn}+01:00"]
    caveat = page.inner_text("#caveat")
    assert "1 video here could not be read" in caveat and "1 video of unknown time" in caveat
    page.select_option("[name=camera]", label="gate")
    assert times_on(page) == [late]
    assert page.inner_text("#caveat") == "No recording is here for 8.0 h of this time: gate."

    page.click("#clear")
    page.select_option("[name=find]", label="motion")
    page.fill("[name=confidence]", "60")
    assert times_on(page) == [early, late, undated]

    page.click("#clear")
    choose(page, since="2026-12-01", sinceTime="22:00", until="2026-12-02", untilTime="13:00")
    assert times_on(page) == [late, dawn]


def test_the_timeline_tells_its_states_apart_and_chooses_times(tmp_path, show):
    page = show(
        report_of(
            tmp_path,
            video("gate/1", at("01T08:00"), (20, 40)),
            failed("gate/2", at("01T08:01"), duration_s=60),
            failed("gate/3", at("01T08:02")),
            video("gate/4", at("01T08:03")),
            video("gate/5", at("01T08:05"), (20, 40)),
        )
    )
    canvas = page.locator("#dated canvas[role=img]")
    lane = seen(canvas)

    def place(seconds):
        return {"x": round(seconds / 360 * lane.shape[1]), "y": 18}

    states = {
        30: "motion · 20 s · 75%",
        90: "Could not be read: no video stream",
        150: "Unread, extent unknown",
        210: "Recorded and read",
        270: "No recording",
    }
    patches = [lane[10:26, place(seconds)["x"] :][:, :16] for seconds in states]
    assert (patches[0] == EVENT).all() and (patches[3] == READ).all()
    greys = [cv2.cvtColor(patch.copy(), cv2.COLOR_RGB2GRAY) for patch in patches]
    assert np.diff(sorted(grey.mean() for grey in greys)).min() > 10  # told apart without hue
    assert lane[38, place(30)["x"]].max() < 60 < lane[38, place(210)["x"]].min()  # the looks
    for seconds, text in states.items():
        canvas.hover(position=place(seconds))
        assert text in page.inner_text("#tooltip")

    canvas.click(position=place(330))
    assert page.inner_text("#viewer-title") == "gate · 2026-12-01 08:05:20"
    page.click("#close")
    canvas.drag_to(canvas, source_position=place(5), target_position=place(100))
    assert times_on(page) == ["2026-12-01 08:00:20"]
    page.click("#dated [data-move=all]")
    assert len(times_on(page)) == 2


def test_ten_thousand_events_are_paged_and_one_failure_still_shows(tmp_path, show):
    spans = [(start, start + 2) for start in range(0, 3500, 35)]
    hours = [at("01T00:00") + timedelta(hours=hour) for hour in range(100)]
    videos = [video(f"gate/{n}", hour, *spans, duration_s=3600) for n, hour in enumerate(hours)]
    page = show(report_of(tmp_path, *videos, failed("gate/bad", at("03T02:00"), duration_s=1)))
    assert page.inner_text("#count") == "10,000 events"
    assert page.locator("*").count() < 1500
    red, _, blue = seen(page.locator("#dated canvas[role=img]")).astype(int).transpose(2, 0, 1)
    assert (red > blue + 80).any(axis=0).sum() >= 3
    page.fill("#page", "167")
    page.keyboard.press("Enter")
    assert times_on(page)[-1] == "2026-12-05 03:57:45"
    assert len(exported(page)) == 10_000


def test_names_stay_text(tmp_path, show):
    camera = '=1+1"<b>{{7*7}}<!--<script>\n门口'
    bad = failed(f"{camera}/bad", at("01T08:01"), error="</td><b>why</b>")
    rows = video(f"{camera}/</script><b>a</b>", at("01T08:00"), (1, 2), find="@sum(a1)")
    page = show(report_of(tmp_path, rows, bad))
    page.click(".card")
    assert page.text_content("#viewer-title").startswith(camera)
    assert "</script><b>a</b>.mp4" in page.inner_text("#aside")
    assert "</td><b>why</b>" in page.inner_text("#damaged")
    assert page.locator("b").count() == 0
    page.click("#close")
    page.select_option("[name=camera]", index=1)
    [row] = exported(page)
    assert (row["camera"], row["find"]) == (f"'{camera}", "'@sum(a1)")


def test_the_repeated_hour_and_an_event_across_files(tmp_path, show):
    first = datetime(2026, 10, 25, 0, 59, tzinfo=UTC)
    page = show(
        report_of(
            tmp_path,
            video("gate/1", first, (10, 12), (55, 60)),
            video("gate/2", first + timedelta(minutes=1), (0, 6)),
            tz="Europe/Paris",
        )
    )
    assert times_on(page)[1:] == ["2026-10-25 02:59:55 UTC+02:00", "2026-10-25 02:00:00 UTC+01:00"]
    assert page.locator(".card", has_text="spans files").count() == 2
    page.locator(".card").last.click()
    assert "6 s, of 11 s across files" in page.inner_text("#aside")


def test_time_outside_the_report_does_not_pass_for_quiet(tmp_path, show):
    day = video("gate/1", at("01T00:00"), (60, 70), (43200, 43210), duration_s=86400)
    page = show(report_of(tmp_path, day, hours="22:00-06:00"))
    page.locator("#dated canvas[role=img]").hover()
    assert "Outside the report's times" in page.inner_text("#tooltip")
    page.fill("[name=opens]", "11:00")
    assert times_on(page) == [] and "only 22:00–06:00" in page.inner_text("#caveat")


def test_a_report_with_no_footage_opens(tmp_path, show):
    page = show(report_of(tmp_path, video("gate/1", at("01T08:00")), cameras=["yard"]))
    assert page.inner_text("#count") == "0 events"
    assert "No scanned recording" in page.inner_text("#caveat")


def test_a_blind_camera_and_one_never_asked_do_not_look_quiet(show, tmp_path):
    blind = video("gate/1", at("01T08:00"), find="person", covered_s=30)
    run = {name: blind["videos"][0][name] for name in ("uri", "camera", "find")}
    blind["timeline"] = [run | {"start_s": 30, "end_s": 60, "readable": False, "outage": "blind"}]
    page = show(report_of(tmp_path, blind, video("yard/1", at("01T08:00"))))
    assert "75.0%" in page.locator("#totals").inner_text()
    page.select_option("[name=find]", label="person")
    caveat = page.locator("#caveat").inner_text()
    assert (
        "could not see for part of 1 video" in caveat and "Not scanned for person: yard" in caveat
    )
    gate, yard = page.locator(".lane:not(.axis):visible").all()
    assert "person · not scanned" in yard.inner_text()
    band = seen(gate.locator("canvas"))[18]
    is_read = (band == READ).all(axis=1)
    assert is_read[: len(band) // 2].mean() > 0.9 and not is_read[len(band) // 2 + 2 :].any()


def test_counts_are_plotted_beside_the_paths_and_follow_the_filters(show, tmp_path):
    files(tmp_path / "in", 30, 30, person(4, 12), person(16, 24))
    files(tmp_path / "in", 30, 30, person(4, 12), camera="yard")
    lines = {"<b>door": [[0.5, 0], [0.5, 1]]}
    dpa.scan(tmp_path / "in", tmp_path / "out", tracks=True, lines=lines)
    run("report", tmp_path / "out", "--to", tmp_path / "report")
    page = show(tmp_path / "report/index.html")
    gate = page.locator(".counts").first
    assert gate.locator("figcaption").all_inner_texts() == [
        "Tracks 2 tracks",
        "Line <b>door, forward 2 crossings",
        "Line <b>door, backward 0 crossings",
    ]
    heights = [bar.bounding_box()["height"] for bar in gate.locator("rect.count").all()]
    assert heights[0] == heights[1] > 50 and not heights[2]
    feet = seen(gate.locator("img"))[128:136, 260].astype(int)
    assert (feet[:, 0] - feet[:, 2]).max() > 60  # where the paths have turned yellow
    page.select_option("[name=camera]", label="yard")
    assert page.locator(".counts:visible h2").all_inner_texts() == ["Counts: yard, motion"]
