"""A video's result rows, from those of its parts."""

from collections.abc import Sequence
from datetime import timedelta

from dpa.archive.recording import Recording
from dpa.engine.guard import Failure
from dpa.settings import Settings
from dpa.stages.records import Inspected, Row, Surveyed, Tally

_COSTS = ("detector_calls", "frames_total", "frames_decoded", "bytes_read")
_MOST_REASONS = 3


def video_rows(
    settings: Settings,
    recording: Recording,
    parts: Sequence[tuple[Surveyed, Inspected]],
    costs: Tally,
) -> dict[str, list[Row]]:
    video: Row = {"uri": recording.entry.uri, "camera": recording.camera}
    rows = {
        table: [video | row for _, part in parts for row in part.rows[table]]
        for table in ("detections", "timeline")
    }
    rows["events"] = [video | event for event in _joined(parts, settings.merge_gap_s)]
    if start := recording.recorded_at:
        for event in rows["events"]:
            event["started_at"] = start + timedelta(seconds=event["start_s"])
            event["ended_at"] = start + timedelta(seconds=event["end_s"])
    damage = list(dict.fromkeys(reason for _, part in parts for reason in part.damage))
    shared = {"samples": sum(found.samples for found, _ in parts), **{n: costs[n] for n in _COSTS}}
    rows["videos"] = [
        {
            **_video_row(settings, recording, find),
            "status": "partial" if damage else "ok",
            "error": "; ".join(damage[:_MOST_REASONS]) or None,
            "will_retry": False,
            "duration_s": round(sum(found.duration_s for found, _ in parts), 3),
            "covered_s": round(sum(part.covered_s for _, part in parts), 3),
            "expected_missed_events": sum(part.expected_missed_events[number] for _, part in parts),
            **(dict.fromkeys(shared, 0) if number else shared),
        }
        for number, find in enumerate(settings.find)
    ]
    return rows


def failed_rows(settings: Settings, recording: Recording, failure: Failure) -> list[Row]:
    outcome = {"status": "failed", "error": failure.reason, "will_retry": failure.passing}
    nothing = {"covered_s": 0.0, "samples": 0, **dict.fromkeys(_COSTS, 0)}
    return [_video_row(settings, recording, find) | outcome | nothing for find in settings.find]


def _video_row(settings: Settings, recording: Recording, find: str) -> Row:
    return {
        "uri": recording.entry.uri,
        "camera": recording.camera,
        "find": find,
        "recorded_at": recording.recorded_at,
        "time_source": recording.time_source,
        "merge_gap_s": settings.merge_gap_s,
        "size_bytes": recording.entry.size,
        "content_version": recording.entry.version,
    }


def _joined(parts: Sequence[tuple[Surveyed, Inspected]], merge_gap_s: float) -> list[Row]:
    """The events, with those that a cut between parts divided put together again."""
    events: list[Row] = []
    last: dict[str, tuple[int, Row]] = {}  # by class, with its part's number
    for number, (_, part) in enumerate(parts):
        for event in part.rows["events"]:
            earlier_part, earlier = last.get(event["find"], (number, event))
            if earlier_part < number and event["start_s"] - earlier["end_s"] <= merge_gap_s + 0.002:
                span = {"start_s": earlier["start_s"], "end_s": event["end_s"]}
                span["confidence"] = max(earlier["confidence"], event["confidence"])
                better = earlier if earlier["focus_source"] == "attention" else event
                earlier.update(better | span)
                event = earlier
            else:
                events.append(event)
            last[event["find"]] = number, event
    return events
