"""The views, in the SQL that DuckDB and Athena share, over tables named `stored_<table>`.

Every window and join is within one `dt`, so that a filter on it reaches the files. Only the gaps
between recordings, in `outages`, need `videos` of every date.
"""

from collections.abc import Iterable

from dpa.results.schema import COLUMNS, LOGS, ROW_COUNTS

# Recorders name files to the whole second, so consecutive files seem to part or overlap a little.
NAME_JITTER_S = 1.5
# A rescan may move an event's edges this far. Any further, and it could hold another event.
_EDGE_SLACK_S = 2

PUBLIC_VIEWS = (
    *("videos", "events", "incidents", "detections", "timeline", "outages"),
    *("tracks", "crossings", "visits", "dismissals", "scans"),
)
ACROSS_DATES = ("incidents", "outages", "tracks", "visits")  # a row may rest on several dates
_VIDEO_COLUMNS = (*COLUMNS["videos"], "scanned_at", "dt", "last_error")
SHOWN_COLUMNS = (
    *(*_VIDEO_COLUMNS, *ROW_COUNTS.values(), "places", "video_id", "content"),
    *("search_model", "search_model_id", "batch_id"),
)

# An engine that lists the files itself also meets those of unfinished and retired batches.
_COMMITTED = """(
  SELECT v.* FROM {database}stored_videos AS v
  JOIN (
    SELECT dt, batch_id FROM {database}stored_commits WHERE written_at <= {query_start}
    GROUP BY dt, batch_id HAVING count(retired) = 0
  ) AS c ON v.dt = c.dt AND v.batch_id = c.batch_id
)"""

_SHOWN_ATTEMPTS = """\
SELECT {columns}
FROM (
  SELECT *,
    row_number() OVER (
      PARTITION BY dt, uri, find
      ORDER BY CASE WHEN unread THEN 1 ELSE 0 END, attempt_id DESC, batch_id DESC
    ) AS place,
    first_value(CASE WHEN unread THEN error END) OVER (
      PARTITION BY dt, uri, find ORDER BY attempt_id DESC, batch_id DESC
    ) AS last_error
  FROM (
    SELECT *, status = 'failed' OR (status <> 'ok' AND covered_s = 0) AS unread,
      count(gone) OVER (PARTITION BY dt, uri, find ORDER BY attempt_id DESC) AS later_markers
    FROM {videos} AS stored
  ) AS attempts
  WHERE later_markers = 0
) AS ranked
WHERE place = 1"""

_DETAILS = """\
SELECT {columns}
FROM {database}stored_{table} AS d
JOIN {database}shown_attempts AS v
  ON d.dt = v.dt AND d.batch_id = v.batch_id AND d.uri = v.uri AND d.find = v.find"""

# A file may have grown since. But if its name holds no time, another size is another recording.
_UNDISMISSED = """
LEFT JOIN {database}dismissals AS x
  ON x.uri = d.uri AND x.find = d.find
  AND d.{start} <= x.end_s AND d.{start} >= x.start_s - {slack}
  AND d.{end} >= x.start_s AND d.{end} <= x.end_s + {slack}
  AND x.size_bytes <= coalesce(v.size_bytes, 0) AND x.size_bytes >=
    CASE WHEN v.time_source IN ('path', 'pattern') THEN 0 ELSE coalesce(v.size_bytes, 0) END
WHERE x.uri IS NULL"""

# The letter keeps a spreadsheet from taking it for a number.
_EVENT_ID = "'e' || substr({md5}, 1, 13) AS event_id"
_EVENT_KEY = """coalesce(v.video_id, d.uri) || d.find
  || CAST(CAST(round(d.start_s * 1e3) AS bigint) AS varchar)"""

# The scan has already decided which events of one file are separate, so only a gap between
# two files is bridged. An event of unknown time has no gap, and stays alone.
_INCIDENTS = """\
WITH gaps AS (
  SELECT e.*, coalesce(e.merge_gap_s, 0) + {jitter} AS bridged_s,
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
      OVER (PARTITION BY {series} ORDER BY place) AS incident
  FROM gaps
)
SELECT camera, find, min(started_at) AS started_at, max(ended_at) AS ended_at,
  coalesce(date_diff('millisecond', min(started_at), max(ended_at)) / 1e3, max(end_s - start_s))
    AS duration_s,
  count(*) AS events, max(confidence) AS confidence,
  min_by(uri, place) AS uri, min_by(start_s, place) AS start_s, {dt} AS dt,
  min_by(event_id, place) AS event_id,
  max_by(uri, place) AS last_uri, max_by(end_s, place) AS last_end_s
FROM {joined}
GROUP BY {series}, incident"""

# Each date is `home` to the incidents that begin on it, and sees the dates on both sides. If one
# came from the day before, that day has its events of this date, and this one those of the next.
_BESIDE_HOME = """\
SELECT *, CAST(date_add('day', {days}, CAST(dt AS date)) AS varchar) AS home
FROM {view}"""
_AT_HOME = """(
  SELECT *, min(dt) OVER (PARTITION BY home, camera, find, incident) AS first_dt,
    bool_or(dt = home) OVER (PARTITION BY home, camera, find, incident) AS is_here
  FROM numbered
) AS placed
WHERE is_here AND (first_dt = home OR dt > home)"""

# A stay is stored in a part for each file that it runs through.
_STAYS = """\
SELECT {keys}, coalesce(min_by(uri, started_at), min(uri)) AS uri, {first_s} AS start_s,
  {first_s} + {length_s} AS end_s, min(started_at) AS started_at, max(ended_at) AS ended_at,
  {length_s} AS duration_s, {more}{dt} AS dt
FROM (
  SELECT *, sum(CASE WHEN continues THEN 0 ELSE 1 END)
    OVER (PARTITION BY {series} ORDER BY started_at, start_s, continues) AS stay
  FROM ({parts}) AS parts
) AS numbered
GROUP BY {series}, stay{having}"""
_FIRST_S = "coalesce(min_by(start_s, started_at), min(start_s))"
_LENGTH_S = """coalesce(
    date_diff('millisecond', min(started_at), max(ended_at)),
    round(1e3 * (max(end_s) - min(start_s)))
  ) / 1e3"""
_STAY_KEYS = {"tracks": "track_id, camera, find", "visits": 'track_id, camera, find, "zone"'}

# What a scan found and did not finish, and what it was not asked of a class that others were.
_UNFINISHED = """\
SELECT DISTINCT w.camera, w.find, w.uri, w.recorded_at, CAST(NULL AS double) AS duration_s,
  substr(CAST(w.recorded_at AS varchar), 1, 10) AS dt
FROM {database}stored_waiting AS w
LEFT JOIN {database}videos AS v ON v.uri = w.uri AND v.find = w.find
WHERE v.uri IS NULL"""
_UNASKED = """\
SELECT v.camera, c.find, v.uri, min(v.recorded_at) AS recorded_at,
  max(v.duration_s) AS duration_s, min(v.dt) AS dt
FROM {database}videos AS v CROSS JOIN ({classes}) AS c
GROUP BY v.camera, c.find, v.uri HAVING NOT bool_or(v.find = c.find)"""

# A partial video whose timeline shows no loss could have lost any of its time.
_UNSEEN = """\
SELECT DISTINCT v.camera, CASE WHEN t.uri IS NULL THEN v.find END AS find, v.uri,
  coalesce(t.outage, 'unreadable') AS kind,
  coalesce(t.start_s, 0) AS start_s, coalesce(t.end_s, v.duration_s) AS end_s,
  v.recorded_at + INTERVAL '0.001' SECOND * round(1e3 * coalesce(t.start_s, 0)) AS started_at,
  v.recorded_at + INTERVAL '0.001' SECOND * round(1e3 * coalesce(t.end_s, v.duration_s))
    AS ended_at,
  v.dt
FROM {database}videos AS v
LEFT JOIN (SELECT * FROM {database}timeline WHERE NOT readable) AS t
  ON t.dt = v.dt AND t.uri = v.uri AND t.find = v.find
WHERE t.uri IS NOT NULL OR v.status <> 'ok'"""

# A file of unknown length lasts until its camera's next. A camera's last is followed by a gap as
# long as any other camera goes on.
_OUTAGES = """\
WITH lost AS (
  SELECT * FROM {database}unseen
  UNION ALL
  SELECT camera, find, uri, 'not_scanned', 0, duration_s, recorded_at,
    recorded_at + INTERVAL '0.001' SECOND * round(1e3 * duration_s), dt
  FROM (SELECT * FROM {database}unfinished UNION ALL SELECT * FROM {database}unasked) AS unscanned
), files AS (
  SELECT camera, uri, min(dt) AS dt, min(recorded_at) AS began_at,
    min(recorded_at) + INTERVAL '0.001' SECOND * round(1e3 * max(duration_s)) AS ended_at
  FROM (
    SELECT camera, uri, dt, recorded_at, duration_s FROM {database}videos
    UNION ALL SELECT camera, uri, dt, recorded_at, duration_s FROM {database}unfinished
  ) AS known
  WHERE recorded_at IS NOT NULL GROUP BY camera, uri
), gaps AS (
  SELECT camera, uri, dt, ended_at IS NOT NULL AS has_end,
    max(ended_at) OVER (PARTITION BY camera ORDER BY began_at, uri) AS reached_at,
    lead(began_at) OVER (PARTITION BY camera ORDER BY began_at, uri) AS next_at,
    max(coalesce(ended_at, began_at)) OVER () AS newest_at
  FROM files
)
SELECT l.camera, l.find, l.uri, l.kind, l.start_s,
  coalesce(l.end_s, date_diff('millisecond', l.started_at, g.next_at) / 1e3) AS end_s,
  l.started_at, coalesce(l.ended_at, g.next_at) AS ended_at, l.dt
FROM lost AS l LEFT JOIN gaps AS g ON g.uri = l.uri AND g.camera = l.camera
UNION ALL
SELECT camera, NULL, NULL, 'no_recording', NULL, NULL, reached_at, coalesce(next_at, newest_at), dt
FROM gaps
WHERE has_end AND date_diff('millisecond', reached_at, coalesce(next_at, newest_at)) > {jitter}e3"""

_LOG = """\
SELECT {columns}
FROM (
  SELECT *, row_number() OVER (
    PARTITION BY {key} ORDER BY attempt_id DESC, batch_id DESC
  ) AS place
  FROM {database}stored_{table}
) AS ranked
WHERE place = 1"""


def view_queries(
    database: str = "",
    videos: str = "stored_videos",
    listings: str = "scanned",
    md5: str = "md5({})",
) -> dict[str, str]:
    """Each view's query, in an order in which they can be created. `database` prefixes names."""
    event_id = _EVENT_ID.format(md5=md5.format(_EVENT_KEY))
    every_event = f"SELECT * FROM {database}events_in_full"
    return {
        "scans": _log("scans", database),
        "dismissals": f"{_log('dismissals', database)} AND undone IS NULL",
        "shown_attempts": _SHOWN_ATTEMPTS.format(columns=_names(SHOWN_COLUMNS), videos=videos),
        "videos": f"SELECT {_names(_VIDEO_COLUMNS)}\nFROM {database}shown_attempts",
        "events": _details("events", database, event_id),
        **{table: _details(table, database) for table in ("detections", "timeline", "crossings")},
        **{f"parts_of_{table}": _details(table, database) for table in _STAY_KEYS},
        **{view: _stays(view, f"SELECT * FROM {database}parts_of_{view}") for view in _STAY_KEYS},
        "events_in_full": _details("events", database, event_id, "v.merge_gap_s", "d.before_s"),
        "incidents": _incidents(every_event, "camera, find", "min_by(dt, place)", "numbered"),
        "unfinished": _UNFINISHED.format(database=database),
        "unasked": _UNASKED.format(
            database=database, classes=f"SELECT DISTINCT find FROM {database}{listings}"
        ),
        "unseen": _UNSEEN.format(database=database),
        "outages": _OUTAGES.format(database=database, jitter=NAME_JITTER_S),
    }


def athena_queries(database: str) -> dict[str, str]:
    """The same views, but for those that join files, which a filter on `dt` must prune too."""
    now = "CAST(current_timestamp AT TIME ZONE 'UTC' AS timestamp)"
    views = view_queries(
        database,
        _COMMITTED.format(database=database, query_start=now),
        "stored_commits WHERE videos > markers",
        "lower(to_hex(md5(to_utf8({}))))",
    )

    def near(view: str) -> str:
        days = (_BESIDE_HOME.format(days=n, view=database + view) for n in (-1, 0, 1))
        return "\nUNION ALL\n".join(days)

    return views | {
        **{view: _stays(view, near(f"parts_of_{view}"), is_by_home=True) for view in _STAY_KEYS},
        "incidents": _incidents(near("events_in_full"), "home, camera, find", "home", _AT_HOME),
        "unpruned_incidents": views["incidents"],
    }


def _incidents(events: str, series: str, dt: str, joined: str) -> str:
    by_time = f"PARTITION BY {series} ORDER BY started_at, uri, start_s"
    return _INCIDENTS.format(
        events=events, series=series, by_time=by_time, jitter=NAME_JITTER_S, dt=dt, joined=joined
    )


def _stays(view: str, parts: str, is_by_home: bool = False) -> str:
    return _STAYS.format(
        keys=_STAY_KEYS[view],
        first_s=_FIRST_S,
        length_s=_LENGTH_S,
        more="max(confidence) AS confidence, " if view == "tracks" else "",
        parts=parts,
        series=f"home, {_STAY_KEYS[view]}" if is_by_home else _STAY_KEYS[view],
        dt="home" if is_by_home else "min(dt)",
        having=" HAVING min(dt) = home" if is_by_home else "",
    )


def _details(table: str, database: str, *extra: str) -> str:
    columns = ", ".join([_names([*COLUMNS[table], "dt"], "d."), *extra])
    rows = _DETAILS.format(columns=columns, table=table, database=database)
    if table == "timeline":  # which records what the detector said
        return rows
    start, end = ("time_s",) * 2 if "time_s" in COLUMNS[table] else ("start_s", "end_s")
    return rows + _UNDISMISSED.format(database=database, start=start, end=end, slack=_EDGE_SLACK_S)


def _log(table: str, database: str) -> str:
    columns = _names(COLUMNS[table])
    return _LOG.format(columns=columns, key=LOGS[table], table=table, database=database)


def _names(columns: Iterable[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{name}"' for name in columns)
