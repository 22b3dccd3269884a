"""A standalone Spark master and its workers on loopback, with nothing of the checkout in reach."""

import json
import os
import signal
from contextlib import ExitStack
from pathlib import Path

from tests.rig.servers import fetch, free_port, running, wait_until

LEAN_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def bare_environment(spark_home, folder):
    """The variables of a machine that has Spark, and no dpa."""
    (folder / "tmp").mkdir(parents=True, exist_ok=True)
    return {
        **{name: os.environ[name] for name in ("PATH", "JAVA_HOME") if name in os.environ},
        "HOME": str(folder),
        "TMPDIR": str(folder / "tmp"),
        "SPARK_HOME": str(spark_home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(folder / "tmp"),
    }


class Cluster(ExitStack):
    """Each worker has two cores, a make-believe GPU, and its own folder and loopback address."""

    def __init__(self, spark_home, folder):
        super().__init__()
        self.spark_home, self.folder = spark_home, folder
        self._port, self._workers, self._started = free_port(), [], 0
        self._pages = {}  # each live daemon's status
        self.master = f"spark://127.0.0.1:{self._port}"

    def start(self):
        self._daemon("master", "127.0.0.1", "master.Master", "--port", str(self._port))
        self.add_worker()
        self.add_worker()

    def add_worker(self):
        # Spark only speculates on another host.
        self._started += 1
        name, host = f"worker-{self._started}", f"127.0.0.{self._started}"
        options = "--cores", "2", "--memory", "2g", "--work-dir", "work", self.master
        self._workers.append(self._daemon(name, host, "worker.Worker", *options))

    def kill_worker(self):
        """The worker and its executors."""
        worker = self._workers.pop()
        del self._pages[worker]
        os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()

    def wait_until_idle(self):
        """Until no executor is left."""
        wait_until(
            lambda: not any(json.loads(fetch(url))["coresused"] for url in self._pages.values())
        )

    def executor_logs_of_last_application(self):
        last = max(path.name for path in self.folder.glob("worker-*/work/app-*"))
        return list(self.folder.glob(f"worker-*/work/{last}/*/stderr"))

    def files_named(self, name):
        """On the workers' disks, where Spark may be deleting as this looks."""
        return [folder for folder, _, files in os.walk(self.folder) if name in files]

    def _daemon(self, name, host, main, *options):
        folder, port = self.folder / name, free_port()
        variables = bare_environment(self.spark_home, folder) | {
            "SPARK_LOCAL_IP": host,
            "AWS_SDK_UA_APP_ID": name,  # tells a proxy whose request it sees
            "SPARK_DAEMON_MEMORY": "256m",
            "SPARK_DAEMON_JAVA_OPTS": (
                f"{LEAN_JVM} -Dspark.master.rest.enabled=false "
                "-Dspark.worker.resource.gpu.amount=1 "
                f"-Dspark.worker.resourcesFile={folder}/gpus.json"
            ),
        }
        gpus = {"id": {"componentName": "spark.worker", "resourceName": "gpu"}, "addresses": ["7"]}
        (folder / "gpus.json").write_text(json.dumps([gpus]))
        command = [
            *(Path(self.spark_home, "bin/spark-class"), f"org.apache.spark.deploy.{main}"),
            *("--host", host, "--webui-port", str(port), *options),
        ]
        health = f"http://{host}:{port}/json/"
        daemon = self.enter_context(running(command, folder, health, b"spark://", variables))
        self._pages[daemon] = health
        return daemon


def task_ends(event_logs):
    """Spark's own record of every task attempt of the one application logged in a folder."""
    (log,) = [path for path in Path(event_logs).iterdir() if not path.name.startswith(".")]
    events = map(json.loads, log.read_text().splitlines())
    return [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
