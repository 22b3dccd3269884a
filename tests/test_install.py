"""The product as pip installs it: outside the checkout, with the newest of each dependency."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests import clips

pytestmark = pytest.mark.install

ROOT = Path(__file__).resolve().parents[1]
EVENTS = [(5, 11), (21, 26)]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_unpinned_install_scans_a_clip(source, tmp_path):
    def run(*command):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (wheel,) = ROOT.glob("dist/*.whl")
    package = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "venv", "environment")
    run("environment/bin/pip", "install", "--quiet", "--no-compile", package)
    clips.save(tmp_path / "gate/clip.mp4", clips.encode(clips.pictures(30, EVENTS)))
    run("environment/bin/dpa", "scan", "gate", "--out", "out")
    events = json.loads(run("environment/bin/dpa", "events", "out", "--format", "json"))
    found = [(event["start_s"], event["end_s"]) for event in events]
    assert found == pytest.approx(np.array(EVENTS), abs=0.5)
