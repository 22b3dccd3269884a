"""A view as a DataFrame. Each executor reads its own dates, so Spark needs no S3 jars."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from dpa.results.query import read_view
from dpa.results.schema import DATED
from dpa.results.views import ACROSS_DATES
from dpa.settings import S3Settings


def view_frame(
    spark: SparkSession, out: str, view: str, dates: Sequence[str], s3: S3Settings
) -> DataFrame:
    schema = from_arrow_schema(read_view(out, view, [], s3).schema)
    is_by_date = view in DATED and view not in ACROSS_DATES
    groups = [[dt] for dt in dates] if is_by_date else [list(dates)]

    def read(tasks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number in (number for batch in tasks for number in batch["id"].to_pylist()):
            yield from (read_view(out, view, groups[number], s3).to_batches())

    return spark.range(len(groups), numPartitions=max(len(groups), 1)).mapInArrow(read, schema)
