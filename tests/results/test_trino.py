"""Trino, which is Athena's engine, against dpa query on the same files."""

from datetime import UTC, date, datetime, timedelta

import pytest

from dpa.results import athena, parquet
from dpa.results.compact import compact
from dpa.results.forget import forget
from dpa.results.layout import FIRST_DAY
from dpa.results.query import query
from dpa.results.views import PUBLIC_VIEWS
from tests.results.sample import EXAMPLE_QUERIES, at, commit, fill, new_folder, video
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

    def assert_every_view_agrees(self):
        for view in PUBLIC_VIEWS:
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
    database.assert_every_view_agrees()


def test_a_date_filter_reads_only_that_dates_files(database):
    database.traffic.requests.clear()
    database.assert_agrees("SELECT * FROM events WHERE dt = '2026-12-02'")
    read = {
        request.path.split("/")[-2]
        for request in database.traffic.reads()
        if ".parquet" in request.path
    }
    assert read == {"videos", "dt=2026-12-02"}
    assert len(database.traffic.requests) < 20  # nor are the other dates listed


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
