"""Whose fault a failure is, and what it costs."""

import os
import subprocess
import sys

import av
import numpy as np
import pytest

import dpa
from dpa.ask import fitting
from dpa.errors import StorageError
from dpa.index import keeping
from dpa.resolve import publishing
from tests.rig.archive import EVENTS, assert_true_events, results, select, write_video
from tests.rig.servers import wait_until

NAMES = list(EVENTS)
PERSON = "--find", "person", "--detector", "tests.logging_detector:Blocks"


@pytest.fixture
def break_on(monkeypatch):
    """Makes a function of (question, piece or pieces, ...) raise on some videos."""

    def broken(module, name, victims):
        function = getattr(module, name)

        def failing(question, subject, *more):
            own = subject if isinstance(subject, list) else [subject]
            if any(getattr(each, "piece", each).uri.endswith(tuple(victims)) for each in own):
                raise TypeError("no such argument")
            return function(question, subject, *more)

        monkeypatch.setattr(module, name, failing)

    return broken


STEPS = [(keeping, "survey"), (fitting, "fit_camera"), (publishing, "video_rows")]


@pytest.mark.parametrize(("module", "name"), STEPS)
@pytest.mark.parametrize("config", ["", "wave_videos = 1"])
def test_a_fault_on_one_video_costs_that_video_until_the_next_run(
    run_scan, videos, out, break_on, monkeypatch, module, name, config
):
    break_on(module, name, NAMES[:1])
    for _ in ("the first night", "the next"):
        run = run_scan(videos, out, config=config, inline=True)
        assert run.status == 3 and "The program is at fault for 1 video" in run.stderr
    assert select(out, "SELECT uri, will_retry FROM videos WHERE status = 'failed'") == [
        {"uri": str(videos / NAMES[0]), "will_retry": True}
    ]
    assert_true_events(results(out), EVENTS | {NAMES[0]: None})
    monkeypatch.undo()
    assert run_scan(videos, out).status == 0
    assert_true_events(results(out))


@pytest.mark.parametrize(("module", "name"), STEPS)
@pytest.mark.parametrize("config", ["", "wave_videos = 2"])
def test_a_fault_on_every_video_stops_the_run(
    run_scan, videos, out, break_on, module, name, config
):
    break_on(module, name, NAMES)
    run = run_scan(videos, out, config=config, inline=True)
    assert run.status == 1 and "TypeError: no such argument" in run.stderr
    assert not select(out, "FROM videos")


def test_a_last_wave_of_odd_files_blocks_no_other(run_scan, videos, out, break_on):
    break_on(keeping, "survey", [NAMES[0], NAMES[3], NAMES[2], NAMES[5]])
    assert run_scan(videos, out, config="wave_videos = 2", inline=True).status == 3
    assert len(select(out, "FROM videos WHERE status = 'ok'")) == 2
    assert len(select(out, "FROM videos WHERE status = 'failed'")) == 4


def test_a_full_temporary_folder_stops_the_run(run_scan, videos, out, monkeypatch):
    monkeypatch.setattr("dpa.video.shelf._IN_MEMORY", 100_000)
    monkeypatch.setattr("dpa.video.shelf.TemporaryFile", lambda: open("/dev/full", "r+b"))  # noqa: PTH123, SIM115
    run = run_scan(videos, out, inline=True)
    assert run.status == 1
    assert "cannot use the temporary folder: No space left on device" in run.stderr
    assert not select(out, "FROM videos")


def test_frames_seen_before_a_failure_are_not_shown_again(
    run_scan, videos, out, shown_frames, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr("dpa.ask.inquiry.attend", lambda *_: 1 / 0)
        assert run_scan(videos, out, *PERSON, inline=True).status == 1
    assert run_scan(videos, out, *PERSON, inline=True).status == 0
    assert len(shown_frames()) == len(set(shown_frames())) > 50


def test_large_settings_reach_the_workers(videos, out, tmp_path):
    corners = [[0.5 + 0.5 * np.cos(n / 4), 0.5 + 0.5 * np.sin(n / 4)] for n in range(24)]
    tables = (
        f"[cameras.camera{n}]\ninclude = [{np.array(corners).tolist()}]\n" for n in range(400)
    )
    (tmp_path / "large.toml").write_text("".join(tables))
    command = ["scan", videos, "--out", out, "--config", tmp_path / "large.toml"]
    subprocess.run([sys.executable, "-m", "dpa", *command], check=True, timeout=300)
    assert_true_events(results(out))


def test_one_odd_new_file_in_a_sound_archive_is_recorded(run_scan, videos, out, break_on):
    run_scan(videos, out)
    write_video(videos / "gate/odd.mp4", seconds=2)
    break_on(keeping, "survey", ["odd.mp4"])
    assert run_scan(videos, out, inline=True).status == 3


def test_a_failed_video_reports_the_calls_that_it_made(
    run_scan, videos, out, shown_frames, monkeypatch
):
    def attend(footage, events):
        if footage.evidence.piece.uri.endswith(NAMES[0]):
            raise StorageError("it went away")

    monkeypatch.setattr("dpa.ask.inquiry.attend", attend)
    assert run_scan(videos, out, *PERSON, inline=True).status == 3
    [failed] = select(out, "SELECT detector_calls FROM videos WHERE status = 'failed'")
    assert failed["detector_calls"] == sum(NAMES[0] in line for line in shown_frames()) > 0
    assert select(out, "SELECT detector_calls FROM scans") == [
        {"detector_calls": len(shown_frames())}
    ]


@pytest.mark.parametrize("engine", ["local", "spark"])
def test_sigterm_leaves_no_temporary_folder(videos, out, tmp_path, engine):
    (scratch := tmp_path / "tmp").mkdir()
    (log := tmp_path / "frames.log").touch()
    command = [sys.executable, "-m", "dpa", "scan", videos, "--out", out, "--engine", engine]
    variables = os.environ | {"TMPDIR": str(scratch), "FRAME_LOG": str(log)}
    with subprocess.Popen([*command, *PERSON, "--planner", "dense"], env=variables) as scan:
        wait_until(log.read_text)
        scan.terminate()
    assert scan.returncode == 143
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("matrix", [8, 10, 14])
def test_a_colour_matrix_that_ffmpeg_will_not_convert(videos, tmp_path, matrix):
    with av.open(videos / NAMES[0]) as old, av.open(tmp_path / "odd.mp4", "w") as new:
        stream = new.add_stream("libx264", 5, width=160, height=120)
        stream.cctx.colorspace = matrix
        for frame in old.decode(video=0):
            frame.colorspace = matrix
            new.mux(stream.encode(frame))
        new.mux(stream.encode(None))
    with av.open(tmp_path / "odd.mp4") as odd:
        assert next(odd.decode(video=0)).colorspace == matrix
    [event] = dpa.scan_video(tmp_path / "odd.mp4")
    assert (event.start_s, event.end_s) == pytest.approx(EVENTS[NAMES[0]], abs=1)
