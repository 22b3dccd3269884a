"""The product as pip installs it: outside the checkout, with the newest of each dependency."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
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

    # As inside a Spark application with packages of these names.
    for name in ("jobs", "udfs"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('not ours')")
    shutil.copy(ROOT / "dist/scan.py", tmp_path)
    environment = f"PATH={tmp_path}/environment/bin:{os.environ['PATH']}"
    run("env", environment, "spark-submit", "scan.py", "gate", "--out", "again")
    again = run("environment/bin/python", "-m", "dpa", "events", "again", "--format", "json")
    assert [(event["start_s"], event["end_s"]) for event in json.loads(again)] == found


def test_the_wheel_claims_only_dpa():
    (wheel,) = ROOT.glob("dist/*.whl")
    tops = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"dpa"}
