"""Scheduled scans: what a rerun reads, what it carries over, and how a run resumes."""

import json
import shutil

import pytest

from dpa.errors import StorageError
from dpa.pipeline import Pipeline
from dpa.results.folder import ResultsFolder
from tests.rig.archive import EVENTS, assert_true_events, name_at, results, select, write_video

NAMES = list(EVENTS)
IN_WAVES = "wave_videos = 2"


@pytest.fixture
def waves(monkeypatch):
    """For each wave, the models that it was given and those that it made, by camera."""
    seen, resolve = [], Pipeline.resolve
    start = Pipeline.__init__

    def given(self, question, pieces, *more):
        seen.append([{piece.camera: piece.models for piece in pieces.pieces}])
        start(self, question, pieces, *more)

    def made(self, *arguments):
        seen[-1].append({piece.camera: piece.models for piece in self.pieces.pieces})
        return resolve(self, *arguments)

    monkeypatch.setattr(Pipeline, "__init__", given)
    monkeypatch.setattr(Pipeline, "resolve", made)
    return seen


@pytest.fixture
def interrupt(run_scan, videos, out, monkeypatch):
    """Runs a scan that loses its storage at the commit of its second wave."""

    def interrupted(*options, after_commit=False):
        commit, commits = ResultsFolder.commit, []

        def failing(self, rows):
            commits.append(rows)
            if len(commits) == 1 or after_commit:
                commit(self, rows)
            if len(commits) == 2:
                raise StorageError("the disk is gone")

        with monkeypatch.context() as patch:
            patch.setattr(ResultsFolder, "commit", failing)
            assert run_scan(videos, out, *options, config=IN_WAVES).status == 1

    return interrupted


def test_a_dry_run_writes_nothing_and_can_be_limited(pending, videos, out):
    write_video(videos / name_at("gate", 3 * 86400), seconds=2)
    write_video(videos / name_at("gate", 6 * 86400), seconds=2)
    assert pending("--camera", "yard") == dict.fromkeys(NAMES[3:], "new")
    assert pending("--until", "2026-12-02") == dict.fromkeys(NAMES, "new")
    assert not out.exists()


def test_a_rerun_scans_only_new_and_changed_videos(run_scan, pending, videos, out):
    assert run_scan(videos, out).status == 0
    before = results(out)
    assert_true_events(before)
    again = run_scan(videos, out)
    assert (again.status, again.opened_engine) == (0, False)
    assert "Nothing to scan" in again.stderr
    assert results(out) == before

    changes = {NAMES[0]: (17, 24), name_at("yard", 90): (9, 14)}
    for name, event in changes.items():
        write_video(videos / name, event)
    assert pending() == {NAMES[0]: "changed", name_at("yard", 90): "new"}
    assert "Scanned 2 videos" in run_scan(videos, out).stderr
    assert_true_events(results(out), EVENTS | changes)
    assert len(list(out.glob("_index/*/*/*.index.npz"))) == 7  # none of what was replaced


def test_only_settings_that_affect_results_cause_a_rescan(run_scan, pending, videos, out):
    write_video(videos / "yard/20261201T090000Z.mp4", seconds=2)
    run_scan(videos, out)
    assert not pending("--engine", "spark", config="wave_videos = 1\nsilent_after_h = 3.0")
    assert list(pending("--budget", "50%").values()) == ["settings changed"] * 7
    assert list(pending(config="[cameras.gate]\nmin_size = 0.1")) == NAMES[:3]
    assert list(pending(config="[cameras.yard]\ntimezone = 'Asia/Tokyo'")) == NAMES[3:]


def test_a_corrected_time_zone_moves_rows_without_doubling_them(run_scan, videos, out, tmp_path):
    run_scan(videos, out)
    for folder in (out, tmp_path / "clean"):
        run_scan(videos, folder, config="timezone = 'Asia/Tokyo'")
    assert results(out) == results(tmp_path / "clean")
    assert select(out, "SELECT DISTINCT dt FROM events") == [{"dt": "2026-11-30"}]


def test_a_growing_file_is_read_again_only_once_it_has_changed(run_scan, pending, videos, out):
    growing = videos / NAMES[0]
    whole = growing.read_bytes()
    growing.write_bytes(whole[:100])
    assert run_scan(videos, out).status == 3
    again = run_scan(videos, out)
    assert (again.status, again.opened_engine) == (0, False)
    assert "1 of them partial or failed" in again.stderr
    growing.write_bytes(whole)
    assert pending() == {NAMES[0]: "changed"}
    assert run_scan(videos, out).status == 0
    assert_true_events(results(out))


def test_calibration_passes_from_wave_to_wave_and_to_the_next_night(run_scan, videos, out, waves):
    run_scan(videos, out, config=IN_WAVES)
    write_video(videos / name_at("gate", 90), (5, 10))
    run_scan(videos, out, config=IN_WAVES)
    first, second, third, next_night = waves
    assert all(wave[0].keys() == {"gate", "yard"} for wave in waves[:3])  # in order of time
    assert not first[0]["gate"]
    assert second[0]["gate"] == first[1]["gate"]
    assert next_night[0]["gate"] == third[1]["gate"] != first[1]["gate"]


def test_a_damaged_calibration_is_learned_again(run_scan, videos, out):
    run_scan(videos / NAMES[0], out)
    (stored,) = (out / "_cameras").iterdir()
    stored.write_text("{")
    assert run_scan(videos, out).status == 0
    assert json.loads(stored.read_text())["camera"] == "gate"


def test_the_summary_names_silent_cameras(run_scan, videos, out):
    assert "no footage" not in run_scan(videos, out).stderr
    write_video(videos / name_at("gate", 2 * 86400), seconds=2)
    shutil.rmtree(videos / "yard")  # expired, and known only from the results
    summary = run_scan(videos, out).stderr
    assert "camera yard has delivered no footage since 2026-12-01 08:01 UTC" in summary
    assert "camera gate" not in summary


@pytest.mark.parametrize("after_commit", [False, True])
def test_a_resumed_run_ends_like_a_clean_one(
    run_scan, interrupt, videos, out, tmp_path, waves, after_commit
):
    totals = "SELECT videos, events, detector_calls, unchanged FROM scans"
    run_scan(videos, tmp_path / "clean", "--budget", 70, config=IN_WAVES)
    interrupt("--budget", 70, after_commit=after_commit)
    waves.clear()
    assert "Resumed" in run_scan(videos, out, "--budget", 70, config=IN_WAVES).stderr
    assert len(waves) == (1 if after_commit else 2)
    assert results(out) == results(tmp_path / "clean")
    assert select(out, totals) == select(tmp_path / "clean", totals)
    assert 0 < select(out, totals)[0]["detector_calls"] <= 70
    assert not any((out / "_runs").iterdir())


def test_a_resumed_run_reports_its_earlier_failures(run_scan, interrupt, videos, out):
    (videos / NAMES[0]).write_bytes(b"not a video")
    interrupt()
    resumed = run_scan(videos, out, config=IN_WAVES)
    assert resumed.status == 3
    assert f"failed: {videos / NAMES[0]}" in resumed.stderr


def test_new_videos_after_an_interruption_make_a_new_run(run_scan, interrupt, videos, out):
    interrupt("--budget", 40)
    write_video(videos / name_at("yard", 90))
    run_scan(videos, out, "--budget", 40, config=IN_WAVES)
    runs = select(out, "SELECT videos, detector_calls FROM scans ORDER BY started_at")
    assert [run["videos"] for run in runs] == [2, 5]
    assert all(0 < run["detector_calls"] <= 40 for run in runs)


def test_an_unwritable_out_stops_the_scan_before_it_starts(run_scan, videos, out):
    out.write_text("a file in the way")
    stopped = run_scan(videos, out)
    assert (stopped.status, stopped.opened_engine) == (1, False)
    assert stopped.stderr.startswith(f"error: cannot write {out}")
