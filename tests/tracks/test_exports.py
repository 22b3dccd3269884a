"""Each format against its reader, or the rules of its specification."""

import json
import shutil

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO

from dpa.errors import UsageError
from tests.figures import RED
from tests.results.sample import FORMAT_1, at, commit, failed, new_folder, run, tracked_video, video
from tests.rig.archive import select


def test_mot_has_a_box_on_every_frame_of_a_track_and_one_id_across_files(tracked, gate, tmp_path):
    run("export", tracked, "--as", "mot", "--to", tmp_path)
    paths = [tmp_path / "gate" / f"{path.stem}.txt" for path in gate]
    assert sorted(tmp_path.rglob("*.*")) == paths and not paths[-1].read_text()
    rows = np.vstack(
        [
            np.loadtxt(path, delimiter=",") + np.eye(9)[0] * 150 * n
            for n, path in enumerate(paths[:-1])
        ]
    )
    assert (rows[:, 6] > 0).all() and (rows[:, 7:] == 1).all()  # not ignored, pedestrian, visible
    assert (np.diff(rows[:, 0]) >= 0).all()
    first, _, long = (rows[rows[:, 1] == number] for number in (1, 2, 3))
    assert (np.diff(long[:, 0]) == 1).all() and len(long) > 46 * 5
    across = np.interp((first[:, 0] - 1) / 5, (4, 12), (0.02, 0.98))
    # An arm widens a box now and then; being a frame off would be 7.7 pixels throughout.
    errors = np.abs(first[:, 2] + first[:, 4] / 2 - 320 * across)
    assert errors.mean() < 1 and errors.max() < 5


def test_coco_is_read_by_its_own_tools_and_its_boxes_lie_on_its_frames(tracked, tmp_path):
    run("export", tracked, "--as", "coco", "--to", tmp_path, "--since", "2026-12-01T08:00:40")
    coco = COCO(tmp_path / "labels.json")
    later = "FROM detections JOIN videos USING (uri) WHERE epoch(recorded_at) % 3600 + time_s >= 40"
    assert (
        len(coco.getAnnIds(catIds=coco.getCatIds(["person"]))) == len(select(tracked, later)) > 20
    )
    for image in coco.loadImgs(coco.getImgIds()):
        picture = cv2.imread(str(tmp_path / "data" / image["file_name"]))[..., ::-1].astype(int)
        assert picture.shape[:2] == (image["height"], image["width"])
        for x, y, w, h in (box["bbox"] for box in coco.imgToAnns[image["id"]]):
            assert picture[round(y + h * 0.7), round(x + w / 2)] == pytest.approx(RED, abs=45)


def test_coco_keeps_the_boxes_of_a_video_that_is_gone(tmp_path):
    folder = new_folder(tmp_path / "out")
    commit(folder, video("gate/1", at("01T08:00"), (1, 2), width=320, height=240))
    done = run("export", folder.uri, "--as", "coco", "--to", tmp_path / "to")
    assert "no frames from 1 video: the video has been moved" in done.stderr
    assert len(COCO(tmp_path / "to/labels.json").anns) == 1


def test_megadetector_follows_its_specification(tracked, gate, tmp_path):
    folder = new_folder(shutil.copytree(tracked, tmp_path / "out"))
    broken = failed("gate/x", at("01T09:00"), find="person")
    broken["videos"][0]["uri"] = str(gate[0].with_name("broken.mp4"))
    commit(folder, broken)
    run("export", folder.uri, "--as", "megadetector", "--to", tmp_path)
    results = json.loads((tmp_path / "megadetector.json").read_text())
    assert results["info"]["format_version"] == "1.4"
    assert results["detection_categories"] == {"1": "animal", "2": "person", "3": "vehicle"}
    *read, unread = results["images"]
    assert [image["file"] for image in read] == [f"gate/{path.name}" for path in gate]
    assert (unread["failure"], unread["detections"], read[-1]["detections"]) == (
        "no video stream",
        None,
        [],
    )
    boxes = [box for image in read for box in image["detections"]]
    assert len(boxes) == len(select(tracked, "FROM detections"))
    assert {(image["frame_rate"], type(image["frame_rate"])) for image in read} == {(5, float)}
    for box in boxes:
        x, y, w, h = box["bbox"]
        assert (box["category"], box["conf"]) == ("2", 0.9) and 0 <= box["frame_number"] < 150
        assert 0 <= x < x + w <= 1.0001 and 0 <= y < y + h <= 1.0001


def test_mot_needs_tracks(tmp_path):
    with pytest.raises(UsageError, match="scan with --tracks"):
        run("export", FORMAT_1, "--as", "mot", "--to", tmp_path)


def test_a_box_with_no_frame_number_gets_one_from_its_time(tmp_path):
    folder = new_folder(tmp_path / "out")
    commit(folder, video("gate/1", at("01T08:00"), (4, 5), frames_total=600))
    run("export", folder.uri, "--as", "megadetector", "--to", tmp_path)
    [image] = json.loads((tmp_path / "megadetector.json").read_text())["images"]
    assert [box["frame_number"] for box in image["detections"]] == [40]


def test_names_stay_in_the_folder_and_apart(tmp_path):
    folder = new_folder(tmp_path / "out")
    names = "../a/08", "../b/08"
    commit(
        folder,
        *(tracked_video(name, at(f"0{n}T08:00"), find="boat") for n, name in enumerate(names, 1)),
    )
    run("export", folder.uri, "--as", "mot", "--to", tmp_path / "to")
    assert len(list(tmp_path.glob("to/_/08-*.txt"))) == 2
    assert (tmp_path / "to/labels.txt").read_text().splitlines()[12:] == ["boat"]
