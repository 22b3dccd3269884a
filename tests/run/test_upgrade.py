"""The nightly command on results of release 1.0."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dpa.storage.local import LocalStore
from tests.results.sample import FORMAT_1, at
from tests.rig.archive import EVENTS, assert_true_events, results, select

NAMES = list(EVENTS)
CONFIG = """
timezone = "Europe/Paris"
budget = "20%"
[cameras.gate]
threshold = 0.6
exclude = [[[0, 0], [0.1, 0], [0, 0.1]]]
"""
# What that release stored for the first file of each camera under those settings.
HASHES = {NAMES[0]: "539de41e68e760aad463", NAMES[3]: "1c481eafa69224006f9e"}


@pytest.fixture(autouse=True)
def scanned_by_the_release(videos, out):
    for name in set(NAMES) - HASHES.keys():
        (videos / name).unlink()
    sample = min(FORMAT_1.glob("videos/*"))
    table, rows = pq.read_table(sample), []
    for name, settings_hash in HASHES.items():
        entry = LocalStore().stat(str(videos / name))
        own = {"uri": entry.uri, "camera": name[:4], "settings_hash": settings_hash}
        own |= {"size_bytes": entry.size, "content_version": entry.version}
        own |= {"recorded_at": at("01T07:00"), "time_source": "path"}
        counts = dict.fromkeys(("event_rows", "detection_rows", "timeline_rows"), 0)
        rows.append(table.to_pylist()[0] | own | counts)
    (out / "videos").mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(rows, table.schema), out / "videos" / sample.name)
    shutil.copy(FORMAT_1 / "_format.json", out)


def test_it_starts_no_rescan_and_says_once_that_redo_would_help(run_scan, pending, videos, out):
    assert not pending(config=CONFIG)
    assert '"format_version": 1' in (out / "_format.json").read_text()
    first, second = (run_scan(videos, out, config=CONFIG) for _ in range(2))
    assert (first.opened_engine, first.stderr.count("--redo")) == (False, 1)
    assert (second.opened_engine, second.stderr.count("--redo")) == (False, 0)
    run_scan(videos, out, "--redo", config=CONFIG)
    assert_true_events(results(out), {name: EVENTS[name] for name in HASHES})


def test_other_settings_still_cause_a_rescan(pending):
    assert pending(config=CONFIG.replace("0.6", "0.7")) == {NAMES[0]: "settings changed"}


def test_its_videos_are_known_after_a_move(run_scan, videos, out, tmp_path):
    moved = videos.rename(tmp_path / "moved")
    assert not run_scan(moved, out, config=CONFIG).opened_engine
    assert select(out, "SELECT uri FROM videos ORDER BY 1") == [
        {"uri": str(moved / name)} for name in HASHES
    ]


def test_a_video_that_is_read_differently_is_corrected_unread(run_scan, pending, videos, out):
    config = CONFIG.replace("[cameras.gate]", "path_pattern = '/(?P<site>videos)/'\n[cameras.gate]")
    config = config.replace("Paris", "London")
    assert set(pending(config=config).values()) == {"corrected"}
    first, second = (run_scan(videos, out, config=config) for _ in range(2))
    assert not first.opened_engine and "Corrected: 2 videos" in first.stderr
    assert not second.opened_engine and "Corrected" not in second.stderr
    assert select(out, "SELECT camera, recorded_at FROM videos ORDER BY 1") == [
        {"camera": f"videos-{name}", "recorded_at": at("01T08:00")} for name in ("gate", "yard")
    ]
