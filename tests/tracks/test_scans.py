"""Scans with --tracks, on drawn walkers."""

import csv
import io
import json
import shutil
import subprocess
import sys

import pytest

from dpa.storage.local import LocalStore
from tests.figures import PEOPLE, files, person
from tests.results.sample import run
from tests.rig.archive import select
from tests.tracks.conftest import PLACES

TRACKS = *PEOPLE, "--tracks"
SECONDS = "epoch({}) - epoch(TIMESTAMP '2026-12-01 08:00')"


def story(out):
    def rows(view, *columns):
        return [
            tuple(row.values())
            for row in select(out, f"SELECT {', '.join(columns)} FROM {view} ORDER BY 1")
        ]

    span = SECONDS.format("started_at"), "duration_s"
    return (
        rows("tracks", *span),
        rows("crossings", SECONDS.format("crossed_at"), "direction"),
        rows("visits", *span),
    )


def assert_true_story(out):
    tracks, crossings, visits = story(out)
    assert tracks == [pytest.approx(span, abs=1.3) for span in ((4, 8), (6, 8), (24, 48))]
    assert [way for _, way in crossings] == ["forward", "backward", "forward"]
    assert [time_s for time_s, _ in crossings[:2]] == pytest.approx([8, 10], abs=0.3)
    assert visits == [
        pytest.approx(span, abs=0.6) for span in ((6.7, 2.5), (8.8, 2.5), (50.3, 19.7))
    ]


def test_tracks_crossings_and_visits_run_on_across_files(tracked):
    assert_true_story(tracked)
    [counts] = select(
        tracked,
        "SELECT count(DISTINCT track_id) AS n, count(track_id) / count(*) AS share FROM detections",
    )
    assert counts["n"] == 3 and counts["share"] > 0.9


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 0, 3, 1)], ids=str)
def test_files_may_arrive_in_any_order(run_scan, gate, tracked, tmp_path, order):
    for number in order:
        assert run_scan(gate[number], tmp_path / "out", *TRACKS, config=PLACES).status == 0
    assert_true_story(tmp_path / "out")
    assert (
        len(
            select(
                tmp_path / "out", "SELECT DISTINCT track_id FROM detections WHERE track_id NOTNULL"
            )
        )
        == 3
    )


def test_the_parts_of_a_long_video_share_their_tracks(run_scan, tmp_path):
    [path] = files(tmp_path, 200, 200, person(20, 180))
    run_scan(path, tmp_path / "out", *TRACKS, config=f"part_s = 50\n{PLACES}")
    tracks, crossings, _ = story(tmp_path / "out")
    assert tracks == [pytest.approx((20, 160), abs=1)]
    assert crossings == [(pytest.approx(100, abs=1), "forward")]
    assert len(select(tmp_path / "out", "FROM parts_of_tracks")) > 2
    assert not select(tmp_path / "out", "FROM detections WHERE abs(frame / 5 - time_s) > 0.01")


def test_motion_is_followed_too(run_scan, gate, tmp_path):
    run_scan(gate[0].parent, tmp_path / "out", "--tracks", config=PLACES)
    assert sorted(way for _, way in story(tmp_path / "out")[1]) == [
        "backward",
        "forward",
        "forward",
    ]


def test_tracks_change_no_event_and_look_only_while_somebody_is_in_view(
    run_scan, gate, tracked, tmp_path
):
    out = tmp_path / "out"
    plain = run_scan(gate[0].parent, out, *PEOPLE, config=PLACES)
    assert "counted only with --tracks" in plain.stderr
    events, calls = (
        "SELECT uri, start_s, end_s FROM events ORDER BY ALL",
        "SELECT detector_calls AS n FROM videos ORDER BY uri",
    )
    before = select(out, events), select(out, calls)
    assert (
        "tracks changed: the ask step"
        in run_scan(gate[0].parent, out, *TRACKS, config=PLACES).stderr
    )
    assert select(out, events) == before[0]
    assert select(out, calls)[-1] == before[1][-1]  # nobody is in the last file
    assert story(out) == story(tracked)
    assert not run_scan(gate[0].parent, out, *PEOPLE, config=PLACES).opened_engine


def test_moving_a_line_reads_no_video(run_scan, gate, tracked, tmp_path, monkeypatch):
    out = shutil.copytree(tracked, tmp_path / "out")
    monkeypatch.setattr(LocalStore, "read_range", lambda *_: pytest.fail("a video was read"))
    moved = PLACES.replace("[[0.5, 0], [0.5, 1]]", "[[0.25, 1], [0.25, 0]]")
    done = run_scan(gate[0].parent, out, *TRACKS, config=moved, inline=True)
    assert "lines changed: only the resolve step" in done.stderr
    assert [way for _, way in story(out)[1]] == ["backward", "forward", "backward"]
    assert story(out)[0] == story(tracked)[0]


@pytest.mark.parametrize(("budget", "is_complete"), [(40, False), (200, True)])
def test_a_budget_is_kept_and_says_what_it_left_out(run_scan, gate, tmp_path, budget, is_complete):
    out = tmp_path / "out"
    done = run_scan(gate[0].parent, out, *TRACKS, "--budget", budget, config=PLACES)
    assert select(out, "SELECT detector_calls AS n FROM scans")[0]["n"] <= budget
    counted = run("counts", out, "--format", "json")
    assert {row["complete"] for row in json.loads(counted.stdout)} == {is_complete}
    assert all(("incomplete" in text) != is_complete for text in (done.stderr, counted.stderr))
    if is_complete:
        assert_true_story(out)


def test_upkeep_and_a_move_keep_the_tracks(run_scan, gate, tracked, tmp_path):
    out = shutil.copytree(tracked, tmp_path / "out")
    moved = shutil.copytree(gate[0].parent, tmp_path / "moved/gate")
    assert "Moved: 4 videos" in run_scan(moved, out, *TRACKS, config=PLACES).stderr
    run("compact", out, "--keep-hours", 0)
    assert story(out) == story(tracked)
    run("forget", out, "--camera", "gate")
    assert not list(out.glob("[tcv]*/dt=*/*.parquet"))


def test_campus(footage, run_scan, tmp_path):
    out, lines = tmp_path / "out", {"a": 256, "b": 384, "c": 512}
    config = "[lines]\n" + "".join(
        f"{n} = [[{x / 768}, 0], [{x / 768}, 1]]\n" for n, x in lines.items()
    )
    model = "--find", "person", "--model", footage / "models/yolox_nano.onnx"
    run_scan(footage / "clips/campus.avi", out, *model, "--tracks", config=config)
    run("export", out, "--as", "mot", "--to", tmp_path)
    scorer = footage.parent / "tools/score_tracks.py", footage / "tracks/campus.txt"
    command = sys.executable, *scorer, tmp_path / "clips/campus.txt", *map(str, lines.values())
    score = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert score["idf1"] >= 0.78
    assert select(out, "SELECT detector_calls AS n FROM scans")[0]["n"] <= 1.5 * 79.5
    rows = csv.DictReader(io.StringIO(run("counts", out, "--format", "csv").stdout))
    counts = [int(row["count"]) for row in rows if row["measure"] == "crossings"]
    true = [count for pair in score["crossings"].values() for count in pair]
    assert sum(abs(a - b) for a, b in zip(counts, true, strict=True)) <= 8


def test_another_question_does_not_cost_the_tracks(run_scan, tmp_path):
    files(tmp_path / "in", 30, 30, person(4, 12))
    counts, sql = [], "SELECT count(*) AS tracks FROM tracks"
    for config in ("tracks = true", "clock_offset_s = 5", "tracks = false"):
        run_scan(tmp_path / "in", tmp_path / "out", config=config)
        counts.append(select(tmp_path / "out", sql)[0]["tracks"])
    assert counts == [1, 1, 0]
