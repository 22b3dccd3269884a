"""Which video a file is: moves, copies, emptied files and forgotten ones."""

import os
import shutil

import pytest

from tests.results.sample import run
from tests.rig.archive import EVENTS, assert_true_events, name_at, results, select, write_video

NAMES = list(EVENTS)
PERSON = "--find", "person", "--detector", "tests.logging_detector:Blocks"


def uris(out, view="videos"):
    return [row["uri"] for row in select(out, f"SELECT DISTINCT uri FROM {view} ORDER BY 1")]


def reuploaded(videos, target):
    """A copy with new modification times, in place of the original."""
    shutil.copytree(videos, target, copy_function=shutil.copy)
    shutil.rmtree(videos)
    return target


@pytest.mark.parametrize("config", ["", "clock_offset_s = 9_000_000"])
def test_a_moved_archive_keeps_every_classs_results(
    run_scan, videos, out, tmp_path, shown_frames, video_reads, config
):
    for options in ((), PERSON):
        run_scan(videos, out, *options, inline=True)
    before, frames = results(out), shown_frames()
    moved = reuploaded(videos, tmp_path / "2024/disk")
    listed = run_scan(moved, out, "--dry-run").stdout.splitlines()
    assert listed == [f"{moved / name}\tmoved" for name in NAMES]
    video_reads.clear()
    assert "Moved: 6 videos" in run_scan(moved, out, config=config, inline=True).stderr
    assert len(video_reads) <= 3 * 6 and max(video_reads) <= 4096
    for view, rows in before.items():
        after = results(out)[view]
        assert len(after) == len(rows) and all(row["uri"].startswith(str(moved)) for row in after)
    video_reads.clear()
    assert "Nothing to scan" in run_scan(moved, out, *PERSON, inline=True).stderr
    run_scan(moved, out, *PERSON, config="merge_gap_s = 3", inline=True)
    assert (shown_frames(), video_reads) == (frames, [])


def test_a_namesake_with_other_content_is_another_video(run_scan, videos, out, tmp_path):
    run_scan(videos, out)
    moved = reuploaded(videos, tmp_path / "other")
    data = bytearray((moved / NAMES[0]).read_bytes())
    data[len(data) // 2] ^= 1
    (moved / NAMES[0]).write_bytes(data)
    assert "Scanned 1 video " in run_scan(moved, out).stderr
    assert uris(out) == sorted([str(videos / NAMES[0]), *(str(moved / name) for name in NAMES)])


def test_a_file_that_was_touched_in_place_has_changed(run_scan, pending, videos, out):
    run_scan(videos, out)
    os.utime(videos / NAMES[0], (1e9, 1e9))
    assert pending() == {NAMES[0]: "changed"}


def test_identical_files_under_two_cameras_share_nothing(run_scan, videos, out, shown_frames):
    run_scan(videos, out, *PERSON, inline=True)
    shutil.copytree(videos / "gate", videos / "door")
    assert "Scanned 3 videos" in run_scan(videos, out, *PERSON, inline=True).stderr
    assert len(uris(out)) == len(list(out.glob("_index/*/*"))) == 9
    assert any(frame.startswith("door/") for frame in shown_frames())


def test_a_second_copy_beside_the_first_doubles_nothing(run_scan, videos, out):
    run_scan(videos, out)
    before = results(out)
    shutil.copytree(videos / "gate", videos / "backup/gate")
    assert "skipped: a copy of" in run_scan(videos, out, "--list-skipped").stdout
    assert results(out) == before


@pytest.mark.parametrize("options", [(), ("--redo",)])
@pytest.mark.parametrize("harm", ["emptied", "zeroed", "unlinked"])
def test_a_file_that_can_no_longer_be_read_keeps_its_events(run_scan, videos, out, harm, options):
    run_scan(videos, out)
    victim = videos / NAMES[0]
    whole = victim.read_bytes()
    victim.write_bytes(bytes(len(whole) if harm == "zeroed" else 0))
    if harm == "unlinked":
        victim.unlink()
        victim.symlink_to("nowhere")
    assert run_scan(videos, out, *options, config="clock_offset_s = 90000").status == 3
    run("compact", out, "--keep-hours", 0)
    assert_true_events(results(out))
    assert uris(out, "videos WHERE last_error IS NOT NULL") == [str(victim)]
    again = run_scan(videos, out, config="clock_offset_s = 90000")
    assert again.status == (3 if harm == "unlinked" else 0)
    victim.unlink()
    write_video(victim, (2, 9))
    run_scan(videos, out)
    assert_true_events(results(out), EVENTS | {NAMES[0]: (2, 9)})


def test_forget_lasts_and_leaves_nothing_but_bars_no_later_footage(run_scan, videos, out, tmp_path):
    run_scan(videos, out)
    run("forget", out, "--camera", "gate")
    assert len(list(out.glob("_index/*/*"))) == 3
    moved = reuploaded(videos, tmp_path / "moved")
    write_video(moved / name_at("gate", 90), (4, 9))
    for options, config in (((), ""), (("--redo",), "timezone = 'Asia/Tokyo'")):
        assert "Passed over 3 forgotten" in run_scan(moved, out, *options, config=config).stderr
        assert uris(out, "videos WHERE camera = 'gate'") == [str(moved / name_at("gate", 90))]
    run("forget", out, "--camera", "yard", "--undo")
    assert "Nothing to scan" in run_scan(moved, out, config="timezone = 'Asia/Tokyo'").stderr
    run("forget", out, "--camera", "gate", "--undo")
    run_scan(moved, out)
    assert_true_events(results(out), EVENTS | {name_at("gate", 90): (4, 9)})


def test_a_name_without_a_time_may_be_used_again_after_forget(run_scan, out, tmp_path):
    write_video(clip := tmp_path / "in/gate/clip1.mp4", (3, 8))
    run_scan(clip, out)
    run("forget", out, "--camera", "gate")
    os.utime(clip, (1e9, 1e9))
    assert "Passed over 1 forgotten" in run_scan(clip, out).stderr
    write_video(clip, (12, 20))
    assert "Scanned 1 video " in run_scan(clip, out).stderr


def test_forget_reaches_what_a_stopped_scan_had_indexed(run_scan, videos, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("dpa.pipeline.Pipeline.ask", lambda _: open("/dev/null/x"))  # noqa: PTH123, SIM115
        assert run_scan(videos, out).status == 1
    assert len(list(out.glob("_index/*/*"))) == 6
    run("forget", out, "--before", "2026-12-01T08:00:45")
    assert len(list(out.glob("_index/*/*"))) == 2
