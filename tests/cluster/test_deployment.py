"""The packed environment on a cluster and with nowhere to write; the wheel on the oldest Spark."""

import os
import re
import shutil
import subprocess
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.detectors.graphs import named, write_model
from tests.figures import files, person
from tests.rig.archive import assert_true_events, name_at, select, write_video
from tests.rig.fixtures import needing_server
from tests.rig.minio import SECRET_KEY
from tests.rig.servers import installed, wait_until
from tests.rig.spark import Cluster

pytestmark = pytest.mark.cluster

THREAD_COUNTER = """
import cv2, numba, os, sys
from dpa.detectors.interface import Box

class Threads:
    def __init__(self, model):
        self.score = float(open(model).read())
        assert ("dpa-model-" in model) == (sys.argv[0] == "-c"), "a worker gets its own copy"

    def detect(self, frames):
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "7"
        size = cv2.getNumThreads() / 10, numba.get_num_threads() / 10
        box = Box("person", self.score, 0, 0, *size)
        return [[box] for _ in frames]
"""


def assert_compiled_once(log):
    """Numba's debug output names each compiled kernel that it saves."""
    saved = Counter(re.findall(r"\[cache\] data saved to '([^']*)'", log))
    assert set(saved.values()) == {1}, saved


def tasks_by_stage(driver):
    return list(Counter(task["Stage ID"] for task in driver.tasks()).values())


def test_the_nightly_example_ships_the_environment_and_a_labels_file(
    site, proxy, cluster, rows, clean_rows, tiny_archive
):
    options = "--find", "person", "--detector", f"labels:{tiny_archive}/truth.csv"
    expected = clean_rows(*options)
    properties = {"spark.cores.max": 4, "spark.executorEnv.NUMBA_DEBUG_CACHE": 1}
    driver = site.run_cron_line(cluster, *options, properties=properties).wait()
    assert rows() == expected
    assert len({task["Task Info"]["Executor ID"] for task in driver.tasks()}) == 2
    assert max(tasks_by_stage(driver)) == len(expected["videos"])
    assert [read for read in proxy.reads() if read.path.endswith("model-truth.csv")]
    logs = [path.read_text() for path in cluster.executor_logs_of_last_application()]
    assert len(logs) == 2
    for log in logs:
        assert_compiled_once(log)
    assert SECRET_KEY not in driver.log + "".join(logs)
    wait_until(lambda: not cluster.files_named("truth.csv"))

    proxy.requests.clear()
    rerun = site.run_cron_line(cluster, *options, properties=properties).wait()
    assert not list((rerun.folder / "events").iterdir())
    assert not [read for read in proxy.reads() if read.path.endswith(".mp4")]


def test_a_users_detector_is_shipped_and_gets_its_tasks_threads_and_gpu(
    site, cluster, rows, tmp_path
):
    code = tmp_path / "code"
    code.mkdir()
    (code / "counter.py").write_text(THREAD_COUNTER)
    (code / "weights.txt").write_text("0.75")
    options = "--find", "person", "--detector", "counter:Threads", "--model", code / "weights.txt"
    properties = {"spark.task.cpus": 2, "spark.executor.cores": 2}
    properties |= {f"spark.{part}.resource.gpu.amount": 1 for part in ("executor", "task")}
    # The driver finds the module by a relative path, which means nothing on an executor.
    variables = {"PYTHONPATH": "../code"}
    site.submit(cluster, *options, properties=properties, variables=variables).wait()
    assert {(b["score"], b["w"], b["h"]) for b in rows()["detections"]} == {(0.75, 0.2, 0.2)}


def test_an_onnx_model_on_s3_follows_people_on_the_cluster(site, cluster, minio, bucket, tmp_path):
    files(tmp_path / "up/videos", 60, 30, person(25, 35))
    write_model(tmp_path / "up/red.onnx", "yolov8", names=named("car", "person"), side=320)
    minio.upload(tmp_path / "up", f"{bucket}/up")
    site.source, site.out = f"{bucket}/up/videos", tmp_path / "out"
    site.submit(cluster, "--find", "person", "--model", f"{bucket}/up/red.onnx", "--tracks").wait()
    [track] = select(site.out, "FROM tracks")
    assert (track["start_s"], track["end_s"]) == pytest.approx((25, 35), abs=1)


def test_short_files_share_tasks_and_parquet_files(site, cluster, minio, bucket, tmp_path):
    write_video(tmp_path / "one.mp4", (1, 4), seconds=10)
    (tmp_path / "many/gate").mkdir(parents=True)
    for number in range(200):
        (tmp_path / "many" / name_at("gate", 10 * number)).hardlink_to(tmp_path / "one.mp4")
    site.source, site.out = f"{bucket}/videos", tmp_path / "out"
    minio.upload(tmp_path / "many", site.source)
    driver = site.submit(cluster).wait()
    assert 4 <= max(tasks_by_stage(driver)) <= 40
    assert len(list(site.out.rglob("*.parquet"))) <= 2 + 2 * 4  # for each table, one a core
    assert select(site.out, "SELECT count(*) AS n FROM events") == [{"n": 200}]


def test_spark_3_5_on_python_3_11(site, rows, tmp_path):
    with needing_server():
        home = installed("oldest", "lib/python3.11/site-packages/pyspark")
    site.environment = home.parents[3]
    site.scan("--budget", "20%").wait()
    expected, site.out = rows(), f"{site.out}-of-spark"
    assert_true_events(expected)
    with Cluster(home, tmp_path / "cluster") as cluster:
        cluster.start()
        driver = site.submit(cluster, "--budget", "20%").wait()
    assert rows() == expected
    assert max(tasks_by_stage(driver)) == len(rows()["videos"])


def test_local_spark_submit_with_a_read_only_install_and_home(
    site, cluster, rows, clean_rows, tmp_path
):
    expected, frozen = clean_rows("--budget", "20%"), tmp_path / "frozen"
    (packages,) = site.environment.glob("lib/python*/site-packages")
    shutil.copytree(packages / "dpa", frozen / "dpa", ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run(["chmod", "-R", "a-w", frozen], check=True)
    # Root obeys file modes only without this capability.
    wrapper = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    driver = site.submit(
        SimpleNamespace(spark_home=cluster.spark_home, master="local[2]"),
        *("--budget", "20%"),
        wrapper=wrapper if os.geteuid() == 0 else (),
        variables={"PYTHONPATH": str(frozen), "HOME": str(frozen), "NUMBA_DEBUG_CACHE": "1"},
    ).wait()
    assert rows() == expected
    assert_compiled_once(driver.log)
    assert not list(frozen.rglob("*.nb?"))
    assert not list(driver.folder.rglob("*.nb?"))
