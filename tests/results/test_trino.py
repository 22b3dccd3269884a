"""Trino, which is Athena's engine, against dpa query on the same files."""

from datetime import UTC, date, datetime, timedelta

import pytest

from dpa.results import athena, parquet
from dpa.results.compact import compact
from dpa.results.folder import ResultsFolder
from dpa.results.forget import forget
from dpa.results.layout import FIRST_DAY
from dpa.results.query import query
from dpa.results.views import ACROSS_DATES, PUBLIC_VIEWS
from tests.results.sample import (
    EXAMPLE_QUERIES,
    FORMAT_1,
    at,
    commit,
    fill,
    new_folder,
    tracked_video,
    video,
)
from tests.rig.trino import from_athena

pytestmark = pytest.mark.athena


class Database:
    def __init__(self, trino, minio, bucket):
        (self.connection, self.traffic), self.settings = trino, minio.settings
        self.folder = fill(new_folder(f"{bucket}/results", minio.settings))
        self.name = bucket.removeprefix("s3://").replace("-", "_")
        self.define(date(2026, 11, 1))

    def define(self, first_day):
        for statement in athena.statements(self.folder.uri, self.name, first_day):
            self.rows(from_athena(statement))
        self.rows(f"USE {self.name}")

    def rows(self, sql):
        cursor = self.connection.cursor()
        found = cursor.execute(sql).fetchall()
        names = [column.name for column in cursor.description or ()]
        return [dict(zip(names, map(in_utc, row), strict=True)) for row in found]

    def assert_agrees(self, sql):
        local = query(self.folder.uri, sql, self.settings).to_pylist()
        expected = [{name: in_utc(cell) for name, cell in row.items()} for row in local]
        assert expected
        assert sorted(self.rows(sql), key=repr) == sorted(expected, key=repr), sql

    def assert_every_view_agrees(self, empty=()):
        for view in PUBLIC_VIEWS:
            if view in empty:
                assert not self.rows(f"SELECT * FROM {view}")
            else:
                self.assert_agrees(f"SELECT * FROM {view}")


def in_utc(cell):
    return cell.replace(tzinfo=UTC) if isinstance(cell, datetime) else cell


@pytest.fixture
def database(trino, minio, bucket):
    return Database(trino, minio, bucket)


def test_every_view_and_example_agrees_through_compact_and_forget(database):
    database.assert_every_view_agrees()
    for path in EXAMPLE_QUERIES:
        database.assert_agrees(path.read_text())
    compact(database.folder, timedelta(hours=1))  # the old files lie beside their copies
    database.assert_every_view_agrees()
    forget(database.folder, cameras=["yard"])
    database.assert_every_view_agrees(empty=["dismissals"])


@pytest.mark.parametrize("view", sorted(set(PUBLIC_VIEWS) - {"outages", "dismissals", "scans"}))
def test_a_date_filter_prunes_every_view(database, view):
    commit(
        database.folder,
        *(tracked_video(f"shed/{d}", at(f"{d:02}T08:00"), (f"t{d}", 1, 2)) for d in range(3, 20)),
    )
    database.traffic.requests.clear()
    database.assert_agrees(f"SELECT * FROM {view} WHERE dt = '2026-12-10'")
    paths = [request.path for request in database.traffic.reads() if ".parquet" in request.path]
    days = ("09", "10", "11") if view in ACROSS_DATES else ("10",)
    assert {path.split("/")[-2] for path in paths} == {
        "commits",
        *["dismissals"] * (view not in ("videos", "timeline")),
        *(f"dt=2026-12-{d}" for d in days),
    }
    assert len(database.traffic.requests) < 20 * len(days)  # nor are the other dates listed


def test_an_incident_across_midnight_is_one_row_under_its_first_date(database):
    sql = "SELECT dt, events FROM incidents WHERE camera = 'gate' AND find = 'motion' AND dt = '{}'"
    first = sorted(row["events"] for row in database.rows(sql.format("2026-12-01")))
    assert (first, database.rows(sql.format("2026-12-02"))) == ([1, 2], [])


def test_an_incident_of_many_days_loses_no_event(database):
    days = (
        video(f"road/{d}", at(f"{d}T00:00"), (0, 86400), duration_s=86400) for d in range(10, 15)
    )
    commit(database.folder, *days)
    total = (
        "SELECT sum(events) AS events, sum(duration_s) AS s FROM incidents WHERE camera = 'road'"
    )
    assert database.rows(total) == [{"events": 5, "s": 5 * 86400}]
    [whole] = database.rows("SELECT * FROM unpruned_incidents WHERE camera = 'road'")
    assert (whole["events"], whole["dt"]) == (5, "2026-12-10")


def test_results_of_format_1_show_after_their_upgrade(database, minio, bucket):
    minio.upload(FORMAT_1, f"{bucket}/old")
    database.folder = ResultsFolder(f"{bucket}/old", minio.settings)
    database.folder.prepare()
    database.define(date(2026, 11, 1))
    database.assert_every_view_agrees(empty=("tracks", "crossings", "visits", "dismissals"))


def test_any_new_day_appears_with_no_further_step(database):
    database.define(FIRST_DAY)
    now = datetime.now(UTC)
    times = [datetime(year, 1, 1, tzinfo=UTC) for year in (1970, FIRST_DAY.year, 2999)]
    times += [now, now + timedelta(days=1), now + timedelta(days=2)]
    commit(database.folder, *(video(f"new/{n}", time, (1, 2)) for n, time in enumerate(times)))
    assert len(database.rows("SELECT uri FROM events WHERE camera = 'new'")) == len(times)


def test_a_batch_written_after_a_query_began_is_left_out(database, monkeypatch):
    before, to_table = database.rows("SELECT * FROM events"), parquet.to_table

    def later(rows, schema, **shared):
        if "written_at" in shared:
            shared["written_at"] += timedelta(hours=1)
        return to_table(rows, schema, **shared)

    monkeypatch.setattr(parquet, "to_table", later)
    commit(database.folder, video("gate/1", at("01T23:59"), (40, 41)))
    assert sorted(database.rows("SELECT * FROM events"), key=repr) == sorted(before, key=repr)
