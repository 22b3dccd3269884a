"""The views, in the SQL that DuckDB and Athena share, over tables named `stored_<table>`."""

from collections.abc import Iterable

from dpa.results.schema import COLUMNS, ROW_COUNTS

# Recorders name files to the whole second, so consecutive files seem to part or overlap a little.
NAME_JITTER_S = 1.5

PUBLIC_VIEWS = ("videos", "events", "incidents", "detections", "timeline", "scans")

_SHOWN_ATTEMPTS = """\
SELECT {columns}
FROM (
  SELECT *, row_number() OVER (
    PARTITION BY uri, find
    ORDER BY
      CASE WHEN status <> 'failed' AND content_version IS NOT DISTINCT FROM newest_content
        THEN 0 ELSE 1 END,
      attempt_id DESC, batch_id DESC
  ) AS place
  FROM (
    SELECT *, first_value(content_version) OVER (
      PARTITION BY uri, find ORDER BY attempt_id DESC, batch_id DESC
    ) AS newest_content
    FROM {database}stored_videos{committed}
  ) AS attempts
) AS ranked
WHERE place = 1 AND forgotten IS DISTINCT FROM true"""

_DETAILS = """\
SELECT {columns}
FROM {database}stored_{table} AS d
JOIN {database}shown_attempts AS v
  ON d.dt = v.dt AND d.batch_id = v.batch_id AND d.uri = v.uri AND d.find = v.find"""

# The scan has already decided which events of one file are separate, so only a gap between
# two files is bridged. An event of unknown time has no gap, and stays alone.
_INCIDENTS = """\
WITH gaps AS (
  SELECT e.camera, e.find, e.uri, e.start_s, e.end_s, e.started_at, e.ended_at, e.confidence,
    e.dt, coalesce(e.merge_gap_s, 0) + {jitter} AS bridged_s,
    row_number() OVER ({by_time}) AS place,
    lag(e.uri) OVER ({by_time}) AS previous_uri,
    date_diff('millisecond',
      max(e.ended_at) OVER ({by_time}
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
      e.started_at) / 1e3 AS gap_s
  FROM ({events}) AS e
), numbered AS (
  SELECT *,
    sum(CASE WHEN gap_s < 0 OR (uri <> previous_uri AND gap_s <= bridged_s) THEN 0 ELSE 1 END)
      OVER (PARTITION BY camera, find ORDER BY place) AS incident
  FROM gaps
)
SELECT camera, find, min(started_at) AS started_at, max(ended_at) AS ended_at,
  coalesce(date_diff('millisecond', min(started_at), max(ended_at)) / 1e3, max(end_s - start_s))
    AS duration_s,
  count(*) AS events, max(confidence) AS confidence,
  min_by(uri, place) AS uri, min_by(start_s, place) AS start_s, min_by(dt, place) AS dt
FROM numbered
GROUP BY camera, find, incident"""
_BY_TIME = "PARTITION BY e.camera, e.find ORDER BY e.started_at, e.uri, e.start_s"

_SCANS = """\
SELECT {columns}
FROM (
  SELECT *, row_number() OVER (
    PARTITION BY scan_id ORDER BY attempt_id DESC, batch_id DESC
  ) AS place
  FROM {database}stored_scans
) AS ranked
WHERE place = 1"""


def view_queries(database: str = "", query_start: str | None = None) -> dict[str, str]:
    """Each view's query, in an order in which they can be created. `database` prefixes names.

    An engine that may list a batch's details before they are written, and its `videos` file
    after, passes its expression for when the query began. Later batches are then left out.
    """
    video_columns = [*COLUMNS["videos"], "scanned_at", "dt"]
    committed = f"\n    WHERE written_at <= {query_start}" if query_start else ""
    details = {table: _details(table, database) for table in ROW_COUNTS}
    events_with_gap = _details("events", database, "v.merge_gap_s").replace("\n", "\n    ")
    return {
        "shown_attempts": _SHOWN_ATTEMPTS.format(
            columns=_names([*video_columns, *ROW_COUNTS.values(), "batch_id"]),
            committed=committed,
            database=database,
        ),
        "videos": f"SELECT {_names(video_columns)}\nFROM {database}shown_attempts",
        **details,
        "incidents": _INCIDENTS.format(
            events=events_with_gap, jitter=NAME_JITTER_S, by_time=_BY_TIME
        ),
        "scans": _SCANS.format(columns=_names(COLUMNS["scans"]), database=database),
    }


def _details(table: str, database: str, *extra: str) -> str:
    columns = ", ".join([_names([*COLUMNS[table], "dt"], "d."), *extra])
    return _DETAILS.format(columns=columns, table=table, database=database)


def _names(columns: Iterable[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{name}"' for name in columns)
