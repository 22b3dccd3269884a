"""Stored rows that the listing has overtaken, and putting them right without reading video."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta

from dpa.archive.recording import Recording
from dpa.results import layout, parquet
from dpa.results.attempts import Attempt, Standing
from dpa.results.filing import Filed, file_attempts, marker, stored_rows, write_rows
from dpa.results.folder import ResultsFolder
from dpa.results.manifest import any_between
from dpa.results.schema import Row
from dpa.run.history import History
from dpa.run.pending import Comparison, start_of

_CORRECTED = ("camera", "recorded_at", "time_source", "path_time", "settings_hash")


def corrected(comparison: Comparison, recording: Recording, video: Attempt) -> Attempt | None:
    """A result of release 1.0 under its present camera and time, if nothing else has changed.

    It has no index from which it could be resolved again.
    """
    if not comparison.is_only_misnamed(recording, video):
        return None
    video = video._replace(camera=recording.camera, settings_hash=comparison.hash_of_1_0(recording))
    if recording.recorded_at or video.time_source != "metadata":
        start = start_of(recording, video)
        video = video._replace(
            recorded_at=start,
            time_source=recording.time_source,
            path_time=recording.path_time,
        )
    return video._replace(dt=layout.partition_date(video.recorded_at, datetime.now(UTC)))


def commit_corrections(folder: ResultsFolder, corrections: Mapping[Attempt, Attempt]) -> None:
    after = {video.key: video for video in corrections.values()}
    earlier, attempt_id, listings = defaultdict(list), folder.new_id(), []
    for video in corrections:
        earlier[video.uri].append(Filed(video.find, video.dt, video.has_result))

    def rewritten(table: str, row: Row) -> Row:
        video = after[row["uri"], row["find"]]
        if table == "videos":
            return row | {name: getattr(video, name) for name in _CORRECTED}
        start = video.recorded_at
        clocks = {"started_at": "start_s", "ended_at": "end_s"} if "started_at" in row else {}
        times = {
            name: start and start + timedelta(seconds=row[own]) for name, own in clocks.items()
        }
        return row | times | {"camera": video.camera}

    for tables in stored_rows(folder, corrections):
        rows = {
            table: [rewritten(table, row) for row in parquet.to_rows(own)]
            for table, own in tables.items()
        }
        listings += file_attempts(folder, attempt_id, rows, earlier)
    folder.commit(listings)


def former_cameras(
    history: History, listed: Mapping[str, Recording], names: Collection[str]
) -> dict[str, str]:
    """By present camera, one of these names under which its videos are stored."""
    uris = sorted(listed)
    found = history.standings(lambda each: each.camera in names and each.may_hold(uris))
    own = (video for video, _ in found if video.camera in names and video.uri in listed)
    return {listed[video.uri].camera: video.camera for video in own}


def opened_folders(
    history: History, listed: Collection[str], sources: tuple[str, ...]
) -> Iterator[Standing]:
    """The rows of folders that could not be listed once, and can now, or have gone."""
    uris, closed = sorted(listed), tuple(uri for uri in listed if uri.endswith("/"))
    for standing in history.standings(
        lambda each: each.videos > each.markers and not each.first_name
    ):
        uri = standing.shown.uri
        is_reached = uri.startswith(sources) or any_between(uris, uri, f"{uri}\U0010ffff")
        if uri.endswith("/") and is_reached and not uri.startswith(closed):
            yield standing


def retire(folder: ResultsFolder, videos: Iterable[Attempt]) -> None:
    """Take rows that are of no footage out of the views, and delete their indexes."""
    attempt_id, dates, video_ids = folder.new_id(), defaultdict(list), set()
    for video in videos:
        dates[video.dt].append(marker(*video.key, video.camera, attempt_id))
        video_ids.add(video.video_id)
    folder.commit(
        own for dt, rows in dates.items() for own in write_rows(folder, dt, {"videos": rows})
    )
    for video_id in filter(None, video_ids):
        files = folder.store.list(folder.path(layout.index_folder(video_id)))
        folder.store.delete([entry.uri for entry in files])
