"""How much of its period a scan's results really watched."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from dpa.pieces import Coverage
from dpa.results.projection import noted_first_day
from dpa.results.text import counted
from dpa.results.watched import Watched, cameras_named, lost_view
from dpa.run.backlog import Backlog
from dpa.run.scan import Outcome
from dpa.storage.store import is_s3

_CROWDED = 1.4  # seconds of footage a second: more than a recorder's overlap between its files


def coverage_of(backlog: Backlog, outcome: Outcome) -> Watched:
    """Over the videos that were listed, whichever run scanned them. Only new outages are told."""
    standing = (
        Coverage.of(video.camera, video.recorded_at, video.duration_s, covered=video.covered_s)
        for video in backlog.standing
        if video.scan_id != outcome.scan_id  # a resumed run has counted those
    )
    forgotten = {r.camera for r in backlog.discovery.recordings if r.entry.uri in backlog.forgotten}
    parts, period = Coverage.summed([*standing, *outcome.coverage]), backlog.period
    lost: dict[tuple[str, str], float] = defaultdict(float)
    for part in parts:
        for kind, seconds in part.seconds.items():
            lost[part.camera, kind] += seconds
    warnings = [*lost_view(lost), *_about_clocks(backlog, outcome, parts)]
    if is_s3(backlog.folder.uri) and (first_day := noted_first_day(backlog.folder)):
        earliest = min(backlog.folder.manifest().by_date, default=str(first_day))
        if earliest < str(first_day):
            warnings.append(
                f"Athena looks for no date before {first_day}, and the results now begin on "
                f"{earliest}: run dpa athena again"
            )
    listed = {*filter(period.has_camera, backlog.discovery.newest), *backlog.absent}
    if empty := listed - {part.camera for part in parts} - forgotten:
        warnings.append(f"the sources hold no footage of {cameras_named(empty)} for this period")

    # With --hours, only the footage that was let through is known to be of the period.
    dated = [part for part in parts if part.first_s is not None and not period.hours]
    others = [part for part in parts if part not in dated]
    whole_s = sum(part.seconds["duration"] for part in others)
    watched_s, span = sum(part.seconds["covered"] for part in others), None
    if dated:
        start = datetime.fromtimestamp(min(part.first_s or 0 for part in dated), UTC)
        end = datetime.fromtimestamp(max(part.last_s or 0 for part in dated), UTC)
        span = (
            min(start, period.since or start),
            max(end, min(period.until or end, datetime.now(UTC))),
        )
        period_s = (span[1] - span[0]).total_seconds()
        whole_s += period_s * (len(dated) + len(empty))
        watched_s += sum(min(part.seconds["covered"], period_s) for part in dated)
    return Watched(watched_s / whole_s if whole_s else None, span, warnings)


def _about_clocks(backlog: Backlog, outcome: Outcome, parts: list[Coverage]) -> Iterator[str]:
    if doubtful := int(outcome.totals.get("clock_in_doubt", 0)):
        yield (
            f"the time of {counted(doubtful, 'video')} is the creation_time in the file, taken for "
            "UTC, though many cameras store their wall clock; "
            'set metadata_clock to "local" or "utc"'
        )
    crowded = {
        part.camera
        for part in parts
        if part.first_s
        and part.seconds["duration"] > _CROWDED * ((part.last_s or 0) - part.first_s)
    }
    if crowded and backlog.pending:
        yield (
            f"files of {cameras_named(crowded)} overlap in time; "
            "if they are of several cameras, tell them apart with path_pattern"
        )
