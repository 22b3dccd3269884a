"""dpa scan on a local Spark, and on the local engine's workers."""

import os
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pyspark
import pytest

from dpa.archive.period import Period
from dpa.engine.guard import Guard
from dpa.engine.local import LocalEngine
from dpa.engine.workers import Workers
from dpa.run.backlog import Backlog
from dpa.run.scan import Scan
from dpa.settings import Settings
from tests.engine import hazards
from tests.rig.archive import assert_true_events, results, select, write_video


def command(*arguments):
    return [sys.executable, "-m", "dpa", "scan", *map(str, arguments), "--engine", "spark"]


def test_spark_gives_the_local_engines_rows_quietly(run_scan, tiny_archive, tmp_path):
    videos, scratch = tiny_archive / "videos", tmp_path / "scratch"
    scratch.mkdir()
    run_scan(videos, tmp_path / "local")
    on_spark = subprocess.run(
        command(videos, "--out", tmp_path / "spark", "--workers", 1),
        cwd=scratch,
        env=os.environ | {"TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
    )
    assert on_spark.returncode == 0, on_spark.stderr
    assert_true_events(results(tmp_path / "spark"))
    assert results(tmp_path / "spark") == results(tmp_path / "local")
    assert select(tmp_path / "spark", "SELECT engine FROM scans") == [{"engine": "spark"}]
    assert "warn" not in on_spark.stderr.lower()
    assert not list(scratch.iterdir())


def test_java_is_needed_only_when_there_is_work(run_scan, tiny_archive, tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    arguments = tiny_archive / "videos/gate", tmp_path / "out"
    stopped = run_scan(*arguments, "--engine", "spark")
    assert stopped.status == 1
    assert "Spark needs Java 17" in stopped.stderr
    assert run_scan(*arguments).status == 0
    assert run_scan(*arguments, "--engine", "spark").status == 0


IN_CLUSTER_MODE = """
import sys
from pyspark import SparkContext
from dpa.archive import discover
from dpa.jobs.cli import main

def listing(*arguments, usual=discover.list_videos):
    print("Spark is up:", bool(SparkContext._active_spark_context))
    return usual(*arguments)

discover.list_videos = listing
SparkContext._ensure_initialized()
SparkContext._jvm.System.setProperty("spark.submit.deployMode", "cluster")
main(["scan", *sys.argv[1:]])
"""


def test_in_cluster_mode_spark_starts_before_the_listing(tiny_archive, tmp_path):
    (job := tmp_path / "job.py").write_text(IN_CLUSTER_MODE)
    submit = [Path(sys.executable).with_name("spark-submit"), "--master", "local[1]", job]
    variables = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_HOME": pyspark.__path__[0]}
    arguments = tiny_archive / "videos/gate", "--out", tmp_path / "out"
    said = subprocess.check_output([*submit, *arguments], env=variables, text=True)
    assert "Spark is up: True" in said
    assert select(tmp_path / "out", "SELECT engine, events FROM scans") == [
        {"engine": "spark", "events": 2}
    ]


def test_the_bar_moves_within_one_video(tmp_path):
    write_video(video := tmp_path / "gate/long.mp4", (6, 12), seconds=600)
    backlog, steps = Backlog([video], tmp_path / "out", Settings(), Period()), []
    with Workers([Guard(1, hazards.beat_often)], 120) as workers:
        Scan(backlog, lambda *step: steps.append(step)).run(
            lambda _: nullcontext(LocalEngine(workers))
        )
    surveying = [share for stage, share in steps if stage == "survey" and share]
    assert len(surveying) > 20 and max(surveying) < 0.3
    assert sum(share for _, share in steps) == pytest.approx(1)
