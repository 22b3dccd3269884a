import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dpa.ask.shipping import received, ship
from dpa.detectors.catalog import load_detector, prepare_detector
from dpa.detectors.counting import keep_boxes
from dpa.detectors.interface import Box, Frame
from dpa.errors import UsageError
from dpa.question import Question
from dpa.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs/detectors.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
BLIND = "class Blind:\n    def detect(self, frames):\n        return [[] for _ in frames]\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working directory, whose modules are forgotten afterwards."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    for name in ("red", "mine", "mine.eyes", "mine.base"):
        sys.modules.pop(name, None)


def test_the_example_in_the_manual(project):
    (project / "red.py").write_text(EXAMPLE)
    settings = Settings(find="red", detector="red:RedThings")
    spec = prepare_detector(settings)
    grey = np.full((100, 200, 3), 128, np.uint8)
    vest = grey.copy()
    vest[20:50, 50:70] = 220, 30, 30
    answers = load_detector(spec, 1).detect([Frame(grey, "a", 0), Frame(vest, "a", 1)])
    kept = [keep_boxes(boxes, ["red"], settings, spec.threshold) for boxes in answers]
    assert kept == [[], [Box("red", 1, 0.25, 0.2, 0.1, 0.3)]]
    assert spec.max_pixels == 320 * 240
    with pytest.raises(UsageError, match="did you mean red"):
        prepare_detector(Settings(find="redd", detector="red:RedThings"))


def test_a_package_reaches_a_worker_that_lacks_it_and_edits_are_noticed(project, tmp_path):
    (project / "mine").mkdir()
    (project / "mine/base.py").write_text(BLIND)
    (project / "mine/eyes.py").write_text("from mine.base import Blind")
    spec = prepare_detector(Settings(detector="mine.eyes:Blind"))
    (project / "mine/base.py").write_text(f"{BLIND}    threshold = 0.1\n")
    assert prepare_detector(Settings(detector="mine.eyes:Blind")).fingerprint != spec.fingerprint
    shutil.rmtree(project / "mine")
    shipped = spec._replace(files=shutil.copy(spec.files, tmp_path))
    script = (
        "import pickle, sys; from dpa.detectors.catalog import load_detector;"
        "assert load_detector(pickle.load(sys.stdin.buffer), 1).detect([0]) == [[]]"
    )
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(shipped), check=True)


@pytest.mark.parametrize(
    ("target", "source", "words"),
    [
        ("red.py:Blind", BLIND, "expected package.module:Name"),
        ("absent_module:Blind", BLIND, "No module named 'absent_module'"),
        ("red:Bind", BLIND, "no attribute 'Bind'"),
        ("red:Blind", "class Blind(", "SyntaxError.*line 1"),
        ("red:Blind", "class Blind: ...", "no method detect"),
        ("red:Blind", f"{BLIND}    def __init__(self, path): ...", "TypeError.*path"),
        ("red:Blind", f"{BLIND}    threshold = 50", "threshold = 50"),
    ],
)
def test_a_detector_that_cannot_work_is_refused_on_the_driver(project, target, source, words):
    (project / "red.py").write_text(source)
    with pytest.raises(UsageError, match=words):
        prepare_detector(Settings(detector=target))


def test_its_model_is_passed_shipped_and_part_of_what_it_is(project, tmp_path):
    (project / "red.py").write_text(
        f"{BLIND}    def __init__(self, path):\n        self.weights = open(path).read()\n"
    )
    (weights := project / "weights.bin").write_text("one")
    settings = Settings(detector="red:Blind", model="weights.bin")
    question = Question(settings, prepare_detector(settings), str(tmp_path))
    shipped = ship(question, f"{tmp_path}/work")
    weights.write_text("two")
    assert prepare_detector(settings).fingerprint != question.detector.fingerprint
    weights.unlink()
    assert load_detector(received(replace(question, shipped=shipped)), 1).weights == "one"
    with pytest.raises(UsageError, match=r"weights\.bin: no such file"):
        prepare_detector(settings)
