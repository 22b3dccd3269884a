"""The stored tables. This one definition feeds Parquet, Spark, DuckDB and Athena."""

import pyarrow as pa

FORMAT_VERSION = 1

_TEXT, _REAL, _COUNT, _FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()
_TIME = pa.timestamp("ms", tz="UTC")
_VIDEO = {"uri": _TEXT, "camera": _TEXT, "find": _TEXT}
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
    },
    "events": {
        **_VIDEO,
        "start_s": _REAL,
        "end_s": _REAL,
        "started_at": _TIME,
        "ended_at": _TIME,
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
    },
    "timeline": {
        **_VIDEO,
        "start_s": _REAL,
        "end_s": _REAL,
        "probability": _REAL,
        "looked": _FLAG,
        "readable": _FLAG,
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
            ),
            _REAL,
        ),
        **dict.fromkeys(("cpu_s", "planning_cpu_s", "detector_cpu_s", "attention_cpu_s"), _REAL),
    },
}

# The tables that are partitioned by date, and the column of `videos` that counts their rows.
ROW_COUNTS = {"events": "event_rows", "detections": "detection_rows", "timeline": "timeline_rows"}

_ORDER = {"attempt_id": _TEXT, "batch_id": _TEXT, "written_at": _TIME}
_BOOKKEEPING = {
    "videos": {
        "dt": _TEXT,
        "scanned_at": _TIME,
        **dict.fromkeys(ROW_COUNTS.values(), _COUNT),
        "forgotten": _FLAG,
        **_ORDER,
    },
    "scans": _ORDER,
    **{table: {"batch_id": _TEXT} for table in ROW_COUNTS},
}

# The columns in the files; docs/results.md describes the bookkeeping.
STORED = {table: pa.schema(COLUMNS[table] | _BOOKKEEPING[table]) for table in COLUMNS}
