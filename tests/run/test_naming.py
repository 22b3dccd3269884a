"""Cameras and times through a scan: what it says, what it keeps and what it corrects."""

import shutil
from datetime import timedelta

import av
import pytest

import dpa
from dpa.storage.local import LocalStore
from dpa.storage.store import Entry
from tests.results.sample import at, run
from tests.rig.archive import select, write_video

EVENT = (6, 12)


@pytest.fixture
def put(tiny_archive, tmp_path):
    """Copies a video of 30 s with one event to these paths."""

    def copy(*paths):
        for path in (tmp_path / "in" / own for own in paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tiny_archive / "videos/gate/20261201T080000.mp4", path)
        return tmp_path / "in"

    return copy


def column(out, sql):
    return [next(iter(row.values())) for row in select(out, f"{sql} ORDER BY 1")]


def remuxed(source, target, options=None, **metadata):
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(source)) as old, av.open(str(target), "w", options=options) as new:
        new.metadata.update(metadata)
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in (own for own in old.demux() if own.size):
            packet.stream = stream
            new.mux(packet)


def test_a_dry_run_starts_with_a_line_for_each_camera(run_scan, put, out):
    folder = put("gate/20261201T080000Z.mp4", "gate/20261202T090000Z.mp4", "yard/clip.mp4")
    gate, yard, *_ = run_scan(folder, out, "--dry-run").stderr.splitlines()
    assert gate == (
        "Camera gate: 2 files, 2026-12-01 08:00:00 to 2026-12-02 09:00:00 UTC from the path, "
        f"such as {folder}/gate/20261201T080000Z.mp4"
    )
    assert yard.startswith("Camera yard: 1 file, 1 with no time") and not out.exists()
    for _ in ("the first night", "the next"):
        assert "No time is known for 1 video;" in run_scan(folder, out).stderr


def test_a_renamed_camera_keeps_its_results_dismissals_and_table(run_scan, put, out, video_reads):
    config = "[cameras.house]\nclock_offset_s = 60\nexclude = [[[0, 0], [0.1, 0], [0, 0.1]]]"
    folder = put("house/20261201_080000_Drive.mp4", "house/20261201_090000_Shed.mp4")
    run_scan(folder, out, config=config)
    first, second = column(out, "SELECT event_id FROM events")
    run("dismiss", out, first)
    put("house/20261201_100000_Drive.mp4")
    night = run_scan(folder, out, config=config, inline=True)
    assert "Corrected: 2 videos" in night.stderr and "[cameras.house] still applies" in night.stderr
    assert sum(video_reads) < 2.1 * (folder / "house/20261201_100000_Drive.mp4").stat().st_size
    assert column(out, "SELECT camera || strftime(recorded_at, ' %H:%M') FROM videos") == [
        *("house_Drive 08:01", "house_Drive 10:01", "house_Shed 09:01")
    ]
    assert len(left := column(out, "SELECT event_id FROM events")) == 2 and second in left
    again = run_scan(folder, out, config=config)
    assert not again.opened_engine and "hold no footage" not in again.stderr
    assert "[cameras.house] still applies" in again.stderr


@pytest.mark.parametrize("part_s", [1200, 10])
def test_a_name_may_hold_the_end(run_scan, tmp_path, out, part_s):
    write_video(tmp_path / "in/gate/2026-12-01/2026-12-01T08-01-30 motion.mp4", EVENT, 90)
    config = f"part_s = {part_s}\n"
    assert "set name_time" in run_scan(tmp_path / "in", out, config=config).stderr
    for is_new in (True, False):
        limit = "--until", "2026-12-01T08:01"
        night = run_scan(tmp_path / "in", out, *limit, config=f"{config}name_time = 'end'")
        assert night.opened_engine == is_new and "set name_time" not in night.stderr
    [started_at] = column(out, "SELECT started_at FROM events")
    assert abs(started_at - at("01T08:00") - timedelta(seconds=EVENT[0])).total_seconds() < 1


def test_a_wall_clock_that_is_stored_as_utc(run_scan, put, tmp_path, out):
    video = tmp_path / "ridge/IMAG0001.mp4"
    remuxed(put("a.mp4") / "a.mp4", video, creation_time="2026-12-01T08:00:00Z")
    config = "timezone = 'America/Denver'\n"
    assert "set metadata_clock" in run_scan(video, out, config=config).stderr
    night = run_scan(video, out, config=f"{config}metadata_clock = 'local'")
    assert "set metadata_clock" not in night.stderr
    assert column(out, "SELECT recorded_at FROM videos") == [at("01T15:00")]


def test_files_of_one_camera_that_overlap_are_warned_of(run_scan, put, out):
    folder = put("gate/20261201_080000.mp4", "gate/20261201_080010.mp4")
    assert "files of camera gate overlap" in run_scan(folder, out).stderr


@pytest.mark.parametrize(
    ("playlist", "options"),
    [("a.m3u8", {"hls_segment_type": "fmp4", "hls_time": "16"}), ("a.mpd", {"seg_duration": "16"})],
)
def test_fragments_are_read_after_their_header(run_scan, tmp_path, out, playlist, options):
    write_video(tmp_path / "whole.mp4", (22, 28), 32)
    remuxed(tmp_path / "whole.mp4", tmp_path / "gate" / playlist, options)
    (header,) = (tmp_path / "gate").glob("init*")
    header.rename(tmp_path / "away")
    assert "without an init.mp4" in run_scan(min(header.parent.glob("*.m4s")), out).stderr
    (tmp_path / "away").rename(header)
    assert run_scan(tmp_path / "gate", out).status == 0
    assert column(out, "SELECT duration_s FROM videos") == [16, 16]
    assert column(out, "SELECT [start_s, end_s] FROM events") == [pytest.approx([6, 12], abs=0.5)]
    assert not run("export", out, "--as", "clips", "--to", tmp_path / "clips").exit_code
    with av.open(str(next((tmp_path / "clips").glob("*.mp4")))) as clip:
        assert len(list(clip.decode(video=0))) >= 30
    moved = shutil.move(tmp_path / "gate", tmp_path / "elsewhere/gate")
    assert not run_scan(moved, out).opened_engine


def test_a_small_copy_gives_way_when_its_original_arrives(run_scan, put, out):
    small, large = (f"gate/Rec{kind}02_20261201_080000_080030_1A4.mp4" for kind in "SM")
    run_scan(folder := put(small), out)
    (folder / large).write_bytes(b"still uploading")
    run_scan(folder, out)
    assert column(out, "SELECT uri FROM events") == [str(folder / small)]
    assert "Removed the rows of 1 file" in run_scan(put(large), out).stderr
    for view in ("videos", "events"):
        assert column(out, f"SELECT uri FROM {view}") == [str(folder / large)]


def test_a_folder_that_can_be_listed_again_loses_its_failed_row(run_scan, put, out, monkeypatch):
    folder, listing = put("gate/a.mp4", "yard/b.mp4"), LocalStore.list

    def denied(store, uri, deep=True):
        own = [each for each in listing(store, uri, deep) if "/yard/" not in each.uri]
        return iter(own + [Entry(f"{uri}/yard/", 0, "", 0.0, "denied")] * (uri == str(folder)))

    with monkeypatch.context() as patch:
        patch.setattr(LocalStore, "list", denied)
        for _ in range(2):
            assert run_scan(folder, out).status == 3
            assert column(out, "SELECT status FROM videos") == ["failed", "ok"]
    assert run_scan(folder, out).status == 0
    assert column(out, "SELECT status FROM videos") == ["ok", "ok"]


def test_uris_as_hadoop_prints_them(put, out):
    dpa.scan(f"file:{put('gate/a.mp4')}", f"file:{out}")
    assert len(dpa.read(out, "events")) == 1
