"""Files that look new and are not: moved videos, second copies, and forgotten ones."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dpa.archive.names import identity_of
from dpa.archive.pattern import path_pattern
from dpa.archive.recording import Recording
from dpa.errors import StorageError
from dpa.identity import digest, sample_content
from dpa.results import layout, parquet
from dpa.results.attempts import Attempt
from dpa.results.filing import in_batch, marker, stored_rows
from dpa.results.folder import ResultsFolder, in_threads
from dpa.results.forget import bars_for
from dpa.results.logs import Log
from dpa.results.manifest import Batch
from dpa.results.schema import ROW_COUNTS, STORED, Row
from dpa.run.history import History
from dpa.settings import Settings
from dpa.storage.store import Entry
from dpa.storage.stores import store_for


class Move(NamedTuple):
    before: list[Attempt]  # what is shown of each class
    after: list[Attempt]


class Recogniser:
    """It reads a few kilobytes of a file, and only if its name and size match a stored one's."""

    def __init__(self, folder: ResultsFolder, settings: Settings) -> None:
        self._folder, self._s3 = folder, settings.s3
        self._pattern = path_pattern(settings.path_pattern)
        self.bytes_read = 0

    def forgotten(self, new: Sequence[Recording]) -> set[str]:
        """The URIs of those that `dpa forget` has barred."""
        if not any(self._folder.files(layout.FORGOTTEN_FOLDER)):
            return set()
        named = defaultdict(list)
        for each in new:
            for key in (digest(each.entry.uri), identity_of(each.entry.uri)):
                named[key].append(each)
        barred, doubtful = set(), []
        for bar in bars_for(self._folder, named):
            for each in named.get(bar["uri"], ()):
                # A recorder may use a name again, but not one that holds the time.
                if each.path_time or each.entry.version == bar["content_version"]:
                    barred.add(each.entry.uri)
            alike = (
                each
                for each in named.get(bar["identity"], ())
                if digest(each.camera) == bar["camera"]
            )
            doubtful += [(each.entry, bar["size_bytes"], bar["content_sample"]) for each in alike]
        return barred | {
            e.uri for e in self._same([d for d in doubtful if d[0].uri not in barred]) if e
        }

    def moved(
        self, history: History, new: Sequence[Recording], listed: Collection[str]
    ) -> tuple[dict[str, Move], dict[str, str]]:
        """By new URI: the moves, and the originals of files that are second copies."""
        pairs: dict[tuple[Entry, str], list[Attempt]] = defaultdict(list)
        for recording, standing in history.namesakes(new, self._pattern):
            pairs[recording.entry, standing.shown.uri].append(standing.shown)
        newest = [
            max(own, key=lambda video: (video.has_result, video.attempt_id))
            for own in pairs.values()
        ]
        same = self._same(
            [
                (entry, v.size_bytes, v.content_sample)
                for (entry, _), v in zip(pairs, newest, strict=True)
            ]
        )
        moves, copies, taken = {}, {}, {uri: uri for uri in listed}
        for ((entry, old), before), video, is_same in zip(pairs.items(), newest, same, strict=True):
            if not is_same or entry.uri in moves or entry.uri in copies:
                continue
            if old not in taken:
                taken[old] = entry.uri
                after = [_at(entry, each, video.content_version) for each in before]
                moves[entry.uri] = Move(before, after)
            elif video.has_result:
                copies[entry.uri] = taken[old]
        return moves, copies

    def _same(self, claims: Sequence[tuple[Entry, int | None, str | None]]) -> list[Entry | None]:
        """Each file that has the given size and sample. Results of format 1 have only a size."""
        sizes: list[int] = []

        def read(entry: Entry, start: int, stop: int) -> bytes:
            data = store_for(entry.uri, self._s3).read_range(entry, start, stop)
            sizes.append(len(data))
            return data

        def check(claim: tuple[Entry, int | None, str | None]) -> Entry | None:
            entry, size, sample = claim
            try:
                is_same = entry.size == size and (
                    not sample or sample == sample_content(entry.size, partial(read, entry))
                )
            except StorageError:  # its scan will fail too, and the next run looks again
                return None
            return entry if is_same else None

        checked = in_threads(check, claims)
        self.bytes_read += sum(sizes)
        return checked


def _at(entry: Entry, video: Attempt, version: str | None) -> Attempt:
    """A failure, or a result from older bytes, keeps its version and so counts as changed."""
    is_current = video.has_result and video.content_version == version
    return video._replace(
        uri=entry.uri, content_version=entry.version if is_current else video.content_version
    )


def commit_moves(folder: ResultsFolder, moves: Collection[Move]) -> None:
    """Put the videos' rows of every class under their new URIs, all in one commit."""
    attempt_id, listings = folder.new_id(), []
    # First, so that a run that is killed between the two writes finishes the move next time.
    new_uris, log = {m.before[0].uri: m.after[0].uri for m in moves}, Log(folder, "dismissals")
    moved = (row for row in log.rows() if row["uri"] in new_uris)
    log.add(*(row | {"uri": new_uris[row["uri"]]} for row in moved))
    dates: dict[str, dict[Attempt, Attempt]] = defaultdict(dict)
    for move in moves:
        for before, after in zip(*move, strict=True):
            dates[before.dt][before] = after
    for dt, renamed in dates.items():
        by_key = {before.key: after for before, after in renamed.items()}
        olds, news = (
            pa.array([video.uri for video in side]) for side in (renamed, renamed.values())
        )
        for tables in stored_rows(folder, renamed):
            batch, videos = Batch(layout.new_batch_id(), dt), list[Row]()
            for row in parquet.to_rows(tables["videos"]):
                after = by_key[row["uri"], row["find"]]
                videos.append(marker(row["uri"], row["find"], row["camera"], attempt_id))
                videos.append(
                    row
                    | {
                        "uri": after.uri,
                        "content_version": after.content_version,
                        "attempt_id": attempt_id,
                    }
                )
            tables["videos"] = parquet.to_table(videos, STORED["videos"], batch_id=batch.batch_id)
            for table in ROW_COUNTS:
                uris = news.take(pc.index_in(tables[table]["uri"], olds))
                tables[table] = in_batch(tables[table].set_column(0, "uri", uris), batch)
            listings += folder.write_batch(batch, tables)
    folder.commit(listings)
