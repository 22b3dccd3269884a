"""Looking videos up in the results, opening only the dates that can hold them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from dpa.archive.names import path_time, read_name
from dpa.archive.pattern import PathPattern
from dpa.archive.recording import Recording
from dpa.errors import StorageError
from dpa.results.attempts import Attempt, Standing
from dpa.results.folder import ResultsFolder
from dpa.results.manifest import DAY_S, Listing, any_between

Known = dict[str, list[Standing]]  # by URI


class History:
    def __init__(self, folder: ResultsFolder) -> None:
        self._folder, self.manifest = folder, folder.manifest()

    def standings(self, is_needed: Callable[[Listing], object]) -> Iterator[Standing]:
        """All that stands under the dates that have a needed listing, one date at a time."""
        for dt in sorted({each.dt for each in self.manifest.listings if is_needed(each)}):
            yield from self._under(dt)

    def of(self, uris: Collection[str]) -> Known:
        ordered, wanted = sorted(uris), set(uris)
        found = self.standings(lambda each: each.may_hold(ordered))
        return by_uri(standing for standing in found if standing.shown.uri in wanted)

    def namesakes(
        self, recordings: Sequence[Recording], pattern: PathPattern | None
    ) -> Iterator[tuple[Recording, Standing]]:
        """Stored videos elsewhere with a recording's camera, file name and time in the path."""
        named, names = defaultdict(list), defaultdict(list)
        times_s: dict[str, list[float]] = defaultdict(list)
        for each in recordings:
            name, time = each.entry.uri.rpartition("/")[2], each.path_time
            named[each.camera, name, time and round(time.timestamp())].append(each)
            names[each.camera, not time].append(name)
            # Format 1 kept only the corrected time, so either may be the one that is near.
            times_s[each.camera] += [t.timestamp() for t in (time, each.recorded_at) if t]
        for own_names in names.values():
            own_names.sort()
        for own_times_s in times_s.values():
            own_times_s.sort()

        def may_hold(each: Listing) -> bool:
            first_s, last_s = each.first_path_s, each.last_path_s or 0
            return any_between(
                names[each.camera, first_s is None], each.first_name, each.last_name
            ) and (
                first_s is None
                or any_between(times_s[each.camera], first_s - DAY_S, last_s + DAY_S)
            )

        for standing in self.standings(may_hold):
            video = standing.shown
            time = (
                video.path_time
                if video.question
                else path_time(read_name(video.uri, pattern).stamp)
            )
            key = video.camera, video.uri.rpartition("/")[2], time and round(time.timestamp())
            yield from (
                (each, standing) for each in named.get(key, ()) if each.entry.uri != video.uri
            )

    def has_camera(self, name: str) -> bool:
        """Whether a video still stands under a name. Listings outlast a renaming."""
        found = self.standings(lambda each: each.camera == name and each.videos > each.markers)
        return any(video.camera == name and not video.uri.endswith("/") for video, _ in found)

    def newest(self, is_wanted: Callable[[Listing], bool]) -> Iterator[Attempt]:
        """The videos of some cameras on each one's last date."""
        dated = (each for each in self.manifest.listings if each.first_s and is_wanted(each))
        last = {each.camera: each for each in sorted(dated, key=lambda each: each.first_s or 0)}
        found = self.standings(lambda each: last.get(each.camera) is each)
        return (standing.shown for standing in found if standing.shown.camera in last)

    def _under(self, dt: str) -> list[Standing]:
        while True:
            batches = self.manifest.batches("videos", [dt])
            try:
                return self._folder.standings(self.manifest, dt)
            except StorageError:  # a compaction beside this scan may have replaced the files
                self.manifest = self._folder.manifest()
                if batches == self.manifest.batches("videos", [dt]):
                    raise


def by_uri(standings: Iterable[Standing]) -> Known:
    known = defaultdict(list)
    for standing in standings:
        known[standing.shown.uri].append(standing)
    return dict(known)
