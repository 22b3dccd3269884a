"""One MP4 for each incident, with a manifest of where its frames came from."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

import av

import dpa
from dpa.errors import DpaError, Failure, StorageError, UsageError, VideoError
from dpa.results.event_table import moment
from dpa.results.schema import Row
from dpa.results.text import counted
from dpa.results.views import NAME_JITTER_S
from dpa.review.clips import DESKTOP, starts_of, write_clip
from dpa.review.cuts import Cut
from dpa.review.formats.source import Source, Target, Written, tallied
from dpa.review.scanned import Scanned, open_scanned

_MANIFEST, _GENERATOR = "manifest.json", "dpa export"
_LONGEST_NAME = 50  # characters of up to four bytes, so that two fit in a file's name

_INCIDENTS = """
SELECT event_id, camera, find, strftime(started_at, '%Y-%m-%dT%H:%M:%S.%gZ') AS started_at,
  duration_s, confidence, epoch(started_at) AS started_s, uri, start_s, last_uri, last_end_s
FROM selected_incidents AS i ORDER BY i.started_at, uri, start_s, find
"""


class _Stretch(NamedTuple):
    file: Scanned
    start_s: float
    end_s: float


class _Job(NamedTuple):
    name: str
    stretches: list[_Stretch]
    target: Target


def write(source: Source, target: Target) -> Written:
    clips = _earlier_clips(target)
    incidents = source.connection.sql(_INCIDENTS).to_arrow_table().to_pylist()
    lanes, places = defaultdict[tuple[str, str], list[Scanned]](list), {}
    for (uri, find), file in source.scanned.items():
        places[uri, find] = len(lanes[file.camera, find])
        lanes[file.camera, find].append(file)
    jobs = []
    for incident in incidents:
        find, padding_s = incident["find"], target.settings.clip_padding_s
        stretches = _stretches(
            lanes[incident["camera"], find],
            (places[incident["uri"], find], incident["start_s"] - padding_s),
            (places[incident["last_uri"], find], incident["last_end_s"] + padding_s),
        )
        jobs.append(_Job(_name(incident, source), stretches, target))
    problems, written = [], 0
    for incident, job, made in zip(incidents, jobs, target.guarded(_write, jobs), strict=True):
        if isinstance(made, Failure):
            problems.append(f"no clip: {made.reason}")
            continue
        problems += {f"a part is missing: {each['reason']}" for each in made["missing"]}
        problems += ["damaged frames are left out"] * bool(made["damaged_frames"])
        own = ("event_id", "camera", "find", "started_at", "duration_s", "confidence")
        clips[job.name] = {"file": job.name, **{key: incident[key] for key in own}, **made}
        written += 1
    if problems and not written:
        raise DpaError(tallied(problems, "incident")[0])
    manifest = {"generator": _GENERATOR, "version": dpa.__version__, "clips": [*clips.values()]}
    target.write(_MANIFEST, json.dumps(manifest, indent=1).encode())
    summary = f"Wrote {counted(written, 'clip')} and {_MANIFEST} to {target.uri}"
    return Written(summary, tallied(problems, "incident"))


def _earlier_clips(target: Target) -> dict[str, Row]:
    """Those of other exports to this folder stay in its manifest."""
    try:
        manifest = json.loads(target.read(_MANIFEST) or json.dumps({"generator": _GENERATOR}))
        if manifest["generator"] == _GENERATOR:
            return {c["file"]: c for c in manifest.get("clips", ()) if target.has(c["file"])}
    except (ValueError, KeyError, TypeError):
        pass
    raise UsageError(f"{target.uri}/{_MANIFEST} is not dpa's, so it is left alone; change --to")


def _stretches(
    files: Sequence[Scanned], start: tuple[int, float], end: tuple[int, float]
) -> list[_Stretch]:
    """Each end is a file's number and an offset, which may run on into the files beside it.

    Names are only good to the second, so files that nearly meet are taken to meet.
    """

    def length_s(number: int) -> float:
        return files[number].duration_s or 0

    def gap_s(number: int) -> float:
        """After a file; negative where the next one repeats its end."""
        this_s, next_s = (file.recorded_s for file in files[number : number + 2])
        if this_s is None or next_s is None:
            return float("inf")
        own_s = next_s - this_s - length_s(number)
        return own_s if abs(own_s) > NAME_JITTER_S else 0

    (first, start_s), (last, end_s) = start, end
    while start_s < 0 and first and gap_s(first - 1) <= 0:
        first -= 1
        start_s += length_s(first) + gap_s(first)
    while end_s > length_s(last) and last + 1 < len(files) and gap_s(last) <= 0:
        end_s -= length_s(last) + gap_s(last)
        last += 1
    stretches = []
    for number in range(first, last):
        next_s = length_s(number) + min(gap_s(number), 0)
        stretches += [_Stretch(files[number], start_s, next_s)] * (next_s > max(start_s, 0))
        start_s = max(start_s - next_s, 0)
    return [*stretches, _Stretch(files[last], start_s, end_s)]


def _name(incident: Row, source: Source) -> str:
    """A scan knows a clip by its ending, and passes it over."""
    stem = PurePosixPath(incident["uri"]).stem[-_LONGEST_NAME // 2 :]
    time = moment(incident["started_s"], stem, incident["start_s"], source.period.tz)
    parts = incident["camera"][-_LONGEST_NAME:], time.replace(":", "-"), incident["find"][:20]
    plain = re.sub(r"[^\w+-]+", "_", "_".join(parts)).lstrip("-+")
    return f"{plain.encode()[:200].decode(errors='ignore')}_{incident['event_id']}.mp4"


def _write(job: _Job) -> Row:
    """In a guarded worker."""
    cuts, missing = dict[Scanned, Cut](), []
    with ExitStack() as stack:
        for file, *span in job.stretches:
            try:
                video = stack.enter_context(open_scanned(file, job.target.settings.s3))
                cuts[file] = Cut(video, *span)
            except (StorageError, VideoError) as error:
                missing.append({"uri": file.uri, "reason": str(error)})
        if not cuts:
            raise VideoError(missing[0]["reason"])
        with job.target.drafting(job.name) as path:
            try:
                clip = write_clip([*cuts.values()], path, DESKTOP)
            except av.FFmpegError as error:
                raise VideoError(error.strerror) from error
            with path.open("rb") as data:
                sha256 = hashlib.file_digest(data, "sha256").hexdigest()
    return {
        "sha256": sha256,
        "reencoded": not clip.is_copy,
        "damaged_frames": clip.damaged_frames,
        "exported_at": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "sources": list(_sources(cuts)),
        "missing": missing,
    }


def _sources(cuts: dict[Scanned, Cut]) -> Iterator[Row]:
    for (file, cut), (at_s, _) in zip(
        cuts.items(), pairwise(starts_of([*cuts.values()])), strict=True
    ):
        yield {
            "uri": file.uri,
            "content_version": file.content_version,
            "start_s": round(cut.start_s, 3),
            "end_s": round(cut.end_s, 3),
            "first_frame": cut.frames.start,
            "frames": len(cut.frames),
            "clip_offset_s": round(at_s, 3),
        }
