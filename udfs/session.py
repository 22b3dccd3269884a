"""A Spark session: spark-submit's own, or a quiet local one that starts quickly."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from dpa.errors import DpaError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# With these on, pandas UDFs get other Python workers than plain tasks do.
SHORT_TRACEBACKS = "spark.sql.execution.pyspark.udf.simplifiedTraceback.enabled"
_ALWAYS = {"spark.ui.showConsoleProgress": "false", SHORT_TRACEBACKS: "false"}
_LOCAL = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # The JVM only hands out tasks, so compiling and collecting would cost more than they save.
    "spark.driver.extraJavaOptions": (
        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmn256m -XX:MetaspaceSize=256m "
        "-XX:+IgnoreUnrecognizedVMOptions "
        # It loads only Spark's own classes, and verifying those is much of its start.
        "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
    ),
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    # Nor do a few small rows repay planning.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.artifact.isolation.enabled": "false",
}
# These register plugins that no scan uses, which is a second of Spark's start.
_PLUGINS = re.compile("spark-(connect|graphx|hive|kubernetes|mllib|pipelines|yarn)")
# The JVM looks for each class in every jar in turn, and most are in these.
_BUSY_JARS = re.compile("spark-(catalyst|co|sql)|scala-(library|reflect)|hadoop-client|log4j-core")


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def is_in_cluster_mode() -> bool:
    return is_submitted() and _submitted("spark.submit.deployMode", "client") == "cluster"


def _submitted(name: str, default: str) -> str:
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()  # so that SparkConf holds the submitted properties
    return SparkConf().get(name, default)


def has_java() -> bool:
    home = os.environ.get("JAVA_HOME")
    return bool(shutil.which(f"{home}/bin/java" if home else "java"))


@contextmanager
def spark_session(cores: int, lean: bool = False) -> Iterator["SparkSession"]:
    """The arguments apply to a local session only.

    A process has one JVM for good, so `lean` is for those that run nothing else on Spark.
    """
    if not is_submitted() and not has_java():
        raise DpaError("Spark needs Java 17 or later: install it, or use --engine local")
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.appName("dpa").config(map=dict(_ALWAYS))
    with ExitStack() as stack:
        if is_submitted():
            level = _submitted("spark.log.level", "WARN")
            spark = builder.config("spark.log.level", level).getOrCreate()
        else:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dpa-spark-")))
            spark = _start_locally(builder.master(f"local[{cores},4]"), folder, lean)
        stack.callback(_stop, spark)
        yield spark


def _stop(spark: "SparkSession") -> None:
    """Without waiting for pyspark's accumulator server, which looks up only once a second."""
    context = spark.sparkContext
    server, context._accumulatorServer = context._accumulatorServer, None  # type: ignore[assignment]
    spark.stop()
    if server:
        Thread(target=server.shutdown, daemon=True).start()


def _start_locally(builder: "SparkSession.Builder", folder: Path, lean: bool) -> "SparkSession":
    import pyspark

    # A Spark home without pyspark.zip lets workers import the installed, precompiled package.
    home = Path(pyspark.__file__).parent
    (folder / "bin").symlink_to(home / "bin")
    (folder / "jars").mkdir()
    jars = [jar for jar in home.glob("jars/*.jar") if not (lean and _PLUGINS.match(jar.name))]
    for jar in jars:
        (folder / "jars" / jar.name).symlink_to(jar)
    first = os.pathsep.join(str(jar) for jar in jars if _BUSY_JARS.match(jar.name))
    places = {"spark.local.dir": str(folder), "spark.driver.extraClassPath": first}
    places["spark.driver.defaultJavaOptions"] = shlex.quote(f"-Djava.io.tmpdir={folder}")
    environment = {
        "SPARK_HOME": str(folder),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    log = folder / "spark.log"
    with _with_variables(environment), _errors_into(log), ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(import_module, "pandas")
        try:
            return builder.config(map={**_LOCAL, **places}).getOrCreate()
        except Exception as error:
            lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip()]
            cause = lines[-1].strip() if lines else error
            raise DpaError(
                f"Spark did not start ({cause}): it needs Java 17 or later; or use --engine local"
            ) from None


@contextmanager
def _with_variables(variables: dict[str, str]) -> Iterator[None]:
    """pyspark starts the JVM with this process's own environment."""
    before = {name: os.environ[name] for name in variables.keys() & os.environ.keys()}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _errors_into(log: Path) -> Iterator[None]:
    """A JVM started in this block keeps writing its log to the file, not to the terminal."""
    if os.environ.get("DPA_DEBUG"):
        log.touch()
        yield
        return
    terminal = os.dup(2)
    with log.open("wb") as file:
        os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
