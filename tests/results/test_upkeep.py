"""dpa compact and dpa forget."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from dpa.errors import StorageError, UsageError
from dpa.results import compact as compacting
from dpa.results.compact import compact
from dpa.results.folder import ResultsFolder
from dpa.results.forget import forget
from dpa.results.query import connect
from dpa.run.history import History
from tests.results.sample import (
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

NOW = timedelta(0)


def files(folder, table=""):
    return sorted(path for path in Path(folder.path(table)).rglob("*") if path.is_file())


def stored(folder, table, column="uri"):
    """A column of every row in the files, shown or not."""
    return [
        cell
        for path in files(folder, table)
        for cell in pq.ParquetFile(path).read()[column].to_pylist()
    ]


def age(folder):
    for path in files(folder):
        os.utime(path, (0, 0))


def test_compact_leaves_one_file_per_table_and_date_and_only_shown_rows(filled):
    before, known = every_view(filled.uri), shown(filled)
    assert "Merged 2 dates" in run("compact", filled.uri, "--keep-hours", 0).stderr
    assert (every_view(filled.uri), shown(filled)) == (before, known)
    for table in ("videos", "events", "detections", "timeline"):
        assert len(files(filled, table)) == 3
        # One failure stays beside the result that it does not hide, and so does a dismissed event.
        assert len(stored(filled, table)) == len(before[table]) + (table != "timeline")
    assert stored(filled, "scans", "scan_id") == ["first", "second"]
    tidy = files(filled)
    assert compact(filled, NOW) == (0, 0, 0)
    assert files(filled) == tidy


def test_compact_splits_a_large_date_and_then_leaves_it_alone(folder, monkeypatch):
    monkeypatch.setattr(compacting, "MOST_ROWS", 12)
    for number in range(7):
        commit(folder, video(f"gate/{number}", at("01T08:00"), (1, 2)))
    before = every_view(folder.uri)
    compact(folder, NOW)
    assert len(files(folder, "events")) == 3
    assert every_view(folder.uri) == before
    assert compact(folder, NOW).dates == 0


def test_replaced_files_outlive_a_running_query(filled):
    commit(filled, video("yard/undated", None, (3, 4), (5, 7)))  # so that no date is tidy
    old = files(filled)
    with connect(filled.uri) as running:
        assert "--keep-hours 0" in run("compact", filled.uri).stderr
        assert compact(filled, timedelta(hours=1)).deleted_files == 0
        assert len(running.sql("FROM events").fetchall()) == 7
    assert set(old) < set(files(filled))
    compact(filled, timedelta(microseconds=1))
    kept = {Path(filled.path("_format.json")), *files(filled, "dismissals")}  # which was one file
    assert set(old) & set(files(filled)) == kept


def test_a_crash_at_any_step_of_compact_changes_no_view(filled, crashes):
    # Deleting this history's failure before its second success would show that success.
    commit(filled, video("gate/1", at("01T23:59"), (30, 31), content_version="v2"))
    commit(filled, failed("gate/1", at("01T23:59")))
    before = every_view(filled.uri)
    states = crashes(filled, lambda folder: compact(folder, NOW))
    assert len(states) > 30
    for state in states:
        assert every_view(state.uri) == before
        age(state)
        compact(state, NOW)
        assert shown(state) == shown(filled)
        assert sorted(stored(state, "events", "end_s")) == sorted(stored(filled, "events", "end_s"))


@pytest.mark.parametrize("step", ["standings", "write_batch", "commit"])
def test_a_rescan_that_commits_during_compact_is_not_undone(filled, monkeypatch, step):
    proceed = getattr(filled, step)

    def rescan_first(*arguments):
        monkeypatch.undo()
        commit(ResultsFolder(filled.uri), video("gate/1", at("01T23:59"), (40, 41)))
        return proceed(*arguments)

    monkeypatch.setattr(filled, step, rescan_first)
    compact(filled, NOW)
    sql = "SELECT start_s FROM events WHERE uri LIKE '%gate/1%' AND find = 'motion'"
    assert rows(filled.uri, sql) == [(40,)]


def test_compact_during_a_commit_leaves_its_files(filled, monkeypatch):
    write = filled.store.write

    def compact_first(uri, data):
        if "/commits/" in uri:
            compact(ResultsFolder(filled.uri), NOW)
        write(uri, data)

    monkeypatch.setattr(filled.store, "write", compact_first)
    commit(filled, video("gate/1", at("01T23:59"), (40, 41)))
    assert (40,) in rows(filled.uri, "SELECT start_s FROM events")


def test_two_scans_beside_repeated_compaction_on_s3(minio, bucket):
    def scan(camera):
        for step in range(5):
            wave = video(f"{camera}/{step}", at("01T08:00"), (1, 2))
            commit(folder, wave, video("both/1", at(f"0{step + 1}T08:00"), (step, 9)))

    folder = new_folder(bucket, minio.settings)
    with ThreadPoolExecutor() as pool:
        scans = [pool.submit(scan, camera) for camera in ("gate", "yard")]
        while not all(one.done() for one in scans):
            compact(folder, NOW)
    assert [one.result() for one in scans] == [None, None]
    sql = "SELECT camera, count(*), max(start_s) FROM events GROUP BY 1 ORDER BY 1"
    assert rows(bucket, sql, minio.settings) == [("both", 1, 4), ("gate", 5, 1), ("yard", 5, 1)]


def test_a_reader_whose_listing_overlaps_a_compaction_misses_nothing(filled, monkeypatch):
    known, listing = shown(filled), filled.store.list
    calls = []

    def torn(prefix):
        calls.append(entries := list(listing(prefix)))
        if len(calls) != 2:
            return entries
        compact(ResultsFolder(filled.uri), NOW)
        return []  # the old files were gone when it got to them, and the new ones not yet there

    monkeypatch.setattr(filled.store, "list", torn)
    assert shown(filled) == known


def test_compact_stops_rather_than_copy_too_few_rows(filled):
    path = files(filled, "events")[0]
    pq.write_table(pq.ParquetFile(path).read().slice(0, 0), path)
    with pytest.raises(StorageError, match="does not hold the rows"):
        compact(filled, NOW)
    assert path.exists()


def test_only_the_products_own_files_are_deleted(filled):
    own_name = files(filled, "events")[0].name.replace("20", "19", 1)
    theirs = ["notes.txt", "videos/gate.mp4", "events/dt=2026-12-01/mine.parquet", "events/.a.tmp"]
    theirs += [f"events/backup/{own_name}", f"events/{own_name}", "_cameras/mine.json"]
    leftovers = [f"events/dt=2026-12-01/{own_name}", f"videos/.dpa-{'0' * 16}.tmp"]
    for name in theirs + leftovers:
        filled.store.write(filled.path(name), b'{"camera": "gate"}')
    age(filled)
    compact(filled, NOW)
    forget(filled, cameras=["gate", "yard"])
    left = {str(path.relative_to(filled.uri)) for path in files(filled)}
    assert {
        name for name in left if not name.startswith(("scans/", "commits/", "_forgotten/"))
    } == {"_format.json", *theirs}


def test_a_crash_at_any_step_of_forget_shows_the_old_views_or_the_new(filled, crashes):
    def results(out):
        return every_view(out) | {"dismissals": []}  # which go a step later

    before = results(filled.uri)
    after = {view: [row for row in found if "yard" not in row] for view, found in before.items()}
    states = crashes(filled, lambda folder: forget(folder, cameras=["yard"]))
    assert len(states) > 20
    assert after != before
    seen = [results(state.uri) for state in states]
    hidden_from = seen.index(after)
    assert seen == [before] * hidden_from + [after] * (len(seen) - hidden_from)
    for state in states:
        age(state)
        forget(state, cameras=["yard"])
        assert shown(state) == shown(filled)
        for table in ("videos", "events", "detections", "timeline", "dismissals"):
            assert not any("yard" in uri for uri in stored(state, table))
        assert "yard" not in stored(state, "commits", "camera")


def test_forget_by_date_goes_by_the_shown_attempt_on_s3(minio, bucket):
    folder = fill(new_folder(bucket, minio.settings))
    commit(folder, video("gate/2", at("01T23:00"), (0, 5)))  # its older attempts are on the 2nd
    assert forget(folder, before=at("02T00:00")) == (2, 4, 1, 0)
    left = ["/archive/gate/3.mp4", "/archive/yard/moved.mp4", "/archive/yard/undated.mp4"]
    assert sorted(uri for uri, _ in shown(folder)) == left
    assert not list(folder.store.list(folder.path("events/dt=2026-12-01")))
    assert len(rows(bucket, "FROM events", minio.settings)) == 3
    forget(folder, before=datetime.now(UTC) + timedelta(seconds=1))
    assert not shown(folder) and not list(folder.store.list(folder.path("videos")))


def test_forget_command(filled):
    for name, camera in (("0a", "gate"), ("0b", "yard")):
        filled.store.write(
            filled.path(f"_cameras/{name}.json"), b'{"camera": "%s"}' % camera.encode()
        )
    everything = files(filled)
    preview = run("forget", filled.uri, "--camera", "gate", "--dry-run")
    assert preview.stderr == "Would forget 3 videos and 4 events.\n"
    assert "Forgot 0 videos" in run("forget", filled.uri, "--camera", "' OR 1=1").stderr
    assert files(filled) == everything

    both = run("forget", filled.uri, "--camera", "gate", "--before", "2026-12-02")
    assert both.stderr == "Forgot 1 video and 3 events.\n"
    assert len(files(filled, "_cameras")) == 2
    run("forget", filled.uri, "--camera", "gate")
    assert [path.name for path in files(filled, "_cameras")] == ["0b.json"]
    undo = "forget", filled.uri, "--camera", "gate", "--undo"
    assert run(*undo, "--dry-run").stderr == "Would let 3 forgotten videos be scanned again.\n"
    assert "Let 1 forgotten video " in run(*undo, "--before", "2026-12-02").stderr
    assert "Let 2 forgotten videos " in run(*undo).stderr
    assert not files(filled, "_forgotten")
    commit(filled, video("gate/1", at("01T23:59"), (1, 2)))
    assert rows(filled.uri, "SELECT start_s FROM events WHERE camera = 'gate'") == [(1,)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "say what to forget"),
        (("--before", "soon"), "--before 'soon'"),
        (("--before", ""), "--before"),
    ],
)
def test_forget_needs_a_valid_filter(filled, arguments, message):
    with pytest.raises(UsageError, match=message):
        run("forget", filled.uri, *arguments)


def test_forget_takes_every_class_of_a_video(folder):
    commit(folder, video("gate/1", at("01T08:00"), (1, 2)), video("gate/2", at("03T08:00"), (1, 2)))
    commit(folder, video("gate/1", at("04T08:00"), (1, 2), find="person"))  # by another clock
    assert forget(folder, before=at("02T00:00")) == (1, 2, 0, 0)
    assert stored(folder, "events") == ["/archive/gate/2.mp4"]


def test_a_scan_outlasts_the_deletion_of_the_files_that_it_had_listed(filled):
    history, known = History(filled), shown(filled)
    compact(filled, NOW)
    assert history.of([uri for uri, _ in known]).keys() == {uri for uri, _ in known}
