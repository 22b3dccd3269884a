"""dpa events and dpa query: what is selected, and how it is printed."""

import csv
import io
import json
import random
from datetime import timedelta

import pyarrow as pa
import pytest

from dpa.archive.period import Period
from dpa.results.output import write_rows
from dpa.results.query import connect
from dpa.results.schema import COLUMNS
from dpa.results.selection import select
from tests.results.sample import at, commit, failed, run, video

HOSTILE = [
    "=1+1",
    " @SUM(A1)",
    "-2",
    "+x",
    "\tx",
    "\r=1",
    'a,"b"',
    "x;=1",
    "a\nb",
    "\x1b[2J\x9b\u202e\0",
]


def events(folder, *arguments):
    result = run("events", folder.uri, "--format", "json", *arguments)
    return json.loads(result.stdout), result.stderr


def printed(table, form):
    stream = io.StringIO()
    write_rows(table, form, stream)
    return stream.getvalue()


def test_events_come_in_order_of_time_with_the_views_columns(filled):
    found, warnings = events(filled)
    assert list(found[0]) == [*COLUMNS["events"], "dt", "event_id"]
    assert [event["start_s"] for event in found] == [10, 12, 55, 0, 1, 3, 5]
    assert found[3]["ended_at"] == "2026-12-02T00:00:06.250Z"
    assert "includes 1 failed video and 1 partial video" in warnings


@pytest.mark.parametrize(
    ("arguments", "starts", "warning"),
    [
        ("--camera yard", [1, 3, 5], ""),
        ("--camera yard --since 2026-12-01", [1], "left out 2 events in 1 video of unknown time"),
        ("--find Person,car", [12], "nothing was scanned with find 'car'"),
        ("--camera gate --find motion --until 2026-12-01", [10, 55], ""),
        ("--camera gate --since 2026-12-02T00:00:03", [0], "includes 1 failed video;"),
        ("--camera gate --hours 01:00-01:01 --tz Europe/Paris --until 2026-12-02", [0], ""),
        ("--camera gate --since 2026-12-20", [], "no scanned footage matches"),
        ("--camera gate')OR(true)--", [], "the results have 'gate', 'yard'"),
    ],
)
def test_filters(filled, arguments, starts, warning):
    found, warnings = events(filled, *arguments.split())
    assert [event["start_s"] for event in found] == starts
    assert warning in warnings if warning else not warnings


def test_a_failed_file_counts_as_unread_until_the_cameras_next_one(folder):
    commit(folder, failed("gate/1", at("01T21:00")), video("gate/2", at("01T23:00")))
    assert "1 failed video" in events(folder, "--since", "2026-12-01T22:00")[1]
    assert not events(folder, "--since", "2026-12-01T23:00")[1]


def test_the_selection_is_what_the_period_lets_through(folder):
    draw = random.Random(0)
    times = [at("01T00:00") + timedelta(minutes=30 * draw.randrange(200)) for _ in range(150)]
    spans = (0, 1800), (3600, 3600), (5400, 99_000)
    commit(folder, *(video(f"gate/{n}", t, *spans, duration_s=99_000) for n, t in enumerate(times)))
    periods = [
        Period.parse(hours="22:00-06:00", tz="Asia/Kolkata"),
        Period.parse(since="2026-12-02T12:00", until="2026-12-04", hours="12-13"),
        Period.parse(since="2026-12-03"),
    ]
    with connect(folder.uri) as connection:
        everything = connection.sql("SELECT started_at, ended_at FROM events").fetchall()
        for period in periods:
            select(connection, period)
            found = connection.sql("SELECT started_at, ended_at FROM selected_events").fetchall()
            assert 0 < len(found) < len(everything)
            assert sorted(found) == sorted(span for span in everything if period.overlaps(*span))


def test_a_table_is_aligned(filled):
    sql = "SELECT camera, max(end_s) / 9 AS ninth, min(started_at) AS first FROM events"
    assert run("query", filled.uri, "-", input=f"{sql} GROUP BY 1 ORDER BY 1").stdout == (
        "camera  ninth  first\n"
        "gate    6.667  2026-12-01T23:59:10.000Z\n"
        "yard    0.778  2026-12-02T00:30:01.000Z\n"
    )


@pytest.mark.parametrize(
    ("form", "text"), [("table", "a  b\n"), ("csv", "a,b\n"), ("json", "[]\n")]
)
def test_no_rows_keep_their_columns(folder, form, text):
    sql = "SELECT uri AS a, started_at AS b FROM events"
    assert run("query", folder.uri, sql, "--format", form).stdout == text


def test_csv_text_cannot_become_a_formula_and_numbers_stay_numbers():
    table = pa.table({"=name": HOSTILE, "x": [-1.5] * len(HOSTILE)})
    text = printed(table, "csv")
    header, *lines = csv.reader(io.StringIO(text))
    assert header == ["'=name", "x"]
    assert [name for name, _ in lines] == [
        *("'=1+1", "' @SUM(A1)", "'-2", "'+x", "'\tx", "�=1", 'a,"b"', "x;=1", "a\nb", "�[2J���")
    ]
    assert {number for _, number in lines} == {"-1.5"}
    assert '"x;=1"' in text  # where the spreadsheet's separator is a semicolon


def test_no_control_character_reaches_the_terminal():
    table = pa.table({"\x1bname": HOSTILE, "list": [[text] for text in HOSTILE]})
    assert len(printed(table, "table").splitlines()) == 1 + len(HOSTILE)
    for form in ("table", "json"):
        assert printed(table, form).replace("\n", "").isprintable()
    assert json.loads(printed(table, "json")) == table.to_pylist()


def test_json_is_valid_for_any_result(folder):
    sql = "SELECT 'nan'::DOUBLE AS a, 2 AS a, sum(3) AS \"it's\", NULL AS n, DATE '2026-12-01' AS d"
    text = run("query", folder.uri, sql, "--format", "json").stdout
    assert json.loads(text) == [{"a": None, "a_": 2, "it's": 3, "n": None, "d": "2026-12-01"}]
