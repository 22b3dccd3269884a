"""What a report shows of tracks: for each camera and class, its paths and charts of its counts."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import duckdb

from dpa.archive.period import Period
from dpa.results.counts import count, tracked_classes
from dpa.results.schema import Row
from dpa.results.text import one_of
from dpa.review.places import Paths

_MOST_PATHS = 300  # on one picture, picked evenly

_PLACES = "SELECT camera, find, arg_max(places, (recorded_at, uri)) FROM tracked GROUP BY ALL"

# The middle of each box's lower edge, for the tracks that are in the selected events.
_PATHS = f"""
SELECT camera, find, list([x, y] ORDER BY recorded_at, time_s) FROM (
  SELECT d.camera, find, track_id, recorded_at, time_s,
    (min(x) + max(x + w)) / 2 AS x, max(y + h) AS y
  FROM (
    FROM detections AS d SEMI JOIN selected_events AS e
      ON e.uri = d.uri AND e.find = d.find AND d.time_s BETWEEN e.start_s AND e.end_s
    WHERE track_id IS NOT NULL AND {{dates}}
  ) AS d JOIN tracked USING (uri, find)
  GROUP BY ALL
)
GROUP BY camera, find, track_id
QUALIFY row_number() OVER (PARTITION BY camera, find ORDER BY track_id) <= {_MOST_PATHS}
"""


@dataclass
class Charted:
    """One camera and class."""

    paths: Paths
    series: dict[tuple[str, str | None, str | None], list[Row]] = field(default_factory=dict)


def read_charts(
    connection: duckdb.DuckDBPyConnection, period: Period, find: Sequence[str]
) -> dict[tuple[str, str], Charted]:
    """It makes a selection of its own."""
    if not (classes := tracked_classes(connection, period, find)):
        return {}
    rows = count(connection, period, classes, None).rows.to_pylist()
    dates = [dt for (dt,) in connection.sql("SELECT DISTINCT dt FROM tracked").fetchall()]
    paths = defaultdict(list)
    for *lane, points in connection.sql(
        _PATHS.format(dates=one_of("d.dt", dates or [""]))
    ).fetchall():
        paths[tuple(lane)].append(points)
    charts = {
        (camera, own): Charted(Paths(paths[camera, own], **json.loads(places)))
        for camera, own, places in sorted(connection.sql(_PLACES).fetchall())
    }
    for row in rows:
        series = charts[row["camera"], row["find"]].series
        series.setdefault((row["measure"], row["name"], row["direction"]), []).append(row)
    return charts
