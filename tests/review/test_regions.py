import shutil

import cv2
import pytest

from dpa.errors import UsageError, VideoError
from dpa.review.region_picture import MARGIN
from tests.results.sample import run
from tests.review.sources import number_in

CONFIG = """
[cameras.gate]
include = [[[0.3, 0.5], [1, 0.5], [1, 1], [0.3, 1]]]
exclude = [[[0.8, 0.7], [1, 0.7], [1, 1], [0.8, 1]]]
"""


def drawn(path):
    return cv2.imread(str(path))[MARGIN:-MARGIN, MARGIN:-MARGIN, ::-1]


def test_the_chosen_moment_is_drawn_upright_under_a_grid(sources, tmp_path):
    run("regions", sources["turned.mp4"], "--out", tmp_path / "a.png", "--at", 4.2)
    picture = drawn(tmp_path / "a.png")
    assert picture.shape == (720, 1280, 3) and number_in(picture) == 42
    assert picture[440:480, 767].std() > 100 > 5 > picture[440:480, 760].std()  # x = 0.6


@pytest.mark.parametrize(("camera", "has_regions"), [("gate", True), ("yard", False)])
def test_only_the_videos_own_camera_is_shaded(sources, tmp_path, camera, has_regions):
    (tmp_path / "dpa.toml").write_text(CONFIG)
    source = shutil.copy(sources["b-frames.mp4"], tmp_path / f"{camera}_20261201080000.mp4")
    result = run("regions", source, "--out", tmp_path / "a.png", "--config", tmp_path / "dpa.toml")
    picture = drawn(tmp_path / "a.png")

    def is_shaded(x, y):
        return picture[round(y * 720) :, round(x * 1280) :][:20, :20].mean() < 70

    assert not is_shaded(0.52, 0.82)
    assert is_shaded(0.12, 0.62) == is_shaded(0.92, 0.82) == has_regions
    assert ("but not yard" in result.stderr) != has_regions


@pytest.mark.parametrize(
    ("video", "options", "error", "message"),
    [
        ("a.mp4", ["--out", "a.mp4"], UsageError, "must end in .png"),
        ("a.mp4", ["--out", "a.png", "--at", "13"], UsageError, "lasts 12.0 s"),
        ("a.mp4", ["--out", "a.png", "--at", "nan"], UsageError, "lasts 12.0 s"),
        (".", ["--out", "a.png"], UsageError, "takes one video"),
        ("empty.mp4", ["--out", "a.png"], VideoError, "empty.mp4: the file is empty"),
    ],
)
def test_bad_input_is_explained(sources, tmp_path, monkeypatch, video, options, error, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(sources["b-frames.mp4"], "a.mp4")
    (tmp_path / "empty.mp4").touch()
    with pytest.raises(error, match=message):
        run("regions", video, *options)
    assert not (tmp_path / "a.png").exists()


@pytest.mark.parametrize(
    ("ends", "side"), [("[0.55, 0.6], [0.55, 1]", 1), ("[0.55, 1], [0.55, 0.6]", -1)]
)
def test_a_lines_arrow_points_forward(sources, tmp_path, ends, side):
    (tmp_path / "dpa.toml").write_text(
        f"lines.door = [{ends}]\nzones.till = [[0, 0], [0.2, 0], [0, 0.2]]"
    )
    done = run(
        "regions",
        sources["b-frames.mp4"],
        "--out",
        tmp_path / "a.png",
        "--config",
        tmp_path / "dpa.toml",
    )
    row = drawn(tmp_path / "a.png")[575].astype(int)
    ahead, behind = (row[703 + way * 20] for way in (side, -side))
    assert ahead[0] - ahead[1] > 80 > behind[0] - behind[1]
    assert "1 line and 1 zone" in done.stderr
