"""One video's rows in every table, from the evidence on its pieces."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from dpa.ask.evidence import Evidence
from dpa.ask.focus import stored_focus, worth
from dpa.errors import Blame, Failure, StorageError
from dpa.identity import digest
from dpa.pieces import Piece, added
from dpa.question import Question
from dpa.resolve.events import resolve_class, timeline
from dpa.results.schema import DATED, Row
from dpa.sheet import Sighting

Rows = dict[str, list[Row]]  # by table

_SHARED_COSTS = ("samples", "detector_calls", "frames_total", "frames_decoded", "bytes_read")
_MOST_REASONS = 3


def video_rows(question: Question, parts: Sequence[Evidence]) -> Rows:
    rows: Rows = {table: [] for table in DATED}
    piece, costs = parts[0].piece, added(*map(_costs, parts))
    damage = list(dict.fromkeys(reason for part in parts for reason in _damage(part)))
    covered_s = sum(part.index.packets.covered_s(question.settings.min_event_s) for part in parts)
    for number, find in enumerate(question.settings.find):
        video: Row = _video_row(question, piece, find) | {
            "status": "partial" if damage else "ok",
            "error": "; ".join(damage[:_MOST_REASONS]) or None,
            "will_retry": False,
            "duration_s": round(sum(part.sheet.duration_s for part in parts), 3),
            "content_sample": parts[0].index.facts.content_sample,
            **{name: 0 if number else int(costs[name]) for name in _SHARED_COSTS},
        }
        own: Rows = {"events": [], "detections": [], "timeline": []}
        video["expected_missed_events"] = sum(_add_part(own, part, find) for part in parts)
        unseen = (row for row in own["timeline"] if row["outage"] not in (None, "unreadable"))
        unseen_s = sum(row["end_s"] - row["start_s"] for row in unseen)
        video["covered_s"] = round(max(covered_s - unseen_s, 0.0), 3)
        for event in own["events"] if (start := video["recorded_at"]) else ():
            event["started_at"] = start + timedelta(seconds=event["start_s"])
            event["ended_at"] = start + timedelta(seconds=event["end_s"])
        rows["videos"].append(video)
        for table, details in own.items():
            rows[table] += [
                {"uri": piece.uri, "camera": piece.camera, "find": find, **row} for row in details
            ]
    return rows


def failed_rows(question: Question, piece: Piece, failure: Failure) -> Rows:
    outcome = {
        "status": "failed",
        "error": failure.reason,
        "will_retry": failure.blame != Blame.VIDEO,
    }
    nothing = {"covered_s": 0.0, **dict.fromkeys(_SHARED_COSTS, 0)}
    return {
        "videos": [
            _video_row(question, piece, find) | outcome | nothing for find in question.settings.find
        ]
    }


def _video_row(question: Question, piece: Piece, find: str) -> Row:
    def moment(seconds: float | None) -> datetime | None:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC)

    terms = question.terms(piece.camera, find)
    return {
        "uri": piece.uri,
        "camera": piece.camera,
        "find": find,
        "recorded_at": moment(piece.recorded_s),
        "time_source": piece.time_source,
        "path_time": moment(piece.path_time_s),
        "merge_gap_s": question.settings.merge_gap_s,
        "size_bytes": piece.size,
        "content_version": piece.version,
        "video_id": piece.video_id,
        "content": piece.content,
        "question": json.dumps(terms),
        "settings_hash": digest(terms),
        "scan_id": question.scan_id,
    }


def _add_part(rows: Rows, part: Evidence, find: str) -> float:
    """Add a piece's details, and give the number of events that it probably missed."""
    if (plan := part.plan(find)) is None:
        raise StorageError("its stored looks were deleted during the scan")
    sheet, offset_s = part.sheet, part.piece.offset_s
    resolved = resolve_class(
        part.question, sheet, find, plan.model, plan.parked, part.index.facts.outages
    )
    edges_s = (offset_s + resolved.edges_s).round(3).tolist()
    rows["timeline"] += timeline(resolved, sheet.track.readable, part.index.facts.outages, edges_s)
    events = [
        {"start_s": edges_s[first], "end_s": edges_s[stop], "confidence": round(confidence, 4)}
        | _focus(part, sightings)
        for (first, stop, confidence), sightings in resolved.events
    ]
    reach_s = part.question.settings.merge_gap_s + 0.002
    if events and rows["events"] and events[0]["start_s"] - rows["events"][-1]["end_s"] <= reach_s:
        events[0] = _joined(rows["events"].pop(), events[0])  # the cut between two parts divided it
    rows["events"] += events
    seen = {part.packets[n]: n for n in sorted(sheet.boxes) if sheet.track.readable[n]}
    for sample in seen.values():
        time_s, counted = (
            round(offset_s + float(sheet.times_s[sample]), 3),
            sheet.counted(sample, plan.parked),
        )
        rows["detections"] += [
            {"time_s": time_s, **box._asdict(), "stationary": box not in counted}
            for box in sheet.boxes[sample]
            if box.label == find
        ]
    return resolved.expected_missed_events


def _focus(part: Evidence, sightings: Sequence[Sighting]) -> Row:
    """The best view that attention has been run on, or else the best box."""
    attended = [each for each in sightings if stored_focus(part, each)]
    attended = attended if part.question.settings.attention else []
    best = max(
        attended or sightings, key=lambda each: worth(each[1], part.sheet.track.cost[each[0]])
    )
    area = (attended and stored_focus(part, best)) or best[1][2:]
    return {
        **dict(zip(("focus_x", "focus_y", "focus_w", "focus_h"), area, strict=True)),
        "focus_source": "attention" if attended else "detector",
        "best_s": round(part.piece.offset_s + float(part.sheet.times_s[best[0]]), 3),
    }


def _joined(earlier: Row, later: Row) -> Row:
    better = earlier if earlier["focus_source"] == "attention" else later
    confidence = max(earlier["confidence"], later["confidence"])
    return better | {
        "start_s": earlier["start_s"],
        "end_s": later["end_s"],
        "confidence": confidence,
    }


def _costs(part: Evidence) -> dict[str, float]:
    """What the index and the looks behind a result cost, whichever run paid."""
    return added(part.index.facts.costs, *(each.costs for each in part.rounds)) | {
        "samples": len(part.frames),
        "detector_calls": len(part.used),
        "frames_total": len(part.index.packets.times_s),
    }


def _damage(part: Evidence) -> list[str]:
    if extent := part.index.packets.damage_s():
        start_s, end_s = (part.piece.offset_s + time_s for time_s in extent)
        own = [f"frames between {start_s:.1f} s and {end_s:.1f} s cannot be decoded"]
    else:
        own = [] if part.sheet.track.readable.any() else ["no frame could be decoded cleanly"]
    return own + part.index.facts.losses
