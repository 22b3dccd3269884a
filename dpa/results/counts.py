"""Tracks, crossings and visits by hour or day, with the share of each period that was watched."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from itertools import islice
from typing import NamedTuple

import duckdb
import pyarrow as pa

from dpa.archive.period import Interval, Period
from dpa.errors import UsageError
from dpa.results import parquet
from dpa.results.schema import Row
from dpa.results.selection import named, select, sure
from dpa.results.text import counted

_MOST_PERIODS = 100_000
_UNDATED = -1
_SERIES = pa.schema(
    (name, pa.string()) for name in ("camera", "find", "places", "measure", "name", "direction")
)
_PERIODS = pa.schema(
    [("period", pa.string()), *((name, pa.int64()) for name in ("number", "opens_us", "closes_us"))]
)

_TRACKED = """
CREATE OR REPLACE TEMP TABLE tracked AS
FROM shown_attempts SEMI JOIN selected_videos USING (uri, find) WHERE tracking IS NOT NULL
"""

# A line is watched only in the videos that were resolved with it. Undated footage has a period of
# its own, as long as that footage.
_COUNTS = """
WITH seen AS (
  SELECT t.camera, find, places, number, 0 AS undated_s, bool_or(tracking <> 'complete') AS is_thin,
    sum(if(kind = 'recorded', 1, -1) * (least(to_us, closes_us) - greatest(from_us, opens_us)))
      / 1e6 AS watched_s
  FROM spans JOIN tracked AS t USING (uri, find)
  JOIN periods ON to_us > opens_us AND from_us < closes_us
  WHERE to_us > from_us GROUP BY ALL
  UNION ALL
  SELECT camera, find, places, {undated}, sum(duration_s), bool_or(tracking <> 'complete'),
    sum(covered_s)
  FROM tracked WHERE recorded_at IS NULL GROUP BY ALL
), items AS (
  SELECT *, epoch_us(started_at) AS from_us, from_us + coalesce(duration_s, 0) * 1e6 AS to_us FROM (
    SELECT track_id, camera, find, uri, 'tracks' AS measure, '' AS name, '' AS direction,
      started_at, duration_s FROM tracks
    UNION ALL
    SELECT track_id, camera, find, uri, 'crossings', line, direction, crossed_at, NULL
    FROM crossings
    UNION ALL
    SELECT track_id, camera, find, uri, 'visits', "zone", '', started_at, duration_s FROM visits
  ) ANTI JOIN (FROM tracks WHERE NOT {sure}) USING (track_id)
), amounts AS (
  SELECT camera, find, measure, name, direction, number,
    count(*) FILTER (is_new) AS count, sum(seconds) AS seconds
  FROM (
    SELECT items.*, number, from_us >= opens_us AS is_new,
      (least(to_us, closes_us) - greatest(from_us, opens_us)) / 1e6 AS seconds
    FROM items JOIN periods ON to_us >= opens_us AND from_us < closes_us
    UNION ALL
    SELECT items.*, {undated}, true, duration_s
    FROM items SEMI JOIN tracked USING (uri, find) WHERE started_at IS NULL
  ) GROUP BY ALL
), watched AS (
  SELECT camera, find, measure, name, direction, number, sum(watched_s) AS watched_s,
    sum(undated_s) AS undated_s, bool_or(is_thin) AS is_thin
  FROM series JOIN seen USING (camera, find, places) GROUP BY ALL
), grid AS (
  SELECT * FROM (SELECT DISTINCT * EXCLUDE (places) FROM series)
  CROSS JOIN (
    SELECT number, period, coalesce(sum(closes_us - opens_us), 0) / 1e6 AS dated_s
    FROM periods GROUP BY ALL
  )
  LEFT JOIN (
    SELECT camera, bool_or(recorded_at IS NOT NULL) AS is_dated FROM tracked GROUP BY camera
  ) USING (camera)
)
SELECT period, camera, find, measure, nullif(name, '') AS name, nullif(direction, '') AS direction,
  coalesce(count, 0) AS count,
  if(measure = 'crossings', NULL, round(coalesce(seconds, 0), 1)) AS seconds,
  floor(1e4 * coalesce(watched_s, 0) / (if(is_dated, dated_s, 0) + coalesce(undated_s, 0)) + 1e-3)
    / 1e4 AS watched,
  NOT coalesce(is_thin, false) AS complete
FROM grid
LEFT JOIN amounts USING (camera, find, measure, name, direction, number)
LEFT JOIN watched USING (camera, find, measure, name, direction, number)
WHERE if(is_dated, dated_s, 0) + coalesce(undated_s, 0) > 0
ORDER BY number < 0, number, camera, find, measure <> 'tracks', measure, name, direction DESC
"""


class Counts(NamedTuple):
    rows: pa.Table
    warnings: list[str]


def tracked_classes(
    connection: duckdb.DuckDBPyConnection, period: Period, find: Sequence[str]
) -> list[str]:
    sql = f"SELECT DISTINCT find FROM videos WHERE tracking IS NOT NULL AND {named(period, find)}"
    return sorted(name for (name,) in connection.sql(sql).fetchall())


def count(
    connection: duckdb.DuckDBPyConnection, period: Period, find: Sequence[str], by: str | None
) -> Counts:
    """`by` is hour, day or all; None takes whichever of the first two suits a chart.

    It leaves the tables of `select`, and `tracked` with the videos that it counted.
    """
    watched = select(connection, period, find or tracked_classes(connection, period, ()))
    connection.execute(_TRACKED)
    is_long = watched.span and watched.span[1] - watched.span[0] > timedelta(days=3)
    by = by or ("day" if is_long else "hour")
    undated = 0 if by == "all" else _UNDATED
    periods = [{"period": "all" if by == "all" else "unknown", "number": undated}]
    if watched.span:
        periods += _periods(period, watched.span, by)
    kinds = connection.sql("SELECT DISTINCT camera, find, places FROM tracked").fetchall()
    series = [row for kind in kinds for row in _series(*kind)]
    connection.register("periods", parquet.to_table(periods, _PERIODS))
    connection.register("series", parquet.to_table(series, _SERIES))
    rows = connection.sql(_COUNTS.format(undated=undated, sure=sure(period))).to_arrow_table()
    return Counts(rows, [*watched.warnings, *_untracked(connection)])


def _periods(period: Period, span: Interval, by: str) -> Iterator[Row]:
    """A row for each part of an hour or day that the filters let through."""
    whole = [("all", span)] if by == "all" else _calendar(period, span, by)
    own = list(islice(whole, _MOST_PERIODS + 1))
    if len(own) > _MOST_PERIODS:
        raise UsageError(
            f"the footage runs from {span[0]:%Y-%m-%d} to {span[1]:%Y-%m-%d}, which is over "
            f"{_MOST_PERIODS:,} {by}s: give --since and --until, or another --by"
        )
    for number, (label, interval) in enumerate(own):
        for window in period.windows(*interval):
            opens_us, closes_us = (round(edge.timestamp() * 1e6) for edge in window)
            yield {"period": label, "number": number, "opens_us": opens_us, "closes_us": closes_us}


def _calendar(period: Period, span: Interval, by: str) -> Iterator[tuple[str, Interval]]:
    """By the zone's clocks: a day may have 25 hours, of which two differ only in their offset."""
    local = span[0].astimezone(period.tz).replace(minute=0, second=0, microsecond=0)
    start = (local.replace(hour=0, fold=0) if by == "day" else local).astimezone(UTC)
    while start < span[1]:
        local = start.astimezone(period.tz)
        if by == "day":
            midnight = datetime.combine(local.date() + timedelta(days=1), time(), period.tz)
            label, end = f"{local:%Y-%m-%d}", midnight.astimezone(UTC)
        else:
            label, end = (
                local.isoformat("T", "minutes"),
                start + timedelta(minutes=60 - local.minute),
            )
        yield label, (start, end)
        start = end


def _series(camera: str, find: str, places: str) -> Iterator[Row]:
    own = json.loads(places)
    for series in (
        ("tracks", "", ""),
        *(("crossings", line, way) for line in own["lines"] for way in ("forward", "backward")),
        *(("visits", zone, "") for zone in own["zones"]),
    ):
        yield dict(zip(_SERIES.names, (camera, find, places, *series), strict=True))


def _untracked(connection: duckdb.DuckDBPyConnection) -> Iterator[str]:
    [(without, thin)] = connection.sql(
        "SELECT count(DISTINCT uri) FILTER (tracking IS NULL AND status <> 'failed'), "
        "count(DISTINCT uri) FILTER (tracking = 'incomplete') FROM selected_videos"
    ).fetchall()
    if without:
        yield f"nothing is counted in {counted(without, 'video')} scanned without --tracks"
    if thin:
        yield f"a budget left the tracks and counts of {counted(thin, 'video')} incomplete"
