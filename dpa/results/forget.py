"""Removing results for good, by date or camera, and barring their videos from later scans."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from dpa.archive.names import identity_of
from dpa.errors import StorageError, UsageError
from dpa.identity import digest
from dpa.results import compact, layout, parquet
from dpa.results.attempts import Attempt
from dpa.results.folder import ResultsFolder, in_threads
from dpa.results.logs import Log
from dpa.results.manifest import Listing
from dpa.results.memories import Memories
from dpa.results.schema import STORED, Row
from dpa.results.waiting import revise, waiting_files
from dpa.storage.store import is_s3

# Digests, so that a bar holds no name.
_BAR = pa.schema(
    [
        *((name, pa.string()) for name in ("uri", "identity", "camera")),
        *map(STORED["videos"].field, ("size_bytes", "content_version", "content_sample")),
        STORED["videos"].field("recorded_at").with_name("began_by"),
    ]
)
_OWN_RECORD = re.compile(r"[0-9a-f]+\.json")


class Forgotten(NamedTuple):
    videos: int
    events: int
    undated_videos_kept: int
    unfinished_files_kept: int


def forget(
    folder: ResultsFolder,
    before: datetime | None = None,
    cameras: Sequence[str] = (),
    dry_run: bool = False,
) -> Forgotten:
    """Remove all that is stored of the videos that began before a time and are of these cameras."""
    _check(folder, before, cameras, dry_run)
    manifest = folder.manifest()

    def of_camera(video: Attempt | Listing) -> bool:
        return not cameras or video.camera in cameras

    def is_early(began_by: float | None) -> bool:
        return before is None or began_by is None or began_by < before.timestamp()

    def is_doomed(camera: str, start_s: float | None) -> bool:
        return (not cameras or camera in cameras) and is_early(start_s)

    doomed: set[str] = set()
    undated: set[str] = set()
    for dt in {each.dt for each in manifest.listings if of_camera(each) and is_early(each.first_s)}:
        for video in filter(of_camera, (shown for shown, _ in folder.standings(manifest, dt))):
            if is_early(_began_by(video).timestamp()):
                doomed.add(video.uri)
            elif not video.recorded_at:
                undated.add(video.uri)
    # Their other classes and their superseded rows may lie under other dates.
    ordered = sorted(doomed)
    dates = sorted({each.dt for each in manifest.listings if each.may_hold(ordered)})
    bars, video_ids, events = [], set(), 0
    for dt in dates:
        standing = [both for both in folder.standings(manifest, dt) if both.shown.uri in doomed]
        events += sum(shown.event_rows for shown, _ in standing)
        video_ids |= {attempt.video_id for both in standing for attempt in both}
        bars.append(parquet.to_table([_bar(shown) for shown, _ in standing], _BAR))
    if dry_run:
        return Forgotten(len(doomed), events, len(undated - doomed), 0)

    if doomed:
        uri = folder.path(layout.file_path(layout.FORGOTTEN_FOLDER, layout.new_batch_id()))
        folder.store.write(uri, parquet.encode(pa.concat_tables(bars)))
        _delete_indexes(folder, video_ids)  # while the rows are there to name them
        copies = {}
        for dt in dates:
            kept = [both for both in folder.standings(manifest, dt) if both.shown.uri not in doomed]
            copies[dt] = compact.copy_date(folder, kept)
        compact.replace_dates(folder, manifest, copies)
    _erase_dismissals(folder, doomed)
    for _, run in _records(folder, layout.RUNS_FOLDER):
        # What a stopped scan had indexed is in no row yet.
        planned = (video for wave in run.get("waves", ()) for video in wave.get("fresh", ()))
        _delete_indexes(
            folder,
            {video_id for video_id, camera, start_s in planned if is_doomed(camera, start_s)},
        )
    for key, _ in list(waiting_files(folder)):
        revise(folder, key, lambda row: not is_doomed(row["camera"], _seconds(row["recorded_at"])))
    Memories(folder.store, folder.uri).forget(is_doomed)
    if before is None:
        memories = _records(folder, layout.CAMERAS_FOLDER)
        folder.store.delete([uri for uri, memory in memories if memory.get("camera") in cameras])
    swept = compact.sweep(folder, folder.manifest(), keep=timedelta(0))
    return Forgotten(len(doomed), events, len(undated - doomed), swept.unfinished)


def undo_forget(
    folder: ResultsFolder,
    before: datetime | None = None,
    cameras: Sequence[str] = (),
    dry_run: bool = False,
) -> int:
    """Let the forgotten videos that match be scanned again, and count them."""
    _check(folder, before, cameras, dry_run)
    names, freed = set(map(digest, cameras)), set()
    for uri, table in _bar_files(folder):
        kept = []
        for bar in parquet.to_rows(table):
            if (not names or bar["camera"] in names) and (not before or bar["began_by"] < before):
                freed.add(bar["uri"])
            else:
                kept.append(bar)
        if not dry_run and not kept:
            folder.store.delete([uri])
        elif not dry_run and len(kept) < len(table):
            folder.store.write(uri, parquet.encode(parquet.to_table(kept, _BAR)))
    return len(freed)


def bars_for(folder: ResultsFolder, digests: Collection[str]) -> Iterator[Row]:
    """The bars whose `uri` or `identity` is one of these."""
    for _, table in _bar_files(folder):
        keys = zip(table["uri"].to_pylist(), table["identity"].to_pylist(), strict=True)
        found = [n for n, (uri, same) in enumerate(keys) if uri in digests or same in digests]
        if found:
            yield from parquet.to_rows(table.take(found))


def _check(
    folder: ResultsFolder, before: datetime | None, cameras: Sequence[str], dry_run: bool
) -> None:
    if before is None and not cameras:
        raise UsageError("say what to forget: --before DATE, --camera C, or both")
    folder.require()
    if not dry_run:
        folder.prepare()


def _began_by(video: Attempt) -> datetime:
    """A video of unknown time was at least recorded before it was scanned."""
    return video.recorded_at or video.scanned_at


def _seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None


def _bar(video: Attempt) -> Row:
    return {
        "uri": digest(video.uri),
        "identity": identity_of(video.uri),
        "camera": digest(video.camera),
        "size_bytes": video.size_bytes,
        "content_version": video.content_version,
        "content_sample": video.content_sample,
        "began_by": _began_by(video),
    }


def _bar_files(folder: ResultsFolder) -> Iterator[tuple[str, pa.Table]]:
    for _, file in folder.files(layout.FORGOTTEN_FOLDER):
        if (data := folder.store.read(file.uri)) is None:
            raise StorageError(f"{file.uri} is missing; if dpa forget is running, try again")
        yield file.uri, parquet.decode(data, _BAR, file.uri)


def _erase_dismissals(folder: ResultsFolder, doomed: set[str]) -> None:
    """By the bars too, which an interrupted command has left."""
    log = Log(folder, "dismissals")
    bars = bars_for(folder, {digest(row["uri"]) for row in log.rows()})
    barred = {(bar["uri"], bar["size_bytes"] or 0) for bar in bars}
    log.erase(lambda row: row["uri"] in doomed or (digest(row["uri"]), row["size_bytes"]) in barred)


def _delete_indexes(folder: ResultsFolder, video_ids: set[str | None]) -> None:
    def delete(video_id: str) -> None:
        own = folder.path(layout.index_folder(video_id))
        folder.store.delete([entry.uri for entry in folder.store.list(own)])
        if not is_s3(own):
            with suppress(OSError):
                Path(own).rmdir()

    in_threads(delete, [name for name in video_ids if name and name.isalnum()])


def _records(folder: ResultsFolder, name: str) -> Iterator[tuple[str, dict]]:
    """The JSON files that scans keep in a folder. A damaged one is passed over."""
    prefix = folder.path(f"{name}/")
    for entry in folder.store.list(prefix):
        if _OWN_RECORD.fullmatch(entry.uri.removeprefix(prefix)):
            with suppress(ValueError):
                yield entry.uri, json.loads(folder.store.read(entry.uri) or b"{}")
