import csv
import sys
from collections import Counter
from types import ModuleType

import av
import numpy as np
import pytest

from dpa.detectors.interface import Box
from dpa.errors import DpaError, UsageError
from dpa.evaluation.comparison import PLANNERS
from dpa.jobs.commands.evaluate import evaluate
from dpa.jobs.commands.fit import fit
from dpa.planners.fitted import load_fitted
from dpa.settings import Settings
from tests.chain.scenes import presence

EVENTS_S = [(8, 14), (30, 39)]
SECONDS, FPS = 50, 6


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Two cameras, each passed twice by a white square."""
    folder = tmp_path_factory.mktemp("archive")
    rows = ["uri,start_s,end_s"]
    for camera in ("gate", "yard"):
        (folder / "videos" / camera).mkdir(parents=True)
        rows += [f"{camera}/clip.mp4,{start},{end}" for start, end in EVENTS_S]
        with av.open(folder / "videos" / camera / "clip.mp4", "w") as container:
            stream = container.add_stream("libx264", FPS, {"g": "12", "preset": "ultrafast"})
            stream.cctx.width, stream.cctx.height = 96, 64
            for index in range(SECONDS * FPS):
                picture = np.full((64, 96, 3), 60, np.uint8)
                for start, end in EVENTS_S:
                    if start <= index / FPS < end:
                        left = index - start * FPS
                        picture[20:44, left : left + 24] = 255
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
            container.mux(stream.encode())
    (folder / "truth.csv").write_text("\n".join(rows))
    return folder


class Bright:
    seen = Counter()  # noqa: RUF012  (a process keeps its detector from one test to the next)

    def detect(self, frames):
        self.seen.update((frame.uri, frame.time_s) for frame in frames)
        box = Box("motion", 1.0, 0.1, 0.1, 0.5, 0.5)
        return [[box] if frame.image.max() > 200 else [] for frame in frames]


@pytest.fixture
def seen(monkeypatch):
    """How often the detector `counting:Bright` saw each frame."""
    module = ModuleType("counting")
    module.Bright = Bright
    monkeypatch.setitem(sys.modules, "counting", module)
    Bright.seen.clear()
    return Bright.seen


def results(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_trace_gives_every_planner_at_every_budget(tmp_path):
    (tmp_path / "trace.txt").write_text("".join(map(str, presence(2000, 0).astype(int))) + "\n")
    evaluate(str(tmp_path / "out"), trace=str(tmp_path / "trace.txt"))
    rows = results(tmp_path / "out")
    assert list(rows[0]) == ["planner", "budget", "calls", "frame_error", "event_recall", "ap11"]
    budgets = ["0.025", "0.05", "0.1", "0.15", "0.2", "0.25"]
    expected = [(name, budget) for name in PLANNERS[:-1] for budget in budgets] + [("dense", "1")]
    assert [(row["planner"], row["budget"]) for row in rows] == expected
    assert all(float(row["calls"]) <= float(row["budget"]) for row in rows)
    assert list(rows[-1].values())[2:] == ["1", "0", "1", "1"]
    assert (tmp_path / "out" / "event_recall.png").read_bytes().startswith(b"\x89PNG")


def test_labelled_footage_shows_each_frame_to_the_detector_once(archive, seen, tmp_path):
    labels = tmp_path / "truth.csv"
    labels.write_text((archive / "truth.csv").read_text() + "\ngate/clip.mp4,43,48")
    options = {"labels": str(labels), "detector": "counting:Bright", "budget": ["20%,none"]}
    evaluate(str(tmp_path), [str(archive / "videos")], **options)
    assert len(seen) == 2 * SECONDS * 3 and set(seen.values()) == {1}
    dense = results(tmp_path)[-1]
    assert float(dense["event_recall"]) == 0.8  # the detector cannot see the added event
    assert float(dense["frame_error"]) == pytest.approx(0.05)


def test_without_labels_a_sample_is_scored_against_the_detector(archive, seen, tmp_path):
    options = {"detector": "counting:Bright", "planner": ["priced"], "budget": ["30%"]}
    evaluate(str(tmp_path), [str(archive / "videos")], minutes=0.5, **options)
    assert len({uri for uri, _ in seen}) == 1
    assert [(row["frame_error"], row["event_recall"]) for row in results(tmp_path)] == [("0", "1")]


def test_fitted_models_serve_every_planner(archive, seen, tmp_path):
    chain, videos = str(tmp_path / "models" / "chain.json"), [str(archive / "videos")]
    options = {"labels": str(archive / "truth.csv"), "detector": "counting:Bright"}
    fit(videos, out=chain, **options)
    assert 0 < len(seen) < 0.15 * 2 * SECONDS * 3
    models = [load_fitted(chain, Settings(planner=name))["motion"] for name in PLANNERS]
    assert {model.structure for model in models} == {"coupled", "autoregressive", "dense"}

    evaluate(str(tmp_path), videos, chain=chain, planner=["priced,dpa"], budget=["15%"], **options)
    assert [row["event_recall"] for row in results(tmp_path)] == ["1", "1"]

    fit(videos, out=chain, planner=["dpa"], plain_hmm=True, **options)
    assert load_fitted(chain, Settings(planner="dpa"))["motion"].structure == "independent"


def test_unreadable_footage_is_named(seen, tmp_path, capsys):
    (tmp_path / "bad.mp4").write_bytes(b"not a video")
    with pytest.raises(DpaError, match="none of the footage"):
        evaluate(str(tmp_path / "out"), [str(tmp_path / "bad.mp4")], detector="counting:Bright")
    assert "bad.mp4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("0102", {}, "byte 4 is '2'"),
        ("\n", {}, "is empty"),
        ("01", {"trace": "absent.txt"}, "cannot read the trace"),
        ("01", {"trace": None}, "either footage"),
        ("01", {"sources": ["clip.mp4"]}, "either footage"),
        ("01", {"labels": "truth.csv"}, "its own truth"),
        ("01", {"planner": ["best"]}, "no planner 'best'"),
        ("01", {"budget": ["5%,0.1"]}, "--budget 0.1"),
        ("01", {"flip": 10}, "--flip 10"),
        ("01", {"out": "trace.txt"}, "cannot make the folder"),
        ("01", {"out": "s3://bucket/out"}, "local disk"),
    ],
)
def test_mistakes_are_named_before_any_work(text, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trace.txt").write_text(text)
    with pytest.raises(UsageError, match=message):
        evaluate(**{"out": "out", "trace": "trace.txt"} | options)
    assert not (tmp_path / "out").exists()
