import itertools
import random
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from dpa.errors import StorageError, UsageError
from dpa.results.compact import compact
from dpa.results.query import connect, query
from dpa.results.schema import COLUMNS
from dpa.settings import S3Settings
from tests.results.sample import (
    EXAMPLE_QUERIES,
    at,
    commit,
    every_view,
    failed,
    fill,
    new_folder,
    rows,
    run,
    shown,
    video,
)


def test_every_history_of_four_attempts_shows_the_right_one(folder):
    kinds = itertools.product(("ok", "partial", "failed"), ("v1", "v2"))
    pasts = list(itertools.product(list(kinds), repeat=4))
    expected = {}
    for step in range(4):
        wave = []
        for number, past in enumerate(pasts):
            status, content = past[step]
            columns = {"status": status, "content_version": content, "scan_id": str(step)}
            wave.append(video(f"gate/{number}", at(f"0{4 - step}T08:00"), (step, 9), **columns))
            readable = [n for n in range(step + 1) if past[n][0] != "failed"]
            expected[f"/archive/gate/{number}.mp4"] = max(readable, default=step)
        commit(folder, *wave)
    for _ in ("as committed", "compacted"):
        assert rows(folder.uri, "SELECT uri, start_s FROM events ORDER BY 1") == sorted(
            expected.items()
        )
        assert {uri: int(one.scan_id) for (uri, _), one in shown(folder).items()} == expected
        compact(folder, timedelta(0))


@pytest.mark.parametrize("seed", range(3))
def test_videos_that_wander_among_dates_show_once(folder, seed):
    draw, expected = random.Random(seed), {}
    for step in range(12):
        wave = []
        for name in draw.sample([f"gate/{number}" for number in range(20)], 10):
            time, uri = at(f"0{draw.randint(1, 3)}T08:00"), f"/archive/{name}.mp4"
            is_read = draw.random() < 0.6
            wave.append(video(name, time, (step, 20)) if is_read else failed(name, time))
            if is_read or expected.get(uri, (None, None))[1] is None:
                expected[uri] = f"{time:%Y-%m-%d}", step if is_read else None
        commit(folder, *wave)
        if draw.random() < 0.3:
            compact(folder, timedelta(hours=draw.randint(0, 1)))
    sql = "SELECT uri, v.dt, start_s FROM videos AS v LEFT JOIN events USING (uri) ORDER BY uri"
    assert rows(folder.uri, sql) == [(uri, *expected[uri]) for uri in sorted(expected)]
    assert {uri: v.dt for (uri, _), v in shown(folder).items()} == {
        u: e[0] for u, e in expected.items()
    }


def test_a_failure_beside_a_result_is_told_and_survives_compaction(filled):
    for _ in ("as committed", "compacted"):
        sql = "SELECT status, last_error FROM videos WHERE uri LIKE '%gate/2%'"
        assert rows(filled.uri, sql) == [("ok", "no video stream")]
        compact(filled, timedelta(0))


def test_the_newest_record_of_a_scan_wins(filled):
    scans = rows(filled.uri, "SELECT scan_id, videos FROM scans ORDER BY 1")
    assert scans == [("first", 4), ("second", 4)]


def test_incidents(folder):
    commit(
        folder,
        # The scan kept these apart.
        video("gate/1", at("01T23:58"), (10, 20), (21.5, 30), (50, 60)),
        video("gate/2", at("01T23:59:01"), (0, 60)),  # named a second late
        video("gate/3", at("02T00:00"), (0.5, 4), (58, 60)),  # overlaps it by a second
        video("gate/4", at("02T00:01"), (3, 5)),  # too long a gap
        video("gate/4", at("02T00:01"), (0, 1), find="person"),
        video("yard/1", at("01T23:59"), (0, 2), (50, 55), merge_gap_s=10),
        video("yard/2", at("02T00:00"), (5, 6), merge_gap_s=10),
        video("porch/long", at("01T08:00"), (0, 50)),
        video("porch/inside", at("01T08:00:10"), (0, 5), (20, 45)),
        video("shed/a", None, (55, 60)),
        video("shed/b", None, (0, 2), (2.5, 3.5)),
    )
    sql = "SELECT camera, find, started_at, duration_s, events FROM incidents ORDER BY ALL"
    assert rows(folder.uri, sql) == [
        ("gate", "motion", at("01T23:58:10"), 10, 1),
        ("gate", "motion", at("01T23:58:21.5"), 8.5, 1),
        ("gate", "motion", at("01T23:58:50"), 74, 3),
        ("gate", "motion", at("02T00:00:58"), 2, 1),
        ("gate", "motion", at("02T00:01:03"), 2, 1),
        ("gate", "person", at("02T00:01"), 1, 1),
        ("porch", "motion", at("01T08:00"), 55, 3),
        *(("shed", "motion", None, seconds, 1) for seconds in (1, 2, 5)),
        ("yard", "motion", at("01T23:59"), 2, 1),
        ("yard", "motion", at("01T23:59:50"), 16, 2),
    ]


def test_empty_views_keep_their_columns(folder):
    commit(folder, failed("gate/1", None))
    for view in ("events", "detections", "timeline", "scans"):
        found = query(folder.uri, f"FROM {view}")
        assert len(found) == 0
        assert found.column_names[: len(COLUMNS[view])] == list(COLUMNS[view])


def test_a_moved_folder_gives_the_same_rows_whatever_it_is_called(filled, tmp_path):
    before = every_view(filled.uri)
    moved = shutil.move(filled.uri, tmp_path / "camera=x/dt=1/it's \"[a]*?\\ {b}")
    assert every_view(moved) == before


def test_a_date_filter_opens_only_that_dates_files_on_s3(minio, bucket, proxy):
    folder = fill(new_folder(f"{bucket}/a b#c/", minio.settings))
    commit(folder, *(video(f"shed/{day}", at(f"{day}T08:00"), (1, 2)) for day in range(10, 20)))
    with connect(folder.uri, S3Settings(endpoint_url=proxy.endpoint)) as connection:
        proxy.requests.clear()
        found = connection.sql("SELECT uri FROM events WHERE dt = '2026-12-15'").fetchall()
    assert found == [("/archive/shed/15.mp4",)]
    opened = sorted(request.path.split("/")[-3:-1] for request in proxy.requests)
    assert opened == [["events", "dt=2026-12-15"], ["videos", "dt=2026-12-15"]]


@pytest.mark.parametrize("path", EXAMPLE_QUERIES, ids=lambda path: path.stem)
def test_example_queries_find_rows(filled, path):
    assert len(run("query", filled.uri, path.read_text()).stdout.splitlines()) >= 3


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT camra\nFROM events", "camra.*camera"),
        ("FROM evnts", "evnts.*the views are videos, events"),
        ("SELEC 1", "syntax error"),
        ("SELECT CAST(camera AS INT) FROM events", "Could not convert"),
        (" ; ", "empty"),
    ],
)
def test_a_mistake_in_sql_is_one_line(filled, sql, message):
    with pytest.raises(UsageError, match=message) as mistake:
        query(filled.uri, sql)
    assert "\n" not in str(mistake.value)


def test_a_folder_without_results_is_not_taken_for_quiet_footage(tmp_path):
    with pytest.raises(UsageError, match="no results in"):
        query(tmp_path, "FROM events")


@pytest.mark.parametrize(
    ("table", "harm", "message"),
    [
        ("events", Path.unlink, "is missing"),
        ("events", lambda path: path.write_text("x"), "is damaged"),
        ("videos", lambda path: path.write_text(""), "is damaged"),
    ],
)
def test_a_lost_file_is_an_error_that_names_it(filled, table, harm, message):
    path = max(Path(filled.path(table)).rglob("*.parquet"))
    harm(path)
    with pytest.raises(StorageError, match=f"{path} {message}"):
        query(filled.uri, "FROM events")
