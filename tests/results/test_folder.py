import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pyarrow as pa
import pytest

from dpa.errors import DpaError, StorageError, UsageError
from dpa.results import parquet
from dpa.results.folder import ResultsFolder
from dpa.results.schema import STORED
from tests.results.sample import at, commit, every_view, failed, rows, shown, video


def test_known_is_what_the_views_show(filled):
    listed = rows(filled.uri, "SELECT uri, find, status, recorded_at, dt FROM videos")
    assert len(listed) == 6
    known = {key: (v.status, v.recorded_at, v.dt) for key, v in shown(filled).items()}
    assert known == {row[:2]: row[2:] for row in listed}


def test_a_crash_at_any_write_commits_the_whole_wave_or_nothing(filled, crashes):
    wave = video("gate/1", at("01T23:59"), (1, 2)), video("gate/9", at("05T08:00"), (1, 2))
    before = every_view(filled.uri)
    *interrupted, finished = crashes(filled, lambda folder: commit(folder, *wave))
    assert len(interrupted) == 8  # four tables on two dates
    assert all(every_view(state.uri) == before for state in interrupted)
    commit(interrupted[-1], *wave)
    events = "FROM events ORDER BY ALL"
    assert rows(interrupted[-1].uri, events) == rows(finished.uri, events) != before["events"]


def test_a_rescan_wins_although_the_earlier_scan_had_a_fast_clock(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(folder, "new_id", lambda *_: f"29990101T000000000000-{'f' * 12}")
        commit(folder, video("gate/1", at("01T08:00"), (1, 2)))
    commit(ResultsFolder(folder.uri), video("gate/1", at("01T08:00"), (3, 4)))
    assert rows(folder.uri, "SELECT start_s FROM events") == [(3,)]


def test_a_file_that_could_not_be_examined_hides_no_result(folder):
    commit(folder, video("gate/1", at("01T08:00"), (1, 2)))
    commit(folder, failed("gate/1", at("01T08:00"), content_version=""))
    assert rows(folder.uri, "SELECT status FROM videos") == [("ok",)]


def test_dates_that_athena_would_not_find_are_filed_under_the_day_of_the_scan(folder):
    times = [None, datetime(1970, 1, 1, tzinfo=UTC), datetime(2999, 1, 1, tzinfo=UTC)]
    commit(folder, *(video(f"gate/{n}", time, (1, 2)) for n, time in enumerate(times)))
    filed = "SELECT recorded_at, dt = strftime(scanned_at, '%Y-%m-%d') FROM videos ORDER BY uri"
    assert rows(folder.uri, filed) == [(time, True) for time in times]


def test_values_are_stored_as_pyarrow_would_convert_them():
    columns = {
        "uri": ["", "門", None] * 3,
        "start_s": [1.5, None, 2] * 3,
        "started_at": [None, at("01T08:00:00.250").astimezone(timezone(timedelta(hours=2))), None]
        * 3,
    }
    flags = {"will_retry": [True, False, None] * 3, "samples": [2**40, 0, None] * 3}
    for table, given in (("events", columns), ("videos", flags)):
        schema = STORED[table]
        records = [dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)]
        stored = parquet.decode(parquet.encode(parquet.to_table(records, schema)), schema, "file")
        for name, cells in given.items():
            expected = pa.array(cells, schema.field(name).type, from_pandas=True)
            assert parquet.values(stored[name]) == expected.to_pylist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda wave: wave["videos"].clear(), "no videos row"),
        (lambda wave: wave["videos"].extend(wave["videos"]), "same uri and find"),
        (lambda wave: wave["events"][0].update(colour=1), "unexpected field"),
        (lambda wave: wave.update(event=[]), "unknown tables"),
    ],
)
def test_rows_that_would_be_lost_are_refused(folder, change, message):
    wave = video("gate/1", at("01T08:00"), (1, 2))
    change(wave)
    with pytest.raises(ValueError, match=message):
        commit(folder, wave)
    assert not shown(folder)


def test_an_unwritable_folder_fails_in_prepare(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="cannot write"):
        ResultsFolder(tmp_path / "file/out").prepare()


def test_a_folder_whose_files_could_not_be_listed_by_name_is_refused(tmp_path):
    with pytest.raises(UsageError, match="not UTF-8"):
        ResultsFolder(tmp_path / "caf\udce9")


def test_a_newer_format_is_refused(folder):
    Path(folder.path("_format.json")).write_text('{"format_version": 3}')
    for action in (folder.prepare, folder.manifest, lambda: every_view(folder.uri)):
        with pytest.raises(DpaError, match=r"version 3, which is newer.*upgrade"):
            action()


def test_a_column_added_later_is_null_in_older_files(folder, monkeypatch):
    with monkeypatch.context() as patch:
        older = STORED["events"].remove(STORED["events"].get_field_index("best_s"))
        patch.setitem(STORED, "events", older)
        commit(folder, video("gate/1", at("01T08:00"), (1, 2)))
    newer = video("gate/2", at("01T09:00"), (1, 2))
    newer["events"][0]["best_s"] = 1.5
    commit(folder, newer)
    assert rows(folder.uri, "SELECT best_s FROM events ORDER BY uri") == [(None,), (1.5,)]


def test_a_scan_needs_neither_pandas_nor_duckdb(filled):
    script = (
        "import sys; from dpa.results.folder import ResultsFolder as F; f = F(sys.argv[1]);"
        "from dpa.results.filing import file_attempts; f.prepare();"
        "time = f.standings(f.manifest(), '2026-12-01')[0].shown.recorded_at;"
        "row = {'uri': 'a', 'find': 'b', 'camera': 'c', 'status': 'ok', 'recorded_at': time};"
        "f.commit(file_attempts(f, f.new_id(), {'videos': [row]}, {}));"
        "from dpa.results.logs import Log; Log(f, 'scans').add({'scan_id': 'c'});"
        "print({'pandas', 'duckdb', 'boto3'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, filled.uri]) == b"set()\n"
