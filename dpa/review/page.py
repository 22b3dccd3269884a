"""The report's one HTML page, with its data, styles and scripts inside."""

import io
import json
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

import dpa
from dpa.archive.period import Period
from dpa.results.output import write_rows
from dpa.results.text import counted
from dpa.results.views import NAME_JITTER_S
from dpa.results.watched import percent
from dpa.review.content import Content, Row
from dpa.review.folder import MEDIA_NAMES, media_name
from dpa.review.footage import Footage, Span, extent, gaps, left_out, merged
from dpa.review.media import Media
from dpa.review.templates import template

_MOST_DAMAGED_LISTED = 500
_CSV_RECORD = re.compile(r'(?:"[^"]*"|[^"\n])*\n')


def render_page(
    content: Content,
    media: dict[int, Media],
    media_folder: str,
    warnings: Sequence[str],
    dismiss: str,
) -> str:
    """`dismiss` is the start of the command for the events that a reviewer marks."""
    zone = content.period.tz

    def local_time(seconds: float | None) -> str:
        if seconds is None:
            return "unknown"
        return f"{datetime.fromtimestamp(seconds, zone):%Y-%m-%d %H:%M:%S}"

    data = {
        "zone": str(zone),
        "limits": _limits(content.period),
        "jitter": NAME_JITTER_S,
        "dismiss": dismiss,
        "media": media_folder,
        "mediaNames": {kind: f"{media_folder}/{name}" for kind, name in MEDIA_NAMES.items()},
        "videos": _packed(map(_video, content.footage)),
        "events": _packed(_events(content, media)),
        "dated": _timeline(content, is_dated=True),
        "undated": _timeline(content, is_dated=False),
    }
    damaged = [video for video in content.footage if video.status != "ok"]
    return template("report.html", local_time).render(
        data=data,
        nonce=secrets.token_hex(16),
        version=dpa.__version__,
        written=datetime.now(UTC).timestamp(),
        totals=_totals(content.footage),
        watched="unknown" if content.watched.share is None else percent(content.watched.share),
        charts=content.charts,
        path_pictures={
            (event["camera"], event["find"]): f"{media_folder}/{media_name(number, 'paths')}"
            for number, made in media.items()
            if "paths" in made.pictures
            for event in content.events.slice(number - 1, 1).to_pylist()
        },
        costs=content.costs,
        scans=content.scans,
        warnings=warnings,
        damaged=damaged[:_MOST_DAMAGED_LISTED],
        damaged_unlisted=len(damaged[_MOST_DAMAGED_LISTED:]),
    )


def render_rows(content: Content) -> str:
    """The script that the page loads when its events are exported."""
    return f"var csvRows = {json.dumps(_csv_records(content))};\n"


def _packed(rows: Iterable[Row]) -> Row:
    """By column, with the values that repeat given once: a tenth of the size."""
    columns: dict[str, list[Any]] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)

    def coded(values: list[Any]) -> list[list[Any]]:
        codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
        return [values] if 2 * len(codes) > len(values) else [[*codes], [*map(codes.get, values)]]

    count = len(next(iter(columns.values()), ()))
    return {"rows": count, "columns": {name: coded(own) for name, own in columns.items()}}


def _video(video: Footage) -> Row:
    folder, slash, name = video.uri.rpartition("/")
    return {
        "folder": folder + slash,
        "name": name,
        "camera": video.camera,
        "find": video.find,
        "error": video.error,
        "isDated": video.recorded is not None,
        "isDoubtful": video.is_doubtful,
        "position": video.position,
        "length": video.length_s,
        "unread": tuple(video.unread),
        "unseen": tuple(video.unseen),
        "looks": tuple(video.looks),
    }


def _events(content: Content, media: dict[int, Media]) -> Iterator[Row]:
    """In the order of their numbers."""
    places = {(video.uri, video.find): place for place, video in enumerate(content.footage)}
    names = "number", "event_id", "uri", "find", "start_s", "end_s", "best_s", "confidence"
    for row in content.events.select(names).to_pylist():
        made = media[row["number"]]
        notes = made.problems
        if made.clip and made.clip.damaged_frames:
            notes = [*notes, f"the clip lacks {counted(made.clip.damaged_frames, 'damaged frame')}"]
        yield {
            "id": row["event_id"],
            "video": places[row["uri"], row["find"]],
            "start": round(row["start_s"], 3),
            "end": round(row["end_s"], 3),
            "confidence": row["confidence"],
            **{kind: kind in made.pictures for kind in ("picture", "crop", "before")},
            "clip": made.clip and made.clip[:2],
            "best": made.clip and (row["best_s"] or row["start_s"]),
            "incident": content.incident_s.get(row["number"]),
            "note": "; ".join(notes),
        }


def _csv_records(content: Content) -> list[str]:
    """The header and each event's line, made safe for spreadsheets as `dpa events` does."""
    starts = content.events["started_at"].to_pylist()
    texts = [
        time and time.astimezone(content.period.tz).isoformat(" ", "seconds") for time in starts
    ]
    text = io.StringIO()
    write_rows(
        content.events.add_column(1, "local_time", pa.array(texts, pa.string())), "csv", text
    )
    return _CSV_RECORD.findall(text.getvalue())


def _timeline(content: Content, is_dated: bool) -> dict[str, Any] | None:
    """Videos of known time go on a clock; the others have a timeline of their own."""
    videos = [video for video in content.footage if (video.recorded is not None) == is_dated]
    if not videos:
        return None
    span = extent(videos, content.period)
    recorded: dict[tuple[str, str], list[Span]] = defaultdict(list)
    recorded |= {(camera, find): [] for camera, find, _ in content.lanes if is_dated}
    unasked = {(camera, find) for camera, find, is_scanned in content.lanes if not is_scanned}
    for video in videos:
        recorded[video.camera, video.find].append((video.position, video.position + video.length_s))
    lanes = [
        {"camera": camera, "find": find, "gaps": gaps(spans, span, NAME_JITTER_S)}
        | ({"isUnscanned": True} if (camera, find) in unasked else {})
        for (camera, find), spans in sorted(recorded.items())
    ]
    return {"span": span, "leftOut": left_out(span, content.period) * is_dated, "lanes": lanes}


def _totals(footage: Sequence[Footage]) -> dict[str, Any]:
    """A video scanned for several classes counts once."""
    unread: dict[str, list[Span]] = defaultdict(list)
    for video in footage:
        unread[video.uri] += video.unread
    estimates = [video.expected_missed_events for video in footage]
    return {
        "videos": len(unread),
        "cameras": len({video.camera for video in footage}),
        "duration_s": sum({video.uri: video.duration_s or 0 for video in footage}.values()),
        "unread_s": sum(end - start for spans in unread.values() for start, end in merged(spans)),
        "damaged": len({video.uri for video in footage if video.unread or video.is_doubtful}),
        "doubtful": len({video.uri for video in footage if video.is_doubtful}),
        "missed": sum(filter(None, estimates)) if set(estimates) - {None} else None,
    }


def _limits(period: Period) -> list[str]:
    """The command's filters, in words."""
    limits = [
        f"{word} {moment.astimezone(period.tz):%Y-%m-%d %H:%M}"
        for word, moment in (("from", period.since), ("until", period.until))
        if moment
    ]
    if period.hours:
        opens = datetime.min + period.hours[0]
        limits.append(f"only {opens:%H:%M}–{opens + period.hours[1]:%H:%M}")
    return limits + [f"confidence ≥ {period.min_confidence:.0%}"] * bool(period.min_confidence)
