import os
import shutil
import signal

import cv2
import numpy as np
import pytest

from dpa.archive.listing import list_videos
from dpa.archive.period import Period
from dpa.errors import UsageError
from dpa.review.build import write_report
from dpa.review.media import render_source
from dpa.settings import Settings
from dpa.storage.stores import store_for
from tests.results import sample
from tests.results.sample import at
from tests.review.sources import HEIGHT, WIDTH, data_of, number_in, report_of, rows_for


def picture_at(report, name):
    return cv2.imread(str(report.page.parent / name))[..., ::-1]


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def media_of(report):
    events = data_of(report.page)["events"]
    names = {event[key] for event in events for key in ("picture", "crop") if key in event}
    return names | {f"{min(names).partition('/')[0]}/{own}" for own in (".dpa-report", "rows.js")}


def test_pictures_are_the_best_frames_upright_with_their_boxes(sources, tmp_path):
    names = ["b-frames.mp4", "turned.mp4", "squeezed.mp4", "no-timestamps.h264"]
    videos = [rows_for(sources[name], at("01T08:00"), (2.3, 5), (7, 9)) for name in names]
    report = report_of(tmp_path, *videos)
    events = data_of(report.page)["events"]
    assert len(events) == report.pictures == 8
    for event in events:
        picture = picture_at(report, event["picture"])
        assert picture.shape == (HEIGHT, WIDTH, 3)
        assert number_in(picture) == round(10 * (event["start"] + 1))
        red, _, blue = picture[round(0.75 * HEIGHT), WIDTH // 2].astype(int)
        assert red > blue + 60  # the box's left side
        crop = picture_at(report, event["crop"])
        assert np.mean((crop[..., 0] > 180) & (crop[..., 1] < 60)) > 0.6  # the focus is on red


def render_or_crash(job):
    media = render_source(job)
    if job.file.uri.endswith("crash.mp4"):
        os.kill(os.getpid(), signal.SIGKILL)
    return media


def test_a_moved_changed_or_crashing_source_costs_only_its_pictures(sources, tmp_path, monkeypatch):
    monkeypatch.setattr("dpa.review.build.render_source", render_or_crash)
    names = ["moved", "changed", "crash", "sound"]
    paths = [shutil.copy(sources["b-frames.mp4"], tmp_path / f"{name}.mp4") for name in names]
    videos = [rows_for(path, at(f"0{day}T08:00"), (2, 5)) for day, path in enumerate(paths, 1)]
    paths[0].unlink()
    shutil.copy(sources["turned.mp4"], paths[1])
    report = report_of(tmp_path, *videos)
    *lost, kept = data_of(report.page)["events"]
    for event, name, warning in zip(lost, names, report.warnings, strict=False):
        assert name in event["note"] and f"{name}.mp4" in warning and "picture" not in event
    assert files_in(report.page.parent) == {"index.html", *media_of(report)}
    assert "picture" in kept


def test_a_new_report_replaces_the_old_and_nothing_else(sources, tmp_path):
    first = report_of(tmp_path, rows_for(sources["b-frames.mp4"], None, (2, 4), (6, 8)), clips=True)
    folder = first.page.parent
    old_media = min(media_of(first)).partition("/")[0]
    mine = {"notes.txt", "event-000001.jpg", f"{old_media}/suspect.jpg", "old/event-000001.mp4"}
    for name in mine:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    (folder / "dpa-media-0123456789ab").symlink_to(folder / "old")
    second = report_of(tmp_path, rows_for(sources["b-frames.mp4"], None, (2, 4)))
    assert second.pictures == 1
    assert files_in(folder) == {"index.html", *mine, *media_of(second)}


def test_a_scan_does_not_take_clips_for_footage(sources, tmp_path):
    source = shutil.copy(sources["b-frames.mp4"], tmp_path)
    assert report_of(tmp_path, rows_for(source, None, (2, 4)), clips=True).clips == 1
    videos, _ = list_videos([str(tmp_path)], None, Settings().s3)
    assert [entry.uri for entry in videos] == [source]


def test_an_interrupted_report_leaves_the_earlier_one_whole(sources, tmp_path, monkeypatch):
    rows = rows_for(sources["b-frames.mp4"], None, (2, 4))
    folder = report_of(tmp_path, rows).page.parent
    before = {name: (folder / name).read_bytes() for name in files_in(folder)}

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("dpa.review.build.render_page", interrupt)
    with pytest.raises(KeyboardInterrupt):
        report_of(tmp_path, rows)
    assert {name: (folder / name).read_bytes() for name in files_in(folder)} == before


@pytest.mark.parametrize(
    ("out", "to", "message"),
    [
        ("out", "site", "is not a dpa report"),
        ("out", "site/index.html", "is a file"),
        ("out", "s3://bucket/report", "must be a local folder"),
        ("nowhere", "new", "no results in"),
    ],
)
def test_wrong_places_are_refused_before_anything_is_written(
    tmp_path, monkeypatch, out, to, message
):
    monkeypatch.chdir(tmp_path)
    sample.new_folder("out")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("<h1>Mine</h1>")
    with pytest.raises(UsageError, match=message):
        sample.run("report", out, "--to", to)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "site"]
    assert (tmp_path / "site/index.html").read_text() == "<h1>Mine</h1>"


def test_the_command_filters_and_pads(sources, tmp_path):
    sample.commit(
        sample.new_folder(tmp_path / "out"),
        rows_for(sources["b-frames.mp4"], at("01T21:30"), (4, 6)),
        rows_for(sources["turned.mp4"], at("01T12:00"), (4, 6)),
        rows_for(sources["g711.mov"], at("01T21:30"), (4, 6), camera="yard"),
    )
    (tmp_path / "dpa.toml").write_text("clip_padding_s = 0.5")
    result = sample.run(
        *("report", tmp_path / "out", "--to", tmp_path / "report", "--clips", "--camera", "gate"),
        *("--hours", "22:00-06:00", "--tz", "Europe/Paris", "--config", tmp_path / "dpa.toml"),
    )
    assert result.exit_code == 0 and "1 event, 1 picture, 1 clip" in result.stderr
    [event] = data_of(tmp_path / "report/index.html")["events"]
    assert event["clip"] == pytest.approx((3.5, 6.5))
    assert "2026-12-01 22:30:04+01:00" in next(tmp_path.rglob("rows.js")).read_text()


def test_results_and_sources_on_s3(sources, tmp_path, minio, bucket):
    store, uri = store_for(bucket, minio.settings), f"{bucket}/gate/a #1.ts"
    store.write(uri, sources["stream.ts"].read_bytes())
    folder = sample.new_folder(f"{bucket}/out", minio.settings)
    sample.commit(folder, rows_for(uri, at("01T08:00"), (4, 6), store=store))
    report = write_report(folder.uri, tmp_path, Settings(s3=minio.settings), Period(), clips=True)
    [event] = data_of(report.page)["events"]
    assert report.clips == 1 and number_in(picture_at(report, event["picture"])) == 50
