"""Results that release 1.0 stored, before, during and after their upgrade."""

import io
import json
import shutil
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from dpa.results.compact import compact
from dpa.results.dismissals import dismiss, undo_dismissal
from dpa.results.folder import ResultsFolder
from dpa.results.forget import forget
from dpa.results.output import write_rows
from dpa.results.query import connect
from dpa.run.correcting import commit_corrections
from dpa.run.history import History
from dpa.settings import S3Settings
from tests.results.sample import FORMAT_1, at, commit, every_view, rows, video

# Every row of every view, as `dpa query --format json` printed it at that release.
RELEASED = json.loads(FORMAT_1.with_suffix(".json").read_text())


@pytest.fixture
def old(tmp_path):
    return ResultsFolder(shutil.copytree(FORMAT_1, tmp_path / "out"))


def assert_whole(folder):
    with connect(folder.uri) as connection:
        for view, released in RELEASED.items():
            columns = ", ".join(f'"{name}"' for name in released[0])
            table = connection.sql(f"SELECT {columns} FROM {view} ORDER BY ALL").to_arrow_table()
            write_rows(table, "json", text := io.StringIO())
            assert json.loads(text.getvalue()) == released, view


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder.uri).rglob("*") if path.is_file()}


def test_they_are_read_whole_and_unchanged(old):
    before = contents(old)
    assert_whole(old)
    assert contents(old) == before


def test_an_upgrade_can_be_killed_at_any_point(old, crashes):
    states = crashes(old, lambda folder: folder.prepare())
    assert {state.version() for state in states} == {1, 2}
    for state in states:
        assert_whole(state)
        compact(state, timedelta(0))
        assert state.version() == 2 and not list(Path(state.uri).glob("videos/*.parquet"))
        assert_whole(state)


def test_a_later_attempt_replaces_an_upgraded_one(old):
    old.prepare()
    commit(old, video("gate/1", at("05T08:00"), (40, 41)))
    sql = "SELECT start_s, dt FROM events WHERE uri LIKE '%gate/1%' AND find = 'motion'"
    assert rows(old.uri, sql) == [(40, "2026-12-05")]


def test_forget_reaches_rows_that_were_already_superseded(old):
    assert forget(old, cameras=["yard"]).videos == 2
    for path in Path(old.uri).glob("*/dt=*/*.parquet"):
        assert "yard" not in pq.ParquetFile(path).read()["camera"].to_pylist()
    assert len(every_view(old.uri)["videos"]) == 4


def test_a_correction_moves_every_row_of_its_video_and_keeps_a_dismissal(old):
    old.prepare()
    events = "SELECT event_id, camera, started_at, ended_at FROM events WHERE uri = '{}' ORDER BY 1"
    [(uri,)] = rows(old.uri, "SELECT max(uri) FROM events WHERE started_at IS NOT NULL")
    before, counts = (
        rows(old.uri, events.format(uri)),
        {k: len(v) for k, v in every_view(old.uri).items()},
    )
    shift, corrections = timedelta(days=-30), {}
    for shown, _ in History(old).of([uri])[uri]:
        corrections[shown] = shown._replace(camera="new", recorded_at=shown.recorded_at + shift)
    dismiss(old, S3Settings(), [before[0][0]])
    commit_corrections(old, corrections)
    expected = [(name, "new", start + shift, end + shift) for name, _, start, end in before]
    assert rows(old.uri, events.format(uri)) == expected[1:]
    undo_dismissal(old, [before[0][0]])
    assert rows(old.uri, events.format(uri)) == expected
    for view in ("videos", "events", "detections", "timeline"):
        assert len(every_view(old.uri)[view]) == counts[view]
        assert set(rows(old.uri, f"SELECT camera FROM {view} WHERE uri = '{uri}'")) <= {("new",)}
