"""Trino, which is Athena's engine, on loopback, and Athena's Hive DDL restated for it."""

import re
from contextlib import closing, contextmanager

import trino

from tests.rig import minio
from tests.rig.servers import free_port, installed, running

_CONFIG = """\
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port={port}
http-server.log.enabled=false
discovery.uri=http://127.0.0.1:{port}
web-ui.enabled=false
plugin.dir={folder}/plugins
"""
_CATALOG = f"""\
connector.name=hive
hive.metastore=file
hive.metastore.catalog.dir=file://{{folder}}/metastore
hive.partition-projection-enabled=true
hive.security=allow-all
fs.native-s3.enabled=true
s3.endpoint={{endpoint}}
s3.region={minio.REGION}
s3.path-style-access=true
s3.aws-access-key={minio.ACCESS_KEY}
s3.aws-secret-key={minio.SECRET_KEY}
"""
_TABLE = re.compile(
    r"CREATE EXTERNAL TABLE (?P<name>\S+) \((?P<columns>[^)]*)\)\s+"
    r"(?:PARTITIONED BY \(\"(?P<key>\w+)\" string\)\s+)?"
    r"STORED AS PARQUET\s+LOCATION (?P<location>'[^']*/')"
    r"(?:\s+TBLPROPERTIES \((?P<properties>[^)]*)\))?"
)


@contextmanager
def trino_server(folder, s3_endpoint):
    """Start Trino with a `hive` catalog on an S3 endpoint, and give a connection to it."""
    home, port = installed("trino", "opt/trino-server"), free_port()
    (folder / "plugins").mkdir()
    (folder / "plugins/hive").symlink_to(home / "plugin/hive")
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "etc/config.properties").write_text(_CONFIG.format(port=port, folder=folder))
    catalog = _CATALOG.format(folder=folder, endpoint=s3_endpoint)
    (folder / "etc/catalog/hive.properties").write_text(catalog)
    command = [
        *(installed("trino", "lib/jvm/bin/java"), "-Xmx1G", "-XX:TieredStopAtLevel=1"),
        "-XX:ReservedCodeCacheSize=256m",  # that compiler's default is too small for the views
        *("-Duser.timezone=UTC", "-Dfile.encoding=UTF-8", "-Dconfig=etc/config.properties"),
        *("-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"),
    ]
    variables = minio.environment(s3_endpoint) | {"HOME": str(folder)}
    with running(
        command, folder, f"http://127.0.0.1:{port}/v1/info", b'"starting":false', variables
    ):
        options = {"user": "test", "catalog": "hive", "timezone": "UTC"}
        with closing(trino.dbapi.connect("127.0.0.1", port, **options)) as connection:
            yield connection


def from_athena(statement):
    """Views pass unchanged. Trino has its own syntax for databases and tables."""
    if statement.startswith("CREATE OR REPLACE VIEW"):
        return statement
    statement = statement.replace("`", '"').replace("CREATE DATABASE", "CREATE SCHEMA")
    if not statement.startswith("CREATE EXTERNAL"):
        return statement
    table = _TABLE.fullmatch(statement)
    columns = table["columns"].replace('" string', '" varchar').replace('" binary', '" varbinary')
    options = f"format = 'PARQUET', external_location = {table['location']}"
    if key := table["key"]:
        given = dict(re.findall(r"'([^']*)' = '([^']*)'", table["properties"]))

        def projected(name):
            return given.pop(f"projection.{key}.{name}")

        first, last = projected("range").split(",")
        columns += f""", {key} varchar WITH (
            partition_projection_type = '{projected("type")}',
            partition_projection_format = '{projected("format")}',
            partition_projection_range = ARRAY['{first}', '{last}'],
            partition_projection_interval = {projected("interval")},
            partition_projection_interval_unit = '{projected("interval.unit")}')"""
        options += f""", partitioned_by = ARRAY['{key}'],
            partition_projection_enabled = {given.pop("projection.enabled")},
            partition_projection_location_template = '{given.pop("storage.location.template")}'"""
        assert not given, f"Trino would not check {given}"
    return f"CREATE TABLE {table['name']} ({columns}) WITH ({options})"
