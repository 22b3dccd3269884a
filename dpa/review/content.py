"""What a report says, read from the results' views."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
import pyarrow as pa

from dpa.archive.period import Period
from dpa.detectors.interface import Box
from dpa.results.selection import named, select
from dpa.results.text import one_of
from dpa.results.watched import Watched
from dpa.review.charts import Charted, read_charts
from dpa.review.footage import Footage, read_footage
from dpa.review.scanned import Scanned, scanned_videos

Row = dict[str, Any]

_MOST_SCANS = 20

_EVENTS = """
CREATE TEMP TABLE report_events AS
SELECT row_number() OVER (ORDER BY started_at, camera, uri, start_s, find) AS number, *
FROM selected_events
"""

# A change's picture from before may be in an earlier file.
_BEFORES = """
SELECT number, coalesce(v.uri, e.uri), coalesce(at_s - v.from_us / 1e6, before_s) FROM (
  SELECT number, uri, e.camera, find, before_s, epoch(e.started_at) - start_s + before_s AS at_s
  FROM report_events AS e JOIN events_in_full USING (event_id, uri, find, start_s)
  WHERE before_s IS NOT NULL AND find = 'change'
) AS e ASOF LEFT JOIN (FROM named_videos WHERE status <> 'failed') AS v
  ON v.camera = e.camera AND v.find = e.find AND at_s + 1e-3 >= v.from_us / 1e6
WHERE before_s >= 0 OR at_s < v.to_us / 1e6
"""

_BOXES = """
SELECT e.number, d.label, d.score, d.x, d.y, d.w, d.h
FROM report_events AS e JOIN report_detections AS d
  ON d.uri = e.uri AND d.find = e.find AND d.time_s BETWEEN e.best_s - 1e-3 AND e.best_s + 1e-3
WHERE d.stationary IS DISTINCT FROM true
ORDER BY e.number, d.score DESC
"""

_INCIDENTS = """
SELECT e.number, i.duration_s
FROM report_events AS e ASOF JOIN (FROM incidents WHERE events > 1) AS i
  ON i.camera = e.camera AND i.find = e.find AND e.started_at >= i.started_at
WHERE e.ended_at <= i.ended_at
"""

# Every camera has a lane for every class, so that one that was never asked does not go missing.
_LANES = """
SELECT camera, find, bool_or(find = own) FROM (
  SELECT camera, find AS own FROM scanned WHERE is_dated
  UNION SELECT camera, NULL FROM unfinished WHERE recorded_at IS NOT NULL
) CROSS JOIN (SELECT find FROM scanned UNION SELECT find FROM unfinished)
GROUP BY camera, find
"""

# A video's classes share one cost, which may be stored with a class that is not selected.
_COSTS = """
SELECT coalesce(sum(COLUMNS(
  ['samples', 'detector_calls', 'frames_total', 'frames_decoded', 'bytes_read']
)), 0)::BIGINT AS "\\0"
FROM videos WHERE uri IN (SELECT uri FROM selected_videos)
"""

_SCANS = f"""
SELECT epoch(started_at) AS started, epoch(ended_at - started_at) AS elapsed_s, engine, videos,
  duration_s, detector_calls, cpu_s
FROM scans WHERE scan_id IN (SELECT scan_id FROM selected_videos)
ORDER BY started_at DESC LIMIT {_MOST_SCANS}
"""


@dataclass(frozen=True)
class Content:
    period: Period
    events: pa.Table  # the `events` view in order of time, with each row's `number`
    boxes: dict[int, list[Box]]  # on each event's best frame, by its number
    befores: dict[int, tuple[str, float]]  # the URI and time of a change's picture from before
    scanned: dict[tuple[str, str], Scanned]
    incident_s: dict[int, float]  # for the events that run on in another file
    footage: list[Footage]
    # Every dated camera and class, even with no footage in the period, and if it was ever scanned.
    lanes: list[tuple[str, str, bool | None]]
    costs: Row
    scans: list[Row]
    watched: Watched
    charts: dict[tuple[str, str], Charted]  # by camera and class, for those with tracks


def read_content(
    connection: duckdb.DuckDBPyConnection, out: str, period: Period, find: Sequence[str]
) -> Content:
    def rows(sql: str) -> list[Row]:
        return connection.sql(sql).to_arrow_table().to_pylist()

    charts = read_charts(connection, period, find)
    watched = select(connection, period, find)
    connection.execute(_EVENTS)
    # Naming the dates keeps the files of the others unopened.
    dates = [row["dt"] for row in rows("SELECT DISTINCT dt FROM selected_videos")] or [""]
    for table in ("detections", "timeline"):
        connection.execute(
            f"CREATE TEMP VIEW report_{table} AS FROM {table} SEMI JOIN selected_videos "
            f"USING (uri, find) WHERE {one_of('dt', dates)}"
        )
    boxes = defaultdict(list)
    for number, *box in connection.sql(_BOXES).fetchall():
        boxes[number].append(Box(*box))
    lanes = f"FROM ({_LANES}) WHERE {named(period, find)}"
    return Content(
        period,
        connection.sql("FROM report_events ORDER BY number").to_arrow_table(),
        dict(boxes),
        {number: (uri, time_s) for number, uri, time_s in connection.sql(_BEFORES).fetchall()},
        scanned_videos(connection, out, named(period, find)),
        dict(connection.sql(_INCIDENTS).fetchall()),
        read_footage(connection),
        connection.sql(lanes).fetchall(),
        rows(_COSTS)[0],
        rows(_SCANS),
        watched,
        charts,
    )
