"""The videos and events that a command's filters let through."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import duckdb

from dpa.archive.period import Period
from dpa.results.manifest import Manifest
from dpa.results.text import counted, one_of
from dpa.results.views import SHOWN_COLUMNS, view_queries
from dpa.results.watching import Watched, set_windows, watch

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# A file of unknown length may hold anything until its camera's next one, within a day.
_NAMED_VIDEOS = """
CREATE OR REPLACE TEMP TABLE named_videos AS
SELECT *, epoch_us(recorded_at) AS from_us, CASE
    WHEN from_us IS NULL THEN NULL
    WHEN duration_s > 0 THEN from_us + CAST(duration_s * 1e6 AS BIGINT)
    ELSE least(lead(from_us) OVER by_time, from_us + 86400000000)
  END AS to_us
FROM videos WHERE {named}
WINDOW by_time AS (PARTITION BY camera, find ORDER BY recorded_at, uri)
"""

# Ranking sorts whole rows, which the many videos with one attempt can do without.
_HELD = """
CREATE TABLE held_attempts AS
WITH attempts AS MATERIALIZED (FROM stored_videos), repeated AS (
  SELECT uri FROM attempts GROUP BY uri, find
  HAVING count(*) > 1 OR NOT bool_and(status IS NOT DISTINCT FROM 'ok')
)
({ranked})
UNION ALL BY NAME
SELECT {plain} FROM attempts ANTI JOIN repeated USING (uri);
CREATE OR REPLACE VIEW shown_attempts AS FROM held_attempts
"""

# Windows do not overlap, so only the last one to open before a span ends can hold some of it.
_WITHIN_WINDOWS = """
SELECT spans.* FROM ({spans}) AS spans
ASOF JOIN windows ON greatest(spans.to_us, spans.from_us + 1) > windows.opens_us
WHERE windows.closes_us > spans.from_us
"""


def dates_of(period: Period, manifest: Manifest, margin_s: float = 0) -> set[str]:
    """The dates that a selection has to open."""
    listings = [each for each in manifest.listings if period.has_camera(each.camera)]
    start_s = period.since.timestamp() - margin_s if period.since else -math.inf
    end_s = period.until.timestamp() + margin_s if period.until else math.inf
    # A file of unknown length ends with its camera's next one, which may be before the period.
    reaching = (each.first_s or 0 for each in listings if each.overlaps(start_s, end_s))
    start_s = min(reaching, default=start_s) + 0.001
    dates = {each.dt for each in listings if each.first_s is None or each.overlaps(start_s, end_s)}
    # A period with no end runs to the newest footage, whichever camera has it.
    newest = max(manifest.listings, key=lambda each: each.first_s or 0, default=None)
    return dates | ({newest.dt} if newest and not period.until else set())


def select(
    connection: duckdb.DuckDBPyConnection, period: Period, find: Sequence[str] = ()
) -> Watched:
    """Create `selected_videos`, `selected_events` and `selected_incidents` from those views.

    Returns the share that was watched, and warnings about whatever could make the selected
    footage look quieter than it was.
    """
    filters = {"camera": period.cameras, "find": find}
    wanted = named(period, find)
    hold_videos(connection)
    connection.execute(_NAMED_VIDEOS.format(named=wanted))

    videos = "FROM named_videos"
    if period.is_timed:
        _create_windows(connection, period)
        videos = _WITHIN_WINDOWS.format(spans=videos)
    connection.execute(
        "CREATE OR REPLACE TEMP TABLE selected_videos AS "
        f"SELECT * EXCLUDE (from_us, to_us) FROM ({videos})"
    )

    # Naming the dates keeps the files of the others unopened.
    dates = [dt for (dt,) in connection.sql("SELECT DISTINCT dt FROM selected_videos").fetchall()]
    for view, dated in (("events", one_of("dt", dates or [""])), ("incidents", "true")):
        rows = f"FROM {view} WHERE {wanted} AND {dated} AND {sure(period)}"
        if period.is_timed:
            spans = f"SELECT *, epoch_us(started_at) AS from_us, epoch_us(ended_at) AS to_us {rows}"
            rows = f"SELECT * EXCLUDE (from_us, to_us) FROM ({_WITHIN_WINDOWS.format(spans=spans)})"
        connection.execute(f"CREATE OR REPLACE TEMP VIEW selected_{view} AS {rows}")

    warnings = [
        warning
        for column, names in filters.items()
        for warning in _never_scanned(connection, column, names)
    ]
    if period.is_timed:
        warnings += _unknown_times(connection, wanted)
    if not dates and not warnings:
        warnings.append("no scanned footage matches, so no events can")
    watched = watch(connection, period, find)
    return watched._replace(warnings=warnings + _unread_footage(connection) + watched.warnings)


def hold_videos(connection: duckdb.DuckDBPyConnection) -> None:
    """Work out once which attempts are shown, as nearly every view starts from those."""
    if not connection.sql("FROM duckdb_tables() WHERE table_name = 'held_attempts'").fetchall():
        ranked = view_queries(videos="(FROM attempts SEMI JOIN repeated USING (uri))")
        plain = ", ".join(name for name in SHOWN_COLUMNS if name != "last_error")
        connection.execute(_HELD.format(ranked=ranked["shown_attempts"], plain=plain))


def named(period: Period, find: Sequence[str]) -> str:
    """The condition on cameras and classes."""
    return f"{one_of('camera', period.cameras)} AND {one_of('find', find)}"


def sure(period: Period) -> str:
    """The condition on confidence."""
    return f"confidence >= {period.min_confidence:e}" if period.min_confidence else "true"


def _create_windows(connection: duckdb.DuckDBPyConnection, period: Period) -> None:
    # By day, so that one camera with a wild clock does not cost centuries of windows.
    days = connection.sql(
        "SELECT DISTINCT unnest(range(from_us // 86400000000 - 1, to_us // 86400000000 + 2)) "
        "FROM named_videos WHERE from_us IS NOT NULL"
    ).fetchall()
    starts = (_EPOCH + timedelta(days=day) for (day,) in days)
    set_windows(
        connection,
        (w for start in starts for w in period.windows(start, start + timedelta(days=1))),
    )


def _never_scanned(
    connection: duckdb.DuckDBPyConnection, column: str, names: Sequence[str]
) -> list[str]:
    if not names:
        return []
    rows = connection.sql(f"SELECT DISTINCT {column} FROM scanned ORDER BY 1").fetchall()
    stored = [name for (name,) in rows]
    choices = ", ".join(map(repr, stored[:10])) + (", ..." if stored[10:] else "") or "nothing"
    return [
        f"nothing was scanned with {column} {name!r}; the results have {choices}"
        for name in names
        if name not in stored
    ]


def _unknown_times(connection: duckdb.DuckDBPyConnection, named: str) -> list[str]:
    [(videos, dates, unread)] = connection.sql(
        "SELECT count(DISTINCT uri), list(DISTINCT dt), count(DISTINCT uri) FILTER (status <> 'ok')"
        f" FROM videos WHERE recorded_at IS NULL AND {named}"
    ).fetchall()
    if not videos:
        return []
    events = len(
        connection.sql(
            f"FROM events WHERE started_at IS NULL AND {named} AND {one_of('dt', dates)}"
        )
    )
    also = f" ({unread:,} partial or failed)" if unread else ""
    return [
        f"the time filter left out {counted(events, 'event')} in {counted(videos, 'video')} "
        f"of unknown time{also}"
    ]


def _unread_footage(connection: duckdb.DuckDBPyConnection) -> list[str]:
    statuses = connection.sql(
        "SELECT status, count(DISTINCT uri) FROM selected_videos WHERE status <> 'ok' "
        "GROUP BY status ORDER BY status"
    ).fetchall()
    if not statuses:
        return []
    unread = " and ".join(counted(count, f"{status} video") for status, count in statuses)
    return [
        f"events may be missing: the selected footage includes {unread}; "
        "the videos view gives each one's error"
    ]
