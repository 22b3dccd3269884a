"""The DDL that makes a results folder on S3 queryable in Athena, and running it."""

import re
import time
from collections.abc import Iterable
from datetime import date
from typing import Any

import pyarrow as pa
from botocore.exceptions import BotoCoreError, ClientError

from dpa.errors import DpaError, UsageError
from dpa.results import layout
from dpa.results.schema import DATED, STORED
from dpa.results.views import athena_queries
from dpa.storage import aws
from dpa.storage.store import is_s3

_TYPES = {
    pa.string(): "string",
    pa.float64(): "double",
    pa.int64(): "bigint",
    pa.bool_(): "boolean",
    pa.binary(): "binary",
    pa.timestamp("ms", tz="UTC"): "timestamp",
}
_POLL_S = 0.25
_MOST_POLLS = 2400


def statements(out: str, database: str, first_day: date = layout.FIRST_DAY) -> list[str]:
    """DDL that is safe to run again. Dropping an external table leaves its files alone."""
    if not is_s3(out):
        raise UsageError("Athena reads only S3: copy the results there and give their s3:// prefix")
    if re.search(r"""[\x00-\x1f\x7f'"\\*?\[\]{}$#%]|//""", out.removeprefix("s3://")):
        raise UsageError(
            "an Athena location cannot hold //, quotes or any of \\ * ? [ ] { } $ # %: "
            "copy the results to a plainer prefix"
        )
    if not re.fullmatch(r"[a-z_][a-z0-9_]{0,254}", database):
        raise UsageError(f"--database {database!r}: use lowercase letters, digits and underscores")
    ddl = [f"CREATE DATABASE IF NOT EXISTS `{database}`"]
    for table in STORED:
        name = f"`{database}`.`stored_{table}`"
        ddl += [f"DROP TABLE IF EXISTS {name}", _create_table(name, table, out, first_day)]
    views = athena_queries(f'"{database}".').items()
    return ddl + [f'CREATE OR REPLACE VIEW "{database}"."{name}" AS\n{sql}' for name, sql in views]


def apply(client: Any, ddl: Iterable[str], workgroup: str, query_output: str | None) -> None:
    """Run each statement to its end, stopping at the first that fails."""
    options: dict[str, Any] = {"WorkGroup": workgroup}
    if query_output:
        options["ResultConfiguration"] = {"OutputLocation": query_output}
    for statement in ddl:
        try:
            started = client.start_query_execution(QueryString=statement, **options)
            problem = _wait(client, started["QueryExecutionId"])
        except (BotoCoreError, ClientError) as error:
            problem = aws.explain(error)
        if problem:
            title = statement.partition("\n")[0].removesuffix(" (").removesuffix(" AS")
            raise DpaError(f"Athena did not run {title}: {problem}")


def _create_table(name: str, table: str, out: str, first_day: date) -> str:
    columns = ",\n".join(f"  `{field.name}` {_TYPES[field.type]}" for field in STORED[table])
    head = f"CREATE EXTERNAL TABLE {name} (\n{columns}\n)"
    storage = f"STORED AS PARQUET\nLOCATION '{out}/{table}/'"
    if table not in DATED:
        return f"{head}\n{storage}"
    projection = {
        "projection.enabled": "true",
        "projection.dt.type": "date",
        "projection.dt.format": "yyyy-MM-dd",
        "projection.dt.range": f"{first_day},NOW+{layout.DAYS_AHEAD}DAYS",
        "projection.dt.interval": "1",
        "projection.dt.interval.unit": "DAYS",
        "storage.location.template": f"{out}/{table}/dt=${{dt}}/",
    }
    properties = ",\n".join(f"  '{key}' = '{value}'" for key, value in projection.items())
    return f"{head}\nPARTITIONED BY (`dt` string)\n{storage}\nTBLPROPERTIES (\n{properties}\n)"


def _wait(client: Any, execution_id: str) -> str | None:
    """Why a statement did not succeed, if it did not."""
    for _ in range(_MOST_POLLS):
        execution = client.get_query_execution(QueryExecutionId=execution_id)
        status = execution["QueryExecution"]["Status"]
        if status["State"] == "SUCCEEDED":
            return None
        if status["State"] in ("FAILED", "CANCELLED"):
            return " ".join(status.get("StateChangeReason", status["State"].lower()).split())
        time.sleep(_POLL_S)
    return f"query {execution_id} has not finished"
