"""Resolving many videos and writing their rows, which count once the driver commits them."""

from collections import defaultdict
from functools import partial
from itertools import groupby
from zoneinfo import ZoneInfo

from dpa import heartbeat
from dpa.ask.evidence import Evidence
from dpa.dossier import Dossier
from dpa.errors import Blame, MachineError, StorageError
from dpa.pieces import Coverage, Learned, Piece, Receipt, Trouble, added, timed
from dpa.question import Question
from dpa.resolve.video import Rows, failed_rows, video_rows
from dpa.results.filing import file_attempts
from dpa.results.folder import ResultsFolder, read_ahead
from dpa.results.schema import Row


def publish(question: Question, pieces: list[Piece]) -> list[Receipt]:
    by_uri = groupby(sorted(pieces, key=lambda piece: (piece.uri, piece.part)), lambda p: p.uri)
    videos = [list(parts) for _, parts in by_uri]
    # A witness keeps its rows, unless it has been revised and nothing went wrong.
    videos = [
        parts
        for parts in videos
        if not all(part.is_witness for part in parts)
        and not any(part.is_witness and part.failure for part in parts)
    ]
    totals = defaultdict(float, added(*(piece.costs for piece in pieces)))
    rows: Rows = defaultdict(list)
    troubled, learned, coverage = [], {}, []
    with timed(totals, "cpu_s"):
        for parts, evidence in read_ahead(partial(_evidence, question), videos):
            heartbeat.beat()
            failure = next((part.failure for part in parts if part.failure), None)
            own = (
                failed_rows(question, parts, failure) if failure else video_rows(question, evidence)
            )
            for table, new in own.items():
                rows[table] += new
            video = own["videos"][0]
            _count(totals, own)
            totals["undated"] += not (failure or video["recorded_at"]) and parts[0].is_pending
            totals["clock_in_doubt"] += _may_be_local(question, video) and parts[0].is_pending
            coverage += [_coverage(own)] if parts[0].is_pending else []
            if video["status"] != "ok":
                is_ours = failure is not None and failure.blame == Blame.PROGRAM
                troubled.append(Trouble(video["uri"], video["status"], video["error"], is_ours))
            if not failure:
                Dossier(question, parts[0]).delete(name for part in parts for name in part.stale)
                if parts[0].is_fitted:
                    learned[parts[0].camera] = Learned(parts[0].camera, parts[0].models)
        folder = ResultsFolder(question.out, question.settings.s3)
        earlier = {parts[0].uri: parts[0].filed for parts in videos}
        try:
            with heartbeat.doing(heartbeat.LOADING):
                listings = file_attempts(folder, question.attempt_id, rows, earlier)
        except StorageError as error:
            raise MachineError(str(error)) from None
    return [
        Receipt(listings, dict(totals), troubled, list(learned.values()), Coverage.summed(coverage))
    ]


def _evidence(question: Question, parts: list[Piece]) -> list[Evidence]:
    is_sound = not any(part.failure for part in parts)
    return [Evidence(question, part) for part in parts] if is_sound else []


def _may_be_local(question: Question, video: Row) -> bool:
    """A camera that knows no zone stores its wall clock, and the container calls that UTC."""
    if video["time_source"] != "metadata":
        return False
    camera = question.settings.camera(video["camera"])
    is_apart = video["recorded_at"].astimezone(ZoneInfo(camera.timezone)).utcoffset()
    return bool(is_apart) and not camera.metadata_clock


def _coverage(rows: Rows) -> Coverage:
    video = rows["videos"][0]
    runs = (run for run in rows.get("timeline", ()) if run["find"] == video["find"])
    outages = added(*({r["outage"]: r["end_s"] - r["start_s"]} for r in runs if r["outage"]))
    return Coverage.of(
        video["camera"],
        video["recorded_at"],
        video.get("duration_s"),
        covered=video["covered_s"],
        **outages,
    )


def _count(totals: dict[str, float], rows: Rows) -> None:
    video = rows["videos"][0]
    totals["videos"] += 1
    totals[video["status"]] += 1
    totals["events"] += len(rows.get("events", ()))
    totals["expected_missed_events"] += sum(
        row.get("expected_missed_events") or 0 for row in rows["videos"]
    )
    for name in ("samples", "frames_total", "duration_s"):
        totals[name] += video.get(name, 0)
    for table in ("tracks", "crossings", "visits"):
        totals[table] += sum(not row.get("continues") for row in rows.get(table, ()))
    totals["thinly_tracked"] += video.get("tracking") == "incomplete"
    totals["looks"] += video["detector_calls"] * (video["status"] != "failed")
