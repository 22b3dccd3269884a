"""Synthetic results, and what the tests do with them."""

import importlib
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import typer
from typer.testing import CliRunner

from dpa.results.filing import Filed, file_attempts
from dpa.results.folder import ResultsFolder
from dpa.results.logs import Log
from dpa.results.query import connect
from dpa.results.views import PUBLIC_VIEWS
from dpa.run.history import History

FORMAT_1 = Path(__file__).parent / "format_1"  # as release 1.0 wrote it
EXAMPLE_QUERIES = sorted((Path(__file__).parents[2] / "conf/queries").glob("*.sql"))
BOX = {"score": 0.9, "x": 0.25, "y": 0.5, "w": 0.1, "h": 0.2}
PLACES = {"lines": {"door": [[0.5, 0], [0.5, 1]]}, "zones": {"till": [[0, 0], [1, 0], [1, 1]]}}


def at(text):
    """A UTC time in December 2026, from its day and time: "01T22:00"."""
    return datetime.fromisoformat(f"2026-12-{text}").replace(tzinfo=UTC)


def video(name, recorded_at, *spans, find="motion", **columns):
    """The rows of a minute from the camera that `name` begins with, with an event per span."""
    key = {"uri": f"/archive/{name}.mp4", "camera": name.partition("/")[0], "find": find}

    def clock(offset_s):
        return recorded_at and recorded_at + timedelta(seconds=offset_s)

    row = {"status": "ok", "duration_s": 60, "covered_s": 60, "merge_gap_s": 1}
    ranges = [key | {"start_s": start, "end_s": end} for start, end in spans]
    times = [{"started_at": clock(start), "ended_at": clock(end)} for start, end in spans]
    return {
        "videos": [{**key, **row, "recorded_at": recorded_at, "content_version": "v1", **columns}],
        "events": [a | b | {"confidence": 0.75} for a, b in zip(ranges, times, strict=True)],
        "detections": [key | {"time_s": start, "label": find, **BOX} for start, _ in spans],
        "timeline": [run | {"looked": True} for run in ranges],
    }


def tracked_video(name, recorded_at, *stays, **columns):
    """Each stay, an id and a span, is an event, a track, a visit and a crossing half way.

    One that starts with the video continues an earlier one.
    """
    own = {"tracking": "complete", "places": json.dumps(PLACES), "width": 320, "height": 240}
    rows = video(name, recorded_at, *(span for _, *span in stays), **own | columns)
    rows |= {"tracks": [], "visits": [], "crossings": []}
    for (track_id, start_s, end_s), event, box in zip(
        stays, rows["events"], rows["detections"], strict=True
    ):
        box |= {"track_id": track_id, "frame": round(10 * start_s)}
        key = {name: box[name] for name in ("uri", "camera", "find", "track_id")}
        rows["tracks"].append(event | key | {"continues": not start_s})
        rows["visits"].append({**rows["tracks"][-1], "zone": "till"})
        del rows["visits"][-1]["confidence"]
        time_s = (start_s + end_s) / 2
        time = {
            "time_s": time_s,
            "crossed_at": recorded_at and recorded_at + timedelta(seconds=time_s),
        }
        rows["crossings"].append(key | time | {"line": "door", "direction": "forward"})
    return rows


def failed(name, recorded_at, **columns):
    unread = {"status": "failed", "error": "no video stream", "duration_s": None, "covered_s": 0}
    return video(name, recorded_at, **unread | columns)


def commit(folder, *videos):
    """As a wave would, with markers for the videos that change their date."""
    tables = set().union(*videos)
    rows = {table: [row for one in videos for row in one.get(table, ())] for table in tables}
    earlier = {
        uri: [Filed(shown.find, shown.dt, shown.has_result) for shown, _ in standings]
        for uri, standings in History(folder).of({row["uri"] for row in rows["videos"]}).items()
    }
    folder.commit(file_attempts(folder, folder.new_id(), rows, earlier))


def shown(folder):
    """The attempt that a scan takes to be shown, by URI and class, wherever it is stored."""
    standings = History(folder).standings(lambda listing: True)
    return {video.key: video._replace(batch_id=None) for video, _ in standings}


def new_folder(out, s3_settings=None):
    folder = ResultsFolder(out, s3_settings)
    folder.prepare()
    return folder


def fill(folder):
    """Two runs with every kind of history that the views must sort out."""
    commit(
        folder,
        tracked_video("gate/1", at("01T23:59"), ("early", 10, 20), ("late", 55, 60)),
        tracked_video("gate/2", at("02T00:00:01"), ("late", 0, 5.25)),
        video("yard/moved", at("01T23:30"), (1, 2)),
        tracked_video("yard/undated", None, ("a", 3, 4), ("b", 5, 7), ("false", 20, 24)),
    )
    totals = {"started_at": at("03T01:00"), "ended_at": at("03T01:05"), "videos": 4, "cpu_s": 540}
    scans = Log(folder, "scans")
    scans.add({"scan_id": "first", **totals, "samples": 720, "detector_calls": 36})
    commit(
        folder,
        video("yard/moved", at("02T00:30"), (1, 3)),  # after a change of time zone
        failed("gate/2", at("02T00:00:01")),  # hides nothing
        failed("gate/3", at("02T00:01")),
        video("gate/1", at("01T23:59"), (12, 18), find="person", status="partial", covered_s=40),
    )
    scans.add({"scan_id": "second", **totals, "videos": 1})
    scans.add({"scan_id": "second", **totals, "samples": 0})  # resumed
    false = {"uri": "/archive/yard/undated.mp4", "camera": "yard", "find": "motion"}
    false |= {"event_id": "e0123456789abc", "start_s": 20, "end_s": 24, "size_bytes": 0}
    Log(folder, "dismissals").add(false | {"dismissed_at": at("03T09:00")})
    return folder


def rows(out, sql, s3_settings=None):
    with connect(out, s3_settings) as connection:
        return connection.sql(sql).fetchall()


def every_view(out, s3_settings=None):
    with connect(out, s3_settings) as connection:
        return {
            view: connection.sql(f"FROM {view} ORDER BY ALL").fetchall() for view in PUBLIC_VIEWS
        }


def run(command, *arguments, **options):
    """Run one command; its errors are raised."""
    app = typer.Typer()
    app.command()(getattr(importlib.import_module(f"dpa.jobs.commands.{command}"), command))
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
