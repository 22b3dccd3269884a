"""dpa export --as clips and --as summary, and reading only the ranges that are needed."""

import hashlib
import json
from datetime import timedelta

import av
import numpy as np
import pytest

from dpa.archive.listing import list_videos
from dpa.errors import DpaError, UsageError
from dpa.results.query import connect
from dpa.review.formats.summary import frame_counts
from dpa.review.scanned import open_scanned, scanned_videos
from dpa.settings import S3Settings
from dpa.storage.local import LocalStore
from dpa.storage.stores import store_for
from dpa.video.access import open_video
from tests import clips
from tests.results import sample
from tests.results.sample import at, run
from tests.review.sources import BEEP_S, FPS, KINDS, SECONDS, number_in, rows_for, write_source
from tests.review.test_clips import frames_of

H265 = {"codec": "libx265", **clips.x265("keyint=20:no-open-gop=1")}


def two_files(folder, spans, name="b-frames.mp4", first=SECONDS * FPS, later_s=SECONDS, **second):
    """The second file's frames are numbered on from `first`."""
    how = H265 if name == "h265.mp4" else KINDS[name][0]
    paths = (
        write_source(folder / f"1-{name}", **how),
        write_source(folder / f"2-{name}", first=first, **how | second),
    )
    starts = at("01T08:00"), at("01T08:00") + timedelta(seconds=later_s)
    sample.commit(
        sample.new_folder(folder / "out"),
        *(rows_for(*own[:2], *own[2]) for own in zip(paths, starts, spans, strict=True)),
    )
    return paths


def export(folder, *options, kind="clips"):
    result = run("export", folder / "out", "--as", kind, "--to", folder / "to", *options)
    name = "manifest.json" if kind == "clips" else "dpa-summary.json"
    return json.loads((folder / "to" / name).read_text()), result.stderr


def assert_frames(path, frames):
    times_s, numbers = zip(*frames_of(path), strict=True)
    assert numbers[: len(frames)] == tuple(frames) and len(numbers) <= len(frames) + 3
    assert times_s[: len(frames)] == pytest.approx(np.arange(len(frames)) / FPS, abs=2e-3)


@pytest.mark.parametrize("name", [*KINDS, "h265.mp4"])
def test_an_incident_across_files_is_one_clip_with_every_frame_once(tmp_path, name):
    paths = two_files(tmp_path, [[(6.5, 12)], [(0, 4.5)]], name, later_s=SECONDS + 1)
    [clip] = export(tmp_path, "--tz", "Europe/Paris")[0]["clips"]
    path = tmp_path / "to" / clip["file"]
    assert_frames(path, range(45, 185))
    assert clip["file"] == f"gate_2026-12-01_09-00-06_motion_{clip['event_id']}.mp4"
    assert clip["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert clip["reencoded"] != KINDS.get(name, (H265, True))[1]
    assert [(s["uri"], s["start_s"], s["end_s"], s["clip_offset_s"]) for s in clip["sources"]] == [
        (str(paths[0]), 4.5, 12, 0),
        (str(paths[1]), 0, 6.5, 7.5),
    ]
    if "sound" in KINDS.get(name, [{}])[0]:
        with av.open(str(path)) as file:
            frames = list(file.decode(audio=0))
        loud = np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames])) > 0.3
        loud_s = frames[0].time + np.flatnonzero(loud)[[0, -1]] / frames[0].sample_rate + 4.5
        assert loud_s == pytest.approx((BEEP_S[0], SECONDS + BEEP_S[1]), abs=0.03)


@pytest.mark.parametrize(
    ("spans", "how", "frames"),
    [
        ([[], [(0.5, 3)]], {"later_s": 11}, range(105, 170)),  # only the padding is in the first
        ([[(5, 11)], []], {}, range(30, 130)),
        ([[], [(0.5, 3)]], {"later_s": 60}, range(120, 170)),  # no footage joins on
        ([[(8, 12)], [(0, 6)]], {"later_s": 9, "first": 90}, range(60, 170)),  # they overlap
        ([[(8, 12)], [(0, 2)]], {"codec": "mpeg4"}, range(60, 160)),
    ],
)
def test_padding_overlaps_and_a_change_of_codec(tmp_path, spans, how, frames):
    two_files(tmp_path, spans, **how)
    [clip] = export(tmp_path)[0]["clips"]
    assert_frames(tmp_path / "to" / clip["file"], frames)


def test_what_is_missing_is_said_and_earlier_exports_stay_listed(tmp_path):
    paths = two_files(tmp_path, [[(2, 3), (9, 12)], [(0, 2)]])
    export(tmp_path, "--until", "2026-12-01T08:00:05")
    paths[0].unlink()
    manifest, messages = export(tmp_path, "--since", "2026-12-01T08:00:05")
    early, late = manifest["clips"]
    assert not early["missing"] and late["missing"][0]["uri"] == str(paths[0])
    assert "a part is missing: the video has been moved or deleted" in messages
    assert_frames(tmp_path / "to" / late["file"], range(120, 160))
    assert [entry.uri for entry in list_videos([str(tmp_path)], None, S3Settings())[0]] == [
        str(paths[1])
    ]
    paths[1].unlink()
    with pytest.raises(DpaError, match="no clip: the video has been moved"):
        export(tmp_path)
    (tmp_path / "to/manifest.json").write_text("[]")
    with pytest.raises(UsageError, match="left alone"):
        export(tmp_path)


def test_a_cameras_name_stays_in_the_folder(sources, tmp_path):
    rows = rows_for(sources["b-frames.mp4"], None, (2, 4), camera="-../../门" * 40 + "$(x)\n")
    sample.commit(sample.new_folder(tmp_path / "out"), rows)
    [clip] = export(tmp_path)[0]["clips"]
    assert {path.name for path in (tmp_path / "to").iterdir()} == {"manifest.json", clip["file"]}
    assert clip["file"].replace("_", "").replace("-", "").removesuffix(".mp4").isalnum()


def test_a_summary_shows_each_event_in_order_with_its_camera_and_time(sources, tmp_path):
    sample.commit(
        sample.new_folder(tmp_path / "out"),
        rows_for(sources["turned.mp4"], at("01T08:00"), (1, 3), (8, 9), camera="entrée"),
        rows_for(sources["vp9.webm"], at("01T08:00"), (4, 6), camera="yard"),
        sample.video("gone/1", at("01T09:00"), (1, 2)),
    )
    events, messages = export(tmp_path, kind="summary")
    assert [event.get("summary_offset_s") for event in events] == [0, 2, 4, None]
    assert "left out: the video has been moved" in messages
    with av.open(str(tmp_path / "to/dpa-summary.mp4")) as file:
        frames = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    numbers = [number_in(frame[:-32]) for frame in frames]
    assert numbers == sorted(numbers) and len(numbers) == 60
    assert set(numbers) >= {*range(11, 30), *range(41, 60), *range(81, 90)}
    first, same_second, next_second, other = (frames[n][-32:, :, 0] > 128 for n in (1, 8, 14, 26))
    assert first.sum() > 500 and (first != same_second).sum() < 20 < (first != next_second).sum()
    assert (first != other)[:, :60].sum() > 100  # the camera's name


@pytest.mark.parametrize("count", [3, 50, 240, 1000])
def test_a_summary_lasts_two_minutes_unless_its_events_are_too_few_or_too_many(count):
    lengths_s = np.random.default_rng(count).exponential(10, count) + 0.1
    counts = np.array(frame_counts(lengths_s))
    expected_s = min(lengths_s.clip(0.5).sum(), max(120, count / 2))
    assert expected_s - count / 12 <= counts.sum() / 12 <= expected_s + 1e-6
    assert counts.min() >= 6 and (np.diff(counts[np.argsort(lengths_s)]) >= 0).all()


@pytest.mark.parametrize("container", ["mp4", "mpegts"])
def test_the_stored_index_of_a_video_in_parts_gives_its_frames(run_scan, tmp_path, container):
    data = clips.encode(
        clips.pictures(130, [(60, 70)]), container, options={"x264-params": "open-gop=1"}
    )
    path = clips.save(tmp_path / "in/gate/a.mp4", data)
    run_scan(path, tmp_path / "out", config="part_s = 40")
    with connect(tmp_path / "out") as connection:
        [file] = scanned_videos(connection, str(tmp_path / "out"), "true").values()
    assert any("3of3" in entry.uri for entry in LocalStore().list(file.folder))
    with open_scanned(file, S3Settings()) as stored, open_video(str(path)) as swept:
        assert not stored.reader.bytes_read
        assert stored.index.times_s == pytest.approx(swept.index.times_s)
        wanted = range(0, 1300, 7)
        for (_, ours), (_, theirs) in zip(
            *(v.pictures(wanted, 10**6) for v in (stored, swept)), strict=True
        ):
            assert (ours == theirs).all()


@pytest.mark.parametrize(
    "command", [("report", "--clips"), ("export", "--as", "clips"), ("export", "--as", "summary")]
)
def test_only_the_ranges_needed_are_fetched(run_scan, minio, proxy, bucket, tmp_path, command):
    pictures = clips.pictures(240, [(100, 104)], (320, 192))
    data = clips.encode(pictures, options={"crf": "16", "preset": "ultrafast"})
    store_for(bucket, minio.settings).write(f"{bucket}/in/gate/a.mp4", data)
    config = f'[s3]\nendpoint_url = "{proxy.endpoint}"'
    assert run_scan(f"{bucket}/in", tmp_path / "out", config=config).status == 0
    proxy.requests.clear()
    options = "--to", tmp_path / "to", "--config", tmp_path / "settings.toml"
    assert "warning" not in run(command[0], tmp_path / "out", *command[1:], *options).stderr
    assert list((tmp_path / "to").rglob("*.mp4"))
    assert 0 < proxy.bytes_read(f"{bucket.removeprefix('s3:/')}/in/") < len(data) / 8
