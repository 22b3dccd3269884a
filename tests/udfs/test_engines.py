"""dpa scan on a local Spark."""

import os
import subprocess
import sys

from tests.rig.archive import assert_true_events, results, select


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
