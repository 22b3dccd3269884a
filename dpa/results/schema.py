"""The stored tables. This one definition feeds Parquet, Spark, DuckDB and Athena."""

from typing import Any

import pyarrow as pa

Row = dict[str, Any]

FORMAT_VERSION = 2

_TEXT, _REAL, _COUNT, _FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()
_TIME = pa.timestamp("ms", tz="UTC")
_VIDEO = {"uri": _TEXT, "camera": _TEXT, "find": _TEXT}
_SPAN = {"start_s": _REAL, "end_s": _REAL, "started_at": _TIME, "ended_at": _TIME}
_COSTS = dict.fromkeys(
    ("samples", "detector_calls", "frames_total", "frames_decoded", "bytes_read"), _COUNT
)

# The columns that a scan supplies. A commit adds its own bookkeeping to them.
COLUMNS = {
    "videos": {
        **_VIDEO,
        "recorded_at": _TIME,
        "time_source": _TEXT,
        "status": _TEXT,
        "error": _TEXT,
        "will_retry": _FLAG,
        "duration_s": _REAL,
        "covered_s": _REAL,
        **_COSTS,
        "expected_missed_events": _REAL,
        "merge_gap_s": _REAL,
        "size_bytes": _COUNT,
        "content_version": _TEXT,
        "settings_hash": _TEXT,
        "scan_id": _TEXT,
        "width": _COUNT,
        "height": _COUNT,
        "tracking": _TEXT,
    },
    "events": {
        **_VIDEO,
        **_SPAN,
        "confidence": _REAL,
        **dict.fromkeys(("focus_x", "focus_y", "focus_w", "focus_h"), _REAL),
        "focus_source": _TEXT,
        "best_s": _REAL,
    },
    "detections": {
        **_VIDEO,
        "time_s": _REAL,
        "label": _TEXT,
        **dict.fromkeys(("score", "x", "y", "w", "h"), _REAL),
        "stationary": _FLAG,
        "frame": _COUNT,
        "track_id": _TEXT,
    },
    "timeline": {
        **_VIDEO,
        "start_s": _REAL,
        "end_s": _REAL,
        "probability": _REAL,
        "looked": _FLAG,
        "readable": _FLAG,
        "outage": _TEXT,
    },
    "tracks": {**_VIDEO, "track_id": _TEXT, **_SPAN, "confidence": _REAL, "continues": _FLAG},
    "crossings": {
        **_VIDEO,
        **dict.fromkeys(("track_id", "line", "direction"), _TEXT),
        "time_s": _REAL,
        "crossed_at": _TIME,
    },
    "visits": {**_VIDEO, "track_id": _TEXT, "zone": _TEXT, **_SPAN, "continues": _FLAG},
    "crops": {
        **_VIDEO,
        **dict.fromkeys(("start_s", "time_s", "scale"), _REAL),  # the first is its event's
        "embedding": pa.binary(),
        "file": _TEXT,
        "place": _COUNT,
    },
    "dismissals": {
        "event_id": _TEXT,
        **_VIDEO,
        "start_s": _REAL,
        "end_s": _REAL,
        "size_bytes": _COUNT,
        "dismissed_at": _TIME,
    },
    "scans": {
        "scan_id": _TEXT,
        "started_at": _TIME,
        "ended_at": _TIME,
        "dpa_version": _TEXT,
        "engine": _TEXT,
        "sources": _TEXT,
        "settings": _TEXT,
        **dict.fromkeys(("videos", "partial", "failed", "unchanged", "skipped", "events"), _COUNT),
        "duration_s": _REAL,
        **_COSTS,
        "expected_missed_events": _REAL,
        **dict.fromkeys(
            (
                "discover_s",
                "survey_s",
                "anchor_s",
                "calibrate_s",
                "plan_s",
                "inspect_s",
                "commit_s",
                "resolve_s",
                "crop_s",
            ),
            _REAL,
        ),
        **dict.fromkeys(("cpu_s", "planning_cpu_s", "detector_cpu_s", "attention_cpu_s"), _REAL),
    },
}

# The tables of details, and the column of `videos` that counts their rows.
ROW_COUNTS = {
    table: f"{table.removesuffix('s')}_rows"
    for table in ("events", "detections", "timeline", "tracks", "crossings", "visits", "crops")
}
DATED = ("videos", *ROW_COUNTS)  # these lie in a folder for each `dt`
LOGS = {"scans": "scan_id", "dismissals": "event_id"}  # of each key, the newest row counts

_LOGGED = {"attempt_id": _TEXT, "batch_id": _TEXT, "written_at": _TIME}
_BOOKKEEPING = {
    "videos": {
        "scanned_at": _TIME,
        **dict.fromkeys(ROW_COUNTS.values(), _COUNT),
        **dict.fromkeys(("video_id", "content", "content_sample", "question"), _TEXT),
        **dict.fromkeys(("places", "inherited", "search_model", "search_model_id"), _TEXT),
        "path_time": _TIME,
        "gone": _FLAG,
        "attempt_id": _TEXT,
        "batch_id": _TEXT,
    },
    "scans": _LOGGED,
    "dismissals": {"undone": _FLAG, **_LOGGED},
    **{table: {"batch_id": _TEXT} for table in ROW_COUNTS},
    "events": {"before_s": _REAL, "batch_id": _TEXT},
}
_COMMITS = {
    **dict.fromkeys(("batch_id", "dt", "camera", "find"), _TEXT),
    **dict.fromkeys(("videos", "markers", *ROW_COUNTS.values()), _COUNT),
    **dict.fromkeys(("first_uri", "last_uri", "first_name", "last_name"), _TEXT),
    **dict.fromkeys(("first_s", "last_s", "first_path_s", "last_path_s"), _REAL),
    "retired": _FLAG,
    "written_at": _TIME,
}

# The columns in the files; docs/format.md describes the bookkeeping.
STORED = {table: pa.schema(COLUMNS[table] | _BOOKKEEPING[table]) for table in COLUMNS}
STORED["commits"] = pa.schema(_COMMITS)
STORED["waiting"] = pa.schema({**_VIDEO, "recorded_at": _TIME})
