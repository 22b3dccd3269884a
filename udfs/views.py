"""A view as a DataFrame. Each executor reads its own dates, so Spark needs no S3 jars."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from dpa.results.query import read_view
from dpa.results.schema import DATED
from dpa.settings import S3Settings


def view_frame(
    spark: SparkSession, out: str, view: str, dates: Sequence[str], s3: S3Settings
) -> DataFrame:
    schema = from_arrow_schema(read_view(out, view, [], s3).schema)
    groups = [[dt] for dt in dates] if view in DATED else [list(dates)]

    def read(tasks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number in (number for batch in tasks for number in batch["id"].to_pylist()):
            yield from (read_view(out, view, groups[number], s3).to_batches())

    return spark.range(len(groups), numPartitions=max(len(groups), 1)).mapInArrow(read, schema)
