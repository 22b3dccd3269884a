import csv
import shutil

import av
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from dpa.errors import StorageError, UsageError, VideoError
from dpa.jobs.commands.attend import attend
from tests.attention.scenes import overlap, texture, with_object, write_video

STILL_FRAMES, FRAMES = 8, 30
SCENE = texture(np.random.default_rng(0), 120, 160, contrast=20)
PATCH = texture(np.random.default_rng(1), 40, 24, (220, 150, 130))


def left_edge(number):
    return 20 + 2 * (number - STILL_FRAMES)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """An empty scene, then an object crossing it."""
    pictures = [SCENE] * STILL_FRAMES
    pictures += [with_object(SCENE, PATCH, left_edge(n), 50) for n in range(STILL_FRAMES, FRAMES)]
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", pictures)


def run(*arguments):
    app = typer.Typer()
    app.command()(attend)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def rows(folder):
    with (folder / "focus.csv").open() as file:
        reader = csv.DictReader(file)
        assert reader.fieldnames == ["frame", "time_s", "x", "y", "w", "h"]
        return {int(row.pop("frame")): [float(cell) for cell in row.values()] for row in reader}


@pytest.fixture(scope="module")
def out(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out") / "new" / "folder"
    result = run(clip, "--out", folder)
    assert (result.exit_code, result.stdout) == (0, "")
    return folder


def test_the_table_follows_the_object_and_skips_still_frames(out):
    found = rows(out)
    assert min(found) >= STILL_FRAMES
    for number in range(STILL_FRAMES + 2, FRAMES):
        time_s, *focus = found[number]
        assert time_s == pytest.approx(number / 25)
        assert overlap(focus, SCENE, left_edge(number), 50, 24, 40) > 0.6


def test_the_movie_has_four_rows_in_a_form_that_browsers_play(out):
    assert sorted(path.name for path in out.iterdir()) == ["attention.mp4", "focus.csv"]
    data = (out / "attention.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(out / "attention.mp4") as file:
        codec = file.streams.video[0].cctx
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        frames = list(file.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(FRAMES) / 25)
    picture, *derived = np.split(frames[-1].to_ndarray(format="rgb24"), 4)
    on_object, elsewhere = np.s_[113:202, 140:193], np.s_[113:202, 260:]
    assert picture[on_object].mean(axis=(0, 1)) == pytest.approx(PATCH.mean(axis=(0, 1)), abs=5)
    for row in derived:
        assert row[on_object].mean() > 2 * row[elsewhere].mean() + 10


def test_a_time_range_keeps_the_videos_numbering(clip, out, tmp_path):
    run(clip, "--out", tmp_path, "--start", "0.6", "--end", "0:00.8")
    found = rows(tmp_path)
    assert list(found) == [15, 16, 17, 18, 19]
    assert found[15] == pytest.approx(rows(out)[15], abs=0.02)


def test_a_cameras_excluded_region_draws_no_focus(clip, tmp_path):
    config = tmp_path / "dpa.toml"
    config.write_text("[cameras.gate]\nexclude = [[[0, 0.3], [1, 0.3], [1, 1], [0, 1]]]")
    run(clip, "--out", tmp_path, "--start", "1", "--config", config, "--camera", "gate")
    assert rows(tmp_path) == {}


def test_a_video_on_s3_gives_the_same_table(clip, out, minio, bucket, tmp_path):
    minio.upload(clip.parent, bucket)
    config = tmp_path / "dpa.toml"
    config.write_text(f'[s3]\nendpoint_url = "{minio.endpoint}"')
    run(f"{bucket}/{clip.name}", "--out", tmp_path, "--config", config)
    assert rows(tmp_path) == rows(out)


def test_a_video_of_one_tiny_frame(tmp_path):
    video = write_video(tmp_path / "dot.mp4", [np.zeros((2, 2, 3), np.uint8)])
    assert run(video, "--out", tmp_path).exit_code == 0
    assert rows(tmp_path) == {}


def test_damaged_frames_are_left_out_with_status_3(clip, tmp_path):
    with av.open(clip) as file:
        packet = list(file.demux(video=0))[14]
    data = bytearray(clip.read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    damaged = tmp_path / "damaged.mp4"
    damaged.write_bytes(data)
    result = run(damaged, "--out", tmp_path)
    assert result.exit_code == 3
    assert "damaged frames" in result.stderr
    found = rows(tmp_path)
    assert 14 not in found
    assert 25 in found

    with pytest.raises(VideoError, match=r"damaged\.mp4: every frame"):
        run(damaged, "--out", tmp_path, "--start", "0.6", "--end", "0.7")
    assert rows(tmp_path) == found


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--start", "noon"], "expected an offset"),
        (["--start", "2", "--end", "1"], "must be later"),
        (["--start", "1:00"], "its last is at 1.16 s"),
        (["--camera", "gate"], "no table"),
        (["--out", "s3://bucket/prefix"], "local folder"),
        (["--out", __file__], "is a file"),
    ],
)
def test_wrong_usage_names_its_cause(clip, tmp_path, options, cause):
    with pytest.raises(UsageError, match=cause):
        run(clip, "--out", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_a_missing_video_and_a_folder_that_cannot_be_made(clip, tmp_path):
    with pytest.raises(UsageError, match="no file at"):
        run(tmp_path / "absent.mp4", "--out", tmp_path)
    with pytest.raises(StorageError, match="cannot write to"):
        run(clip, "--out", clip / "below-a-file")


@pytest.mark.browser
def test_the_movie_plays_to_its_end_in_chromium(out, tmp_path):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    page_file = tmp_path / "page.html"
    page_file.write_text(f'<video muted autoplay src="{(out / "attention.mp4").as_uri()}"></video>')
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(page_file.as_uri())
        page.wait_for_function("document.querySelector('video').ended")
        shown = page.locator("video").evaluate("v => [v.videoWidth, v.videoHeight, v.duration]")
    assert shown == pytest.approx([360, 1080, FRAMES / 25], abs=0.01)
