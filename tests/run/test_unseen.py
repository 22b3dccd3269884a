"""Nothing unseen reads as quiet: in the summary, dpa events, the report or SQL."""

import shutil

import pytest

import dpa
from dpa.archive.period import Period
from dpa.results.folder import ResultsFolder
from dpa.results.forget import forget
from dpa.review.build import write_report
from dpa.run.scan import Scan
from dpa.settings import Settings
from tests.results.sample import run
from tests.rig.archive import name_at, select

LENGTHS = (
    "SELECT camera, find, kind, sum(epoch(ended_at - started_at)) AS seconds, count(*) AS rows "
    "FROM outages GROUP BY ALL ORDER BY ALL"
)


def outages(out):
    return [tuple(row.values()) for row in select(out, LENGTHS)]


def told(out, *options):
    return run("events", out, *options).stderr


def reported(out, tmp_path, find=()):
    return write_report(out, tmp_path / "report", Settings(), Period(), find).page.read_text()


@pytest.fixture
def killed(videos, out, monkeypatch):
    """A scan that died after its first wave, which held each camera's first file."""
    run_wave = Scan._run_wave

    def dying(self, engine, run, wave, share):
        if wave.number:
            raise KeyboardInterrupt
        run_wave(self, engine, run, wave, share)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Scan, "_run_wave", dying)
        dpa.scan(videos, out, wave_videos=2)
    return out


def test_a_killed_run_leaves_its_footage_not_scanned_until_it_is(killed, videos, tmp_path):
    assert outages(killed) == [(name, "motion", "not_scanned", 30, 2) for name in ("gate", "yard")]
    assert dpa.read(killed, "outages").num_rows == 4
    warning = "4 videos of cameras gate, yard were not scanned yet"
    assert warning in told(killed) and "Watched 50.0%" in told(killed)
    assert warning in reported(killed, tmp_path)
    dpa.scan(videos, killed, wave_videos=2)
    assert not outages(killed) and not any((killed / "waiting").iterdir())
    assert told(killed).startswith("Watched 100%") and "warning" not in told(killed)


def test_forget_removes_what_a_killed_run_left(killed):
    forget(ResultsFolder(killed), cameras=["yard"])
    assert [camera for camera, *_ in outages(killed)] == ["gate"]


def test_a_camera_whose_share_comes_up_empty_is_not_quiet(run_scan, videos, out):
    run_scan(videos, out)
    shutil.rmtree(videos / "yard")
    shutil.copy(videos / name_at("gate", 30), videos / name_at("gate", 90))
    summary = run_scan(videos, out).stderr
    assert "hold no footage of camera yard" in summary and "Watched 50.0%" in summary
    assert outages(out) == [("yard", None, "no_recording", 30, 1)]
    for options in ((), ("--camera", "yard"), ("--since", "2026-12-01T08:01:30")):
        assert "no recording is known for 30 s of the period on camera yard" in told(out, *options)
    assert "Watched 87.5%" in told(out)


def test_a_camera_that_was_never_scanned_for_a_class_is_named(run_scan, videos, out, tmp_path):
    run_scan(videos, out)
    labels = f"labels:{tmp_path}/truth.csv"
    (tmp_path / "truth.csv").write_text(
        f"uri,start_s,end_s,label\n{name_at('gate', 0)},6,12,person"
    )
    run_scan(videos, out, "--camera", "gate", "--find", "person", "--detector", labels)
    assert outages(out) == [("yard", "person", "not_scanned", 90, 3)]
    warning = "3 videos of camera yard were not scanned for person"
    assert warning in told(out, "--find", "person") and "50.0%" in told(out, "--find", "person")
    assert warning in reported(out, tmp_path, ["person"])
    assert "warning" not in told(out, "--find", "motion") + told(out)


def test_a_recorder_of_clips_has_gaps_and_no_warning(run_scan, videos, out, tmp_path):
    (tmp_path / "clips/gate").mkdir(parents=True)
    for number in range(4):
        shutil.copy(videos / name_at("gate", 0), tmp_path / "clips" / name_at("gate", 90 * number))
    assert "could not see" not in run_scan(tmp_path / "clips", out).stderr
    assert outages(out) == [("gate", None, "no_recording", 180, 3)]
    assert told(out).startswith("Watched 40.0%") and "warning" not in told(out)
    assert "Watched 50.0%" in told(out, "--hours", "08:00-08:01")


def test_a_failed_file_is_unreadable_until_its_cameras_next(run_scan, videos, out):
    (videos / name_at("gate", 30)).write_bytes(b"not a video")
    run_scan(videos, out)
    assert outages(out) == [("gate", "motion", "unreadable", 30, 1)]
    assert "Watched 83.3%" in told(out)
