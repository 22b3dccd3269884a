import os
import random
from datetime import UTC, datetime, timedelta

import pytest

from dpa.archive import listing
from dpa.archive.discover import discover
from dpa.archive.period import Period
from dpa.errors import UsageError
from dpa.settings import Settings
from dpa.storage.store import Entry

PARIS = Settings(timezone="Europe/Paris")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def make(root, *names, size=100, written=None):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(bytes(size))
        if written:
            os.utime(root / name, (utc(written).timestamp(),) * 2)


def look(*sources, out=None, settings=None, **limits):
    return discover(list(map(str, sources)), out, settings or Settings(), Period.parse(**limits))


def names(found):
    return [recording.entry.uri.rpartition("/")[2] for recording in found.recordings]


@pytest.fixture
def bucket(monkeypatch):
    """A bucket's keys, to fill."""
    keys = {}

    class Listing:
        def stat(self, uri):
            return None

        def list(self, folder, deep=True):
            entries = (Entry(f"s3://b/{key}", 1, "v", 0.0, why) for key, why in keys.items())
            return (entry for entry in entries if entry.uri.startswith(f"{folder.rstrip('/')}/"))

    monkeypatch.setattr(listing, "store_for", lambda *_: Listing())
    return keys


def test_other_things_in_a_folder_are_skipped_with_reasons(tmp_path):
    make(tmp_path, "gate/a.MP4", "gate/a.jpg", "gate/._a.MP4", "gate/@eaDir/a.MP4/preview.mp4")
    make(tmp_path, "out/x.mp4", "out/y.parquet", "report/.dpa-report", "report/clips/1.mp4")
    (tmp_path / "gate/loop").symlink_to(tmp_path)
    found = look(tmp_path, out=str(tmp_path / "out"))
    assert names(found) == ["a.MP4"]
    assert {uri.removeprefix(f"{tmp_path}/"): why for uri, why in found.skipped} == {
        "gate/a.jpg": "not a video extension",
        "gate/._a.MP4": "a hidden or system file",
        "gate/@eaDir/a.MP4/preview.mp4": "a hidden or system file",
        "out/": "the results folder",
        "report/clips/1.mp4": "a report's clip",
    }


def test_results_above_the_videos_and_hidden_parents_hide_nothing(tmp_path):
    make(tmp_path, ".archive/gate/a.mp4")
    assert names(look(tmp_path / ".archive", out=str(tmp_path))) == ["a.mp4"]
    assert names(look(tmp_path / ".archive", out=str(tmp_path / ".archive"))) == ["a.mp4"]


def test_a_file_named_directly_is_always_taken(tmp_path):
    make(tmp_path, "gate/a[M].bin", "gate/b.mp4")
    found = look(tmp_path, tmp_path / "gate/a[M].bin")
    assert names(found) == ["a[M].bin", "b.mp4"]
    assert found.skipped == []


def test_every_way_of_reaching_a_file_gives_the_same_recording(tmp_path):
    name = "nvr/2026-12-01/08/gate/00.00.mp4"
    make(tmp_path, name)
    (tmp_path / "nvr/loop").symlink_to(tmp_path)
    ways = [name, "nvr/2026-12-01/08/gate", "nvr", "", "**/*.mp4", "nvr/2026-*", "n?r/2*/*/*/*.mp4"]
    expected = look(*(tmp_path / way for way in ways)).recordings
    assert [one[1:4] for one in expected] == [("gate", utc("2026-12-01T08:00"), "path")]
    for way in ways:
        assert look(tmp_path / way).recordings == expected


def test_a_link_counts_only_when_its_target_does_not(tmp_path):
    make(tmp_path, "gate/a.mp4")
    (tmp_path / "alias").symlink_to(tmp_path / "gate")
    (tmp_path / "picks").mkdir()
    for name in ("gate/latest.mp4", "picks/x.mp4", "picks/y.mp4"):
        (tmp_path / name).symlink_to(tmp_path / "gate/a.mp4")
    (only,) = look(tmp_path / "*").recordings
    assert only.entry.uri == str(tmp_path / "gate/a.mp4")
    assert names(look(tmp_path / "picks")) == ["x.mp4", "y.mp4"]


def test_s3_prefixes_and_globs(bucket):
    bucket |= dict.fromkeys(["gate/a.mp4", "gate/old/b.mp4", "gate/a.txt", "gate2/c #+.ts"])
    assert names(look("s3://b/gate")) == ["a.mp4", "b.mp4"]
    assert names(look("s3://b/gate/*.mp4")) == ["a.mp4"]
    assert names(look("s3://b/**/*.mp4")) == ["a.mp4", "b.mp4"]
    assert names(look("s3://b/gate*")) == ["a.mp4", "c #+.ts", "b.mp4"]


def test_what_cannot_be_read_stays_to_be_reported(bucket):
    bucket |= {"gate/a.mp4": "archived", "gate/a.txt": "archived", "locked/": "denied"}
    found = look("s3://b", cameras=["gate"])
    assert [recording.entry.unreadable for recording in found.recordings] == ["archived", "denied"]


@pytest.mark.parametrize("source", ["missing", "notes", "*/*.avi"])
def test_a_source_without_videos_says_where_it_looked(tmp_path, source):
    make(tmp_path, "notes/a.txt", "gate/a.mp4")
    with pytest.raises(UsageError, match="no videos") as error:
        look(tmp_path / "gate", tmp_path / source)
    assert str(tmp_path / source) in str(error.value)


def test_zones_and_offsets_are_per_camera(tmp_path):
    make(tmp_path, "a/20261201_080000.mp4", "b/20261201_080000.mp4", "c/20261201T080000Z.mp4")
    cameras = {"b": {"timezone": "Asia/Tokyo", "clock_offset_s": 90}}
    found = look(tmp_path, settings=Settings(timezone="Europe/Paris", cameras=cameras))
    assert [recording.recorded_at for recording in found.recordings] == [
        utc("2026-12-01T07:00"),
        utc("2026-11-30T23:01:30"),
        utc("2026-12-01T08:00"),
    ]


def test_the_repeated_hour_is_told_by_when_files_were_written(tmp_path):
    make(tmp_path, "gate/20261025_024000.mp4", written="2026-10-25T00:50")
    make(tmp_path, "gate/20261025_021000.mp4", written="2026-10-25T01:20")
    found = look(tmp_path, settings=PARIS)
    assert [f"{one.recorded_at:%H:%M}" for one in found.recordings] == ["00:40", "01:10"]
    assert found.warnings == []


def test_in_a_copied_archive_twins_are_told_apart_and_the_rest_is_reported(tmp_path):
    files = "gate/20261025_020000.mp4", "gate/20261025_020000 (1).mp4", "gate/20261025_023000.mp4"
    make(tmp_path, *files, written="2026-11-20")
    alone = [look(tmp_path / file, settings=PARIS).recordings[0] for file in files]
    assert [f"{one.recorded_at:%H:%M}" for one in alone] == ["00:00", "01:00", "00:30"]
    found = look(tmp_path, settings=PARIS)
    assert sorted(found.recordings) == sorted(alone)
    assert len(found.warnings) == 1
    assert "20261025_023000.mp4" in found.warnings[0]
    late = look(tmp_path, settings=PARIS, since="2026-10-25T01:35Z")
    assert "20261025_023000.mp4" in names(late)


def test_a_period_keeps_files_that_began_earlier_or_have_no_time(tmp_path):
    make(tmp_path, *(f"gate/20261201T0{hour}0000Z.mp4" for hour in range(6, 10)), "gate/x.mp4")
    make(tmp_path, "yard/y.mp4", written="2026-11-01")
    found = look(tmp_path, cameras=["gate"], since="2026-12-01T07:30", until="2026-12-01T09:00")
    assert names(found) == ["20261201T070000Z.mp4", "20261201T080000Z.mp4", "x.mp4"]
    assert found.newest["yard"] == utc("2026-11-01")
    assert look(tmp_path / "gate/20261201T060000Z.mp4", until="2026-11-30").recordings == []


def test_a_short_clip_does_not_end_the_long_file_around_it(tmp_path):
    make(tmp_path, "gate/20261201T000000Z.mp4", size=10_000)
    make(tmp_path, "gate/20261201T010000Z.mp4", "gate/20261201T020000Z.mp4")
    found = look(tmp_path, since="2026-12-01T12:00")
    assert names(found) == ["20261201T000000Z.mp4", "20261201T020000Z.mp4"]


def test_a_period_never_drops_a_file_that_overlaps_it(bucket):
    rng, start, spans = random.Random(0), utc("2026-12-01"), {}
    for _ in range(100):
        end = start + timedelta(minutes=rng.choice([1, 10, 200]))
        spans[f"{start:%Y%m%dT%H%M%S}Z.mp4"] = start, end
        start = end + timedelta(minutes=rng.choice([0, 0, 45]))
    bucket |= dict.fromkeys(f"gate/{name}" for name in spans)
    for _ in range(30):
        opens, closes = rng.sample(range(24), 2)
        limits = {"since": f"2026-12-0{rng.randint(2, 4)}", "hours": f"{opens}-{closes}"}
        needed = {name for name, span in spans.items() if Period.parse(**limits).overlaps(*span)}
        assert needed <= set(names(look("s3://b", **limits))) < set(spans)


def test_doubts_about_cameras_are_reported(tmp_path):
    make(tmp_path, "depot/ch01_20261201080000.mp4", "shop/ch01_20261201080000.mp4")
    settings = Settings(cameras={"ch1": {}}, path_pattern=r"/(?P<camera>cam\d)/")
    warnings = "\n".join(look(tmp_path, settings=settings, cameras=["ch01", "gate"]).warnings)
    for words in ("does not fit", "--camera gate;", "camera ch1;", "both record as camera ch01"):
        assert words in warnings
    by_site = look(tmp_path, settings=Settings(path_pattern=r"/(?P<site>\w+)/ch"))
    assert (sorted(by_site.newest), by_site.warnings) == (["depot-ch01", "shop-ch01"], [])
