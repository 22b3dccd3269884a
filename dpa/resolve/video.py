"""One video's rows in every table, from the evidence on its pieces."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate

from dpa.ask.crops import stored_crops
from dpa.ask.evidence import Evidence
from dpa.ask.focus import stored_focus, worth
from dpa.ask.things import shared
from dpa.detectors.interface import Box
from dpa.errors import Blame, Failure
from dpa.identity import digest
from dpa.pieces import Piece, added
from dpa.question import Question
from dpa.resolve.events import resolve_part, timeline
from dpa.resolve.tracks import Courses
from dpa.results.schema import COLUMNS, DATED, ROW_COUNTS, Row
from dpa.sheet import Sighting

Rows = dict[str, list[Row]]  # by table

_SHARED_COSTS = ("samples", "detector_calls", "frames_total", "frames_decoded", "bytes_read")
_CLOCK_TIMES = {"started_at": "start_s", "ended_at": "end_s", "crossed_at": "time_s"}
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
        video["width"], video["height"] = parts[0].index.facts.header.display.upright
        own: Rows = {table: [] for table in ROW_COUNTS}
        firsts = accumulate((len(part.index.packets.times_s) for part in parts), initial=0)
        missed = sum(map(partial(_add_part, own, find), parts, firsts))
        video["expected_missed_events"] = None if question.is_change else missed
        own["crops"] = list(_crops(question, parts, find, own["events"]))
        for crop in own["crops"]:
            video |= {"search_model": crop.pop("model"), "search_model_id": crop.pop("model_id")}
        video |= _tracking(parts, find) if question.settings.tracks else {}
        unseen = (row for row in own["timeline"] if row["outage"] not in (None, "unreadable"))
        unseen_s = sum(row["end_s"] - row["start_s"] for row in unseen)
        video["covered_s"] = round(max(covered_s - unseen_s, 0.0), 3)
        for table in own if (start := video["recorded_at"]) else ():
            for clock in _CLOCK_TIMES.keys() & COLUMNS[table].keys():
                for row in own[table]:
                    row[clock] = start + timedelta(seconds=row[_CLOCK_TIMES[clock]])
        rows["videos"].append(video)
        for table, details in own.items():
            rows[table] += [
                {"uri": piece.uri, "camera": piece.camera, "find": find, **row} for row in details
            ]
    return rows


def failed_rows(question: Question, parts: Sequence[Piece], failure: Failure) -> Rows:
    outcome = {
        "status": "failed",
        "error": failure.reason,
        "will_retry": failure.blame != Blame.VIDEO,
    }
    costs, rows = added(*(part.costs for part in parts)), []
    for number, find in enumerate(question.settings.find):
        spent = {name: 0 if number else int(costs.get(name, 0)) for name in _SHARED_COSTS}
        rows.append(_video_row(question, parts[0], find) | outcome | spent | {"covered_s": 0.0})
    return {"videos": rows}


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


def _tracking(parts: Sequence[Evidence], find: str) -> Row:
    is_thin = any(plan.is_thin for part in parts if (plan := part.plan(find)))
    camera = parts[0].camera
    return {
        "tracking": "incomplete" if is_thin else "complete",
        "places": json.dumps({"lines": camera.lines, "zones": camera.zones}, sort_keys=True),
        "inherited": parts[0].piece.inherited.get(find),
    }


def _add_part(rows: Rows, find: str, part: Evidence, first_frame: int) -> float:
    """Add a piece's details, and give the number of events that it probably missed."""
    resolved, offset_s = resolve_part(part, find), part.piece.offset_s
    edges_s = (offset_s + resolved.edges_s).round(3).tolist()
    rows["timeline"] += timeline(resolved, part.sheet, part.index.facts.outages, edges_s)
    events = [
        {"start_s": edges_s[first], "end_s": edges_s[stop], "confidence": round(confidence, 4)}
        | _focus(part, sightings)
        for (first, stop, confidence), sightings in resolved.events
    ]
    for event in events if part.changes else ():
        ends = (own for own in part.changes or () if own.after_s + offset_s >= event["start_s"])
        event["before_s"] = round(offset_s + min(own.before_s for own in ends), 3)
    reach_s = part.question.settings.merge_gap_s + 0.002
    if events and rows["events"] and events[0]["start_s"] - rows["events"][-1]["end_s"] <= reach_s:
        events[0] = _joined(rows["events"].pop(), events[0])  # the cut between two parts divided it
    rows["events"] += events
    courses = Courses(part, find, part.piece.inherited.get(find))
    for table, row in courses.rows():
        rows[table].append(row)
    rows["detections"] += _detections(part, find, courses, first_frame)
    return resolved.expected_missed_events


def _crops(
    question: Question, parts: Sequence[Evidence], find: str, events: list[Row]
) -> Iterator[Row]:
    """The stored ones that lie in an event, whichever question made them."""
    starts_s = [event["start_s"] for event in events]
    for piece in (part.piece for part in parts):
        for crop in stored_crops(question, piece):
            time_s = round(piece.offset_s + crop["time_s"], 3)
            place = bisect_right(starts_s, time_s) - 1
            if crop["find"] == find and place >= 0 and time_s <= events[place]["end_s"]:
                yield crop | {"time_s": time_s, "start_s": starts_s[place]}


def _detections(part: Evidence, find: str, courses: Courses, first_frame: int) -> Iterator[Row]:
    sheet, plan, followed = part.sheet, part.plan(find), defaultdict(list)
    for track_id, own, *_ in courses.courses:
        for sample, box in zip(own.samples, own.boxes, strict=True):
            followed[part.packets[sample]].append((box, track_id))

    def is_part(box: Box, whole: Box) -> bool:
        """Motion's blobs are followed together where they touch."""
        return box == whole or (part.question.is_motion and shared(box[2:], whole[2:]) > 0)

    seen = {part.packets[n]: n for n in sorted(sheet.boxes) if sheet.track.readable[n]}
    for packet, sample in seen.items():
        time_s = round(part.piece.offset_s + float(sheet.times_s[sample]), 3)
        counted = sheet.counted(sample, plan.parked if plan else [])
        for box in (box for box in sheet.boxes[sample] if box.label == find):
            yield {
                "time_s": time_s,
                **box._asdict(),
                "stationary": box not in counted,
                "frame": first_frame + int(part.frames[sample]),
                "track_id": next((n for whole, n in followed[packet] if is_part(box, whole)), None),
            }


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
        "before_s": earlier.get("before_s"),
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
