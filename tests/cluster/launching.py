"""Runs of the product as `make dist` packs it, outside the checkout and against S3."""

import itertools
import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import pyspark

from tests.rig import minio as s3
from tests.rig.servers import PATIENCE_S, started
from tests.rig.spark import LEAN_JVM, bare_environment, task_ends

ROOT = Path(__file__).resolve().parents[2]
SPARK_HOME = Path(pyspark.__file__).parent


class Driver:
    """One run of the product, as a process."""

    def __init__(self, stack, command, folder, variables):
        self.folder, self._log = folder, folder / "driver.log"
        self.process = stack.enter_context(started(command, folder, self._log, variables))

    def wait(self, status=0):
        assert self.process.wait(PATIENCE_S) == status, self.log[-4000:]
        return self

    @property
    def log(self):
        return self._log.read_text()

    def tasks(self):
        return task_ends(self.folder / "events")


class Site(ExitStack):
    """Starts scans of `source` into `out` through one S3 endpoint, and ends those left running."""

    def __init__(self, environment, folder, endpoint, source, out):
        super().__init__()
        self.environment, self.source, self.out = environment, source, out
        self._folders = (folder / f"run-{number}" for number in itertools.count())
        self._aws = s3.environment(endpoint)

    def scan(self, *options, config="", program=None):
        """On the local engine."""
        program = program or ["-m", "dpa", "scan"]
        command = [self.environment / "bin/python", *program]
        return self._start(lambda _: command, [*options, "--workers", 1], config, {})

    def submit(self, spark, *options, config="", properties=(), wrapper=(), variables=()):
        """`spark` has a spark_home and a master."""

        def command(folder):
            python = self.environment / "bin/python"
            every = self.properties(folder) | {
                "spark.pyspark.driver.python": python,
                "spark.pyspark.python": python,
                **dict(properties),
            }
            submit = [spark.spark_home / "bin/spark-submit", "--master", spark.master]
            settings = [f"--conf={name}={value}" for name, value in every.items()]
            return [*wrapper, *submit, *settings, ROOT / "dist/scan.py"]

        own = {"SPARK_HOME": str(spark.spark_home), **dict(variables)}
        return self._start(command, options, config, own)

    def run_cron_line(self, spark, *options, properties=()):
        """conf/nightly.cron and conf/spark.properties, with this site's paths and addresses."""
        folder = next(self._folders)
        variables = bare_environment(spark.spark_home, folder) | self._aws
        places = {
            "/opt/dpa": folder,
            "/opt/spark": spark.spark_home,
            "spark://my-master:7077": spark.master,
            "s3://my-videos/cameras": self.source,
            "s3://my-results/results": self.out,
        }

        def example(name):
            text = (ROOT / "conf" / name).read_text()
            return re.sub("|".join(places), lambda found: str(places[found[0]]), text)

        (folder / "environment").symlink_to(self.environment)
        for name in ("scan.py", "environment.tar.gz", "submit.sh"):
            (folder / name).symlink_to(ROOT / "dist" / name)
        added = (self.properties(folder) | dict(properties)).items()
        text = example("spark.properties") + "".join(f"{name} {value}\n" for name, value in added)
        (folder / "spark.properties").write_text(text)
        *_, line = example("nightly.cron").splitlines()[-1].split(maxsplit=5)
        return Driver(self, ["sh", "-c", f"{line} {shlex.join(options)}"], folder, variables)

    def properties(self, folder):
        """Loopback only, two cores that are both there from the start, and an event log."""
        (folder / "events").mkdir()
        return {
            **{f"spark.executorEnv.{name}": value for name, value in self._aws.items()},
            **{f"spark.{part}.extraJavaOptions": LEAN_JVM for part in ("driver", "executor")},
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.cores.max": 2,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{PATIENCE_S}s",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": folder / "events",
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
        }

    def _start(self, command_in, options, config, own_variables):
        folder = next(self._folders)
        variables = bare_environment(SPARK_HOME, folder) | self._aws | own_variables
        (folder / "settings.toml").write_text(config)
        arguments = [self.source, "--out", self.out, "--config", "settings.toml", *options]
        return Driver(self, [*command_in(folder), *arguments], folder, variables)
