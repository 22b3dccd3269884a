"""What the page is told about the footage. No source is needed where there are no events."""

import re

from tests.results.sample import at, failed, video
from tests.review.sources import data_of, report_of


def with_runs(rows, *runs):
    key = {name: rows["videos"][0][name] for name in ("uri", "camera", "find")}
    columns = ("start_s", "end_s", "looked", "readable")
    return rows | {"timeline": [key | dict(zip(columns, run, strict=True)) for run in runs]}


def tiles_of(report):
    found = re.findall(r'<dt>(.*?)</dt><dd class="value">(.*?)</dd>', report.page.read_text())
    return dict(found)


def test_every_kind_of_unread_footage_is_marked(tmp_path):
    holed = video("gate/1", at("01T08:00"), status="partial")
    cut_short = video("gate/2", at("01T08:01"), status="partial")
    vague = video("gate/3", at("01T08:02"), status="partial")
    report = report_of(
        tmp_path,
        with_runs(holed, (0, 20, False, True), (20, 30, False, False), (30, 60, True, True)),
        with_runs(cut_short, (0, 45, False, True)),
        with_runs(vague, (0, 60, False, True)),
        failed("gate/4", at("01T08:03"), duration_s=60),
        failed("gate/5", at("01T08:04")),
        video("gate/6", at("01T08:09")),
    )
    videos = data_of(report.page)["videos"]
    assert [(one["unread"], one["isDoubtful"], one["length"]) for one in videos] == [
        ([[20, 30]], False, 60),
        ([[45, 60]], False, 60),
        ([], True, 60),
        ([[0, 60]], False, 60),
        ([], True, 300),  # it may have run until the next file
        ([], False, 60),
    ]
    assert videos[0]["looks"] == [[30, 60, 30]]
    assert tiles_of(report)["Could not be read"] == "over 85 s"


def test_gaps_and_excluded_hours_are_laid_out(tmp_path):
    report = report_of(
        tmp_path,
        video("gate/1", at("01T05:58")),
        video("gate/2", at("01T05:59:01")),  # names are only good to the second
        video("gate/3", at("01T22:30")),
        video("yard/1", at("01T12:00")),
        hours="22:00-06:00",
    )
    dated = data_of(report.page)["dated"]

    def times(*texts):
        return [at(f"01T{text}").timestamp() for text in texts]

    assert dated["span"] == times("05:58", "22:31")
    before, between, after = dated["leftOut"]
    assert [before[1], *between, after[0]] == times("05:58", "06:00", "22:00", "22:31")
    assert [(lane["camera"], lane["gaps"]) for lane in dated["lanes"]] == [
        ("gate", [times("06:00:01", "22:30")]),
        ("yard", [times("05:58", "22:31")]),
    ]


def test_a_video_of_two_classes_is_counted_once(tmp_path):
    costs = {"samples": 180, "detector_calls": 9, "frames_total": 600, "frames_decoded": 60}
    report = report_of(
        tmp_path,
        video("gate/1", at("01T08:00"), find="car", expected_missed_events=0.1, **costs),
        video("gate/1", at("01T08:00"), find="person", expected_missed_events=0.3),
    )
    assert tiles_of(report) == {
        "Events": "0",
        "Footage": "60 s",
        "Watched": "100%",
        "Could not be read": "none",
        "Estimated misses": "0.4",
        "Detector calls": "9",
        "Frames decoded": "10.0%",
    }


def test_a_filter_that_matches_nothing_says_so(tmp_path):
    report = report_of(tmp_path, video("gate/1", at("01T08:00"), (1, 2)), since="2026-12-05")
    assert report.events == 0
    assert "No scanned footage matches" in report.page.read_text()
