"""The detector says what a thing is, and motion where its event ends."""

import numpy as np
import pytest

import dpa
from dpa.ask import close_ups
from dpa.detectors.interface import Box
from tests import clips
from tests.detectors.graphs import named, write_model
from tests.figures import PEOPLE, Figures, car, files, person
from tests.rig.archive import select
from tests.run.inline import scan_rows
from tests.scene import drawn

WALKS = [(20, 29), (101, 108), (200, 212)]


class SeesAGhost(Figures):
    def boxes(self, frame):
        yield from super().boxes(frame)
        if 115 <= frame.time_s < 195:
            yield Box("person", 0.9, 0.1, 0.1, 0.05, 0.2)


class SeesFaces(Figures):
    """A small part of each figure, and only in the middle of the picture."""

    def boxes(self, frame):
        figures = (box for box in super().boxes(frame) if 0.3 < box.x < 0.6)
        return (box._replace(h=box.h / 8) for box in figures if box.label == "person")


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    effects = *(person(*span) for span in WALKS), car(60, 66), car(160, 167)
    return files(tmp_path_factory.mktemp("street"), 240, 240, *effects)[0]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "red.onnx"
    return write_model(path, "yolov8", names=named("car", "person"), side=320)


def found(path, **settings):
    rows = scan_rows(path, find="person", **settings)
    spans = [(event["start_s"], event["end_s"]) for event in rows["events"]]
    return np.reshape(spans, (-1, 2)), rows["videos"][0]["detector_calls"]


@pytest.mark.parametrize(("kind", "most"), [("model", 13), ("detector", 20)])
def test_edges_are_as_good_as_a_dense_scans_for_a_few_looks_at_each_thing(
    street, model, kind, most
):
    detector = {kind: model if kind == "model" else PEOPLE[-1]}
    spans, calls = found(street, **detector)
    assert spans == pytest.approx(np.array(WALKS), abs=0.4)
    assert calls <= most


def test_only_real_looks_are_reported_as_looks(street, model):
    rows = scan_rows(street, find="person", model=model)
    looked = sum(run["end_s"] - run["start_s"] for run in rows["timeline"] if run["looked"])
    assert 3 * looked == pytest.approx(rows["videos"][0]["detector_calls"], rel=0.25)
    assert len(rows["detections"]) < rows["videos"][0]["detector_calls"]


def test_a_person_whom_motion_never_saw_is_one_event(street):
    spans, _ = found(street, detector=f"{__name__}:SeesAGhost")
    assert spans == pytest.approx(np.array([*WALKS[:2], (115, 195), WALKS[2]]), abs=0.4)


def test_a_part_of_a_thing_is_not_stretched_to_its_motion(street):
    detector = f"{__name__}:SeesFaces"
    dense, _ = found(street, detector=detector, planner="dense")
    assert len(dense) == len(WALKS)
    assert found(street, detector=detector)[0] == pytest.approx(dense, abs=0.7)


@pytest.mark.parametrize("stands_s", [40, 200])
def test_somebody_who_stands_still_stays_one_event(tmp_path, model, stands_s):
    def stands(picture, time_s):
        across = np.interp(time_s, [15, 19, 19 + stands_s, 23 + stands_s], [0.02, 0.5, 0.5, 0.98])
        if 15 <= time_s < 23 + stands_s:
            drawn.figure(picture, across, 0, 0.3, (220, 20, 20))
        return picture

    [path] = files(tmp_path, 240, 240, stands)
    assert found(path, model=model)[0] == pytest.approx(np.array([[15, 23 + stands_s]]), abs=0.4)


def test_a_region_cuts_inferred_events_as_it_cuts_seen_ones(street, model):
    left = {"model": model, "include": [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]}
    halves = [(start_s, (start_s + end_s) / 2) for start_s, end_s in WALKS]
    assert found(street, **left)[0] == pytest.approx(np.array(halves), abs=0.5)


@pytest.mark.parametrize("budget", [3, 9, 14])
def test_a_budget_counts_the_detectors_calls_and_not_motions(street, model, run_scan, out, budget):
    run_scan(street, out, "--find", "person", "--model", model, "--budget", budget)
    [scan] = select(out, "SELECT detector_calls, events FROM scans")
    assert 0 < scan["detector_calls"] <= budget
    assert scan["events"] == len(WALKS) or budget < 14


def test_a_tiny_person_in_a_large_picture_is_found_by_a_close_up(tmp_path):
    size, empty = (1920, 1080), drawn.yard((1920, 1080)).clip(0, 255).astype(np.uint8)

    def frames():
        for time_s in np.arange(0, 24, 1 / 2):
            picture, x = empty.copy(), round(900 + 20 * time_s)
            picture[600:640, x : x + 14] = (
                (220, 20, 20) if 8 <= time_s < 16 else picture[600:640, x : x + 14]
            )
            yield picture

    path = clips.save(
        tmp_path / "a.mp4", clips.encode(frames(), fps=2, options={"preset": "ultrafast"})
    )
    # Whole, the person would be two pixels wide.
    model = write_model(
        tmp_path / "m.onnx", "yolov8", names=named("person"), classes=1, side=320, least=8
    )
    rows = scan_rows(path, find="person", model=model)
    [event] = rows["events"]
    assert (event["start_s"], event["end_s"]) == pytest.approx((8, 16), abs=1)
    for box in rows["detections"]:
        area = np.multiply([box[key] for key in "xywh"], size * 2)
        assert area == pytest.approx((900 + 20 * box["time_s"], 600, 14, 40), abs=3)
    assert not dpa.scan_video(path, find="person", detector=f"{__name__}:WantsItWhole")


class WantsItWhole:
    def detect(self, frames):
        assert {frame.image.shape for frame in frames} == {(720, 1280, 3)}
        return [[] for _ in frames]


@pytest.mark.parametrize("seed", range(20))
def test_a_box_in_any_tile_comes_back_where_its_thing_is(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.choice([(1920, 1080), (1080, 1920), (1600, 1200), (1400, 1400)])
    canvas = [None, (416, 416), (640, 384)][seed % 3]
    scale = min(np.divide(canvas or (640, 640), (width, height)))
    picture, (x, y) = (
        np.zeros((height, width, 3), np.uint8),
        rng.integers(0, (width - 20, height - 40)),
    )
    picture[y : y + 40, x : x + 20] = 255
    whole = np.zeros((round(scale * height), round(scale * width), 3), np.uint8)
    area = x / width, y / height, 20 / width, 40 / height
    image, tiles = close_ups.montage(picture, whole, [area], canvas)
    rows, columns = np.nonzero(image[..., 0] > 180)
    size = image.shape[1::-1]
    assert size == canvas or not canvas
    seen = np.divide([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1], size * 2)
    [box] = close_ups.gathered([Box("person", 0.9, *seen)] * 2, tiles, size)
    assert np.multiply(box[2:], (width, height) * 2) == pytest.approx((x, y, 20, 40), abs=2.5)
