"""Working out, from the views, how much of a selected period was really watched."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import duckdb

from dpa.archive.period import Period
from dpa.results.text import counted, duration, one_of
from dpa.results.views import NAME_JITTER_S
from dpa.results.watched import Watched, cameras_named, lost_view

# A lane is a camera, or a camera and class if classes were asked for. Overlaps count once.
_RECORDED = f"""
CREATE OR REPLACE TEMP TABLE recorded AS
WITH files AS (
  SELECT DISTINCT camera, {{find}} AS find, uri, from_us, to_us, duration_s > 0 AS has_length
  FROM named_videos WHERE from_us IS NOT NULL
)
SELECT camera, find, uri, has_length, lead(from_us) OVER by_time - to_us AS gap_us,
  greatest(from_us, max(to_us) OVER (by_time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))
    AS from_us,
  to_us + CASE WHEN gap_us BETWEEN 0 AND {NAME_JITTER_S}e6 THEN gap_us ELSE 0 END AS to_us
FROM files WINDOW by_time AS (PARTITION BY camera, find ORDER BY files.from_us, uri)
"""

_SPANS = """
CREATE OR REPLACE TEMP VIEW spans AS
SELECT camera, find, uri, if(has_length, 'recorded', 'failed') AS kind, from_us, to_us FROM recorded
UNION ALL
SELECT r.camera, r.find, uri, kind, greatest(epoch_us(started_at), from_us), epoch_us(ended_at)
FROM lost JOIN recorded AS r USING (uri) WHERE has_length
"""

_SECONDS = """
SELECT camera, find, kind, sum(least(to_us, closes_us) - greatest(from_us, opens_us)) / 1e6
FROM spans JOIN windows ON to_us > opens_us AND from_us < closes_us
WHERE to_us > from_us GROUP BY ALL
UNION ALL
SELECT camera, find, 'undated ' || kind, sum(seconds) FROM (
  SELECT DISTINCT camera, {find} AS find, uri, 'recorded' AS kind, 0 AS start_s,
    duration_s AS seconds
  FROM selected_videos WHERE recorded_at IS NULL AND duration_s > 0
  UNION ALL
  SELECT DISTINCT v.camera, {find}, uri, kind, start_s, end_s - start_s
  FROM (SELECT * EXCLUDE (find) FROM lost) JOIN selected_videos AS v USING (uri)
  WHERE recorded_at IS NULL AND end_s IS NOT NULL
) GROUP BY ALL
"""

_EXTENT = """
SELECT min(epoch(recorded_at)) FILTER ({named}), max(epoch(recorded_at) + coalesce(duration_s, 0))
FROM (SELECT camera, recorded_at, duration_s FROM videos UNION ALL BY NAME FROM unfinished)
"""

_CAMERAS = """
SELECT camera, bool_or(is_dated) FROM (
  SELECT camera, is_dated FROM scanned WHERE is_elsewhere
  UNION ALL SELECT camera, recorded_at IS NOT NULL FROM videos
  UNION ALL SELECT camera, recorded_at IS NOT NULL FROM unfinished
) WHERE {named} GROUP BY camera
"""

_UNSCANNED = """
SELECT why, count(DISTINCT uri), list(DISTINCT camera) FROM (
  SELECT *, NULL AS why FROM unfinished
  UNION ALL BY NAME SELECT *, find AS why FROM unasked WHERE {asked}
) WHERE {named} AND {find} AND (recorded_at IS NULL OR EXISTS (
  FROM windows WHERE epoch_us(recorded_at) <= closes_us
    AND epoch_us(recorded_at) + coalesce(duration_s, 60) * 1e6 > opens_us
)) GROUP BY why ORDER BY why
"""

# Gaps are usual for these, and so are no news.
_CLIP_RECORDERS = f"""
SELECT camera FROM recorded GROUP BY camera
HAVING count(*) FILTER (gap_us > {NAME_JITTER_S}e6) > greatest(count(gap_us) / 2, 1)
"""


def watch(connection: duckdb.DuckDBPyConnection, period: Period, find: Sequence[str]) -> Watched:
    """It needs the tables that `select` makes, and replaces their `windows`."""

    def rows(sql: str) -> list[tuple]:
        return connection.sql(sql).fetchall()

    named, lane = one_of("camera", period.cameras), "find" if find else "''"
    doubtful = "status <> 'ok' OR covered_s < duration_s"
    dates = [dt for (dt,) in rows(f"SELECT DISTINCT dt FROM selected_videos WHERE {doubtful}")]
    connection.execute(
        f"CREATE OR REPLACE TEMP TABLE lost AS FROM unseen WHERE {one_of('dt', dates or [''])}"
    )
    connection.execute(f"{_RECORDED.format(find=lane)}; {_SPANS}")
    span = _span(period, *rows(_EXTENT.format(named=named))[0])
    windows = period.windows(*span) if span else []
    set_windows(connection, windows)
    period_s = sum((closes - opens).total_seconds() for opens, closes in windows)

    seconds: dict[tuple[str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for camera, own, kind, amount in rows(_SECONDS.format(find=lane)):
        seconds[camera, own][kind] = amount
    unscanned = rows(_UNSCANNED.format(named=named, find=one_of("find", find), asked=bool(find)))
    excused = {camera for (camera,) in rows(_CLIP_RECORDERS)}
    whole_s = watched_s = 0.0
    lost: dict[tuple[str, str], float] = defaultdict(float)
    unrecorded = {}
    for camera, is_dated in rows(_CAMERAS.format(named=named)):
        for own in (seconds[camera, name] for name in find or [""]):
            whole_s += period_s * is_dated + own["undated recorded"]
            for label, amount in own.items():
                kind = label.removeprefix("undated ")
                watched_s += amount if kind == "recorded" else -amount * (kind != "failed")
                lost[camera, kind] = max(lost[camera, kind], amount)
            gap_s = period_s * is_dated - own["recorded"] - own["failed"]
            if gap_s > NAME_JITTER_S and not (camera in excused and own["recorded"]):
                unrecorded[camera] = gap_s
    warnings = [*lost_view(lost), *(_not_scanned(*row) for row in unscanned)]
    if silent := unrecorded.keys() - {name for *_, names in unscanned for name in names}:
        most = duration(max(map(unrecorded.__getitem__, silent)))
        warnings.append(
            f"no recording is known for {'up to ' * (len(silent) > 1)}{most} of the period "
            f"on {cameras_named(silent)}"
        )
    return Watched(max(watched_s, 0) / whole_s if whole_s else None, span, warnings)


def _span(
    period: Period, first_s: float | None, last_s: float | None
) -> tuple[datetime, datetime] | None:
    """With no end given, the period runs on to the newest footage of any camera."""
    start = period.since or (None if first_s is None else datetime.fromtimestamp(first_s, UTC))
    last = datetime.fromtimestamp(last_s or 0, UTC)
    end = min(period.until or last, max(datetime.now(UTC), last))
    return (start, end) if start and start < end else None


def _not_scanned(find: str | None, videos: int, cameras: list[str]) -> str:
    why = f"for {find}" if find else "yet: a scan is under way, or was stopped"
    verb = "was" if videos == 1 else "were"
    return f"{counted(videos, 'video')} of {cameras_named(cameras)} {verb} not scanned {why}"


def set_windows(
    connection: duckdb.DuckDBPyConnection, windows: Iterable[tuple[datetime, datetime]]
) -> None:
    edges = [[round(edge.timestamp() * 1e6) for edge in window] for window in windows]
    connection.execute(
        "CREATE OR REPLACE TEMP TABLE windows AS SELECT edges[1] AS opens_us, "
        f"edges[2] AS closes_us FROM unnest(CAST({edges} AS BIGINT[][])) AS given(edges)"
    )
