"""The report's one HTML page, with its data, styles and scripts inside."""

import io
import re
import secrets
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import jinja2
import pyarrow as pa

import dpa
from dpa.archive.period import Period
from dpa.results.output import write_rows
from dpa.results.text import counted, duration
from dpa.results.views import NAME_JITTER_S
from dpa.results.watched import percent
from dpa.review.content import Content
from dpa.review.folder import media_names
from dpa.review.footage import Footage, Span, extent, gaps, left_out, merged
from dpa.review.media import Media

_MOST_DAMAGED_LISTED = 500
_CSV_RECORD = re.compile(r'(?:"[^"]*"|[^"\n])*\n')


def render_page(
    content: Content, media: dict[int, Media], media_folder: str, warnings: Sequence[str]
) -> str:
    zone = content.period.tz

    def local_time(seconds: float | None) -> str:
        if seconds is None:
            return "unknown"
        return f"{datetime.fromtimestamp(seconds, zone):%Y-%m-%d %H:%M:%S}"

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dpa.review", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {own.__name__: own for own in (counted, duration, local_time, percent)}
    header, *records = _csv_records(content)
    data = {
        "zone": str(zone),
        "limits": _limits(content.period),
        "videos": [_video(video) for video in content.footage],
        "events": _events(content, media, media_folder, records),
        "csvHeader": header,
        "dated": _timeline(content, is_dated=True),
        "undated": _timeline(content, is_dated=False),
    }
    damaged = [video for video in content.footage if video.status != "ok"]
    return environment.get_template("report.html").render(
        data=data,
        nonce=secrets.token_hex(16),
        version=dpa.__version__,
        written=datetime.now(UTC).timestamp(),
        totals=_totals(content.footage),
        watched="unknown" if content.watched.share is None else percent(content.watched.share),
        charts=content.charts,
        path_pictures={
            (event["camera"], event["find"]): f"{media_folder}/{media_names(event['number'])[3]}"
            for event in content.events.select(["number", "camera", "find"]).to_pylist()
            if media[event["number"]].has_paths
        },
        costs=content.costs,
        scans=content.scans,
        warnings=warnings,
        damaged=damaged[:_MOST_DAMAGED_LISTED],
        damaged_unlisted=len(damaged[_MOST_DAMAGED_LISTED:]),
    )


def _video(video: Footage) -> dict[str, Any]:
    return {
        "uri": video.uri,
        "camera": video.camera,
        "find": video.find,
        "error": video.error,
        "isDated": video.recorded is not None,
        "isDoubtful": video.is_doubtful,
        "position": video.position,
        "length": video.length_s,
        "unread": video.unread,
        "unseen": video.unseen,
        "looks": video.looks,
    }


def _events(
    content: Content, media: dict[int, Media], media_folder: str, records: list[str]
) -> list[dict[str, Any]]:
    places = {(video.uri, video.find): place for place, video in enumerate(content.footage)}
    rows = content.events.select(["number", "uri", "find", "start_s", "end_s", "confidence"])
    events = []
    for row, record in zip(rows.to_pylist(), records, strict=True):
        made = media[row["number"]]
        picture, crop, clip, _ = (f"{media_folder}/{name}" for name in media_names(row["number"]))
        notes = made.problems
        if made.clip and made.clip.damaged_frames:
            notes = [*notes, f"the clip lacks {counted(made.clip.damaged_frames, 'damaged frame')}"]
        optional = {
            "picture": made.has_picture and picture,
            "crop": made.has_crop and crop,
            "clip": made.clip
            and {"path": clip, "start": made.clip.start_s, "end": made.clip.end_s},
            "incident": content.incident_s.get(row["number"]),
            "note": "; ".join(notes),
        }
        events.append(
            {
                "number": row["number"],
                "video": places[row["uri"], row["find"]],
                "start": round(row["start_s"], 3),
                "end": round(row["end_s"], 3),
                "confidence": row["confidence"],
                "csv": record,
                **{key: value for key, value in optional.items() if value},
            }
        )
    return events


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
    return {"span": span, "leftOut": left_out(span, content.period), "lanes": lanes}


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
    return limits
