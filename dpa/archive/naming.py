"""Giving listed files their cameras and true times, and saying what stayed in doubt."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from dpa.archive.clock import true_times
from dpa.archive.copies import second_copies
from dpa.archive.listing import is_video
from dpa.archive.names import Name, path_time, read_name
from dpa.archive.pattern import path_pattern
from dpa.archive.recording import Recording
from dpa.archive.repeated_hour import choose_pass
from dpa.archive.siblings import Inferred, Siblings
from dpa.archive.stamps import Stamp
from dpa.errors import StorageError
from dpa.identity import digest
from dpa.settings import Settings
from dpa.storage.store import Entry
from dpa.storage.stores import store_for

_NO_DOUBT = timedelta()
# Each is followed by one of the files that it is about.
_UNFIT = "path_pattern does not fit {}"
_REPEATED = (
    "nothing tells which pass of autumn's repeated hour is meant by {}; the first is assumed"
)
_UNORDERED = (
    "nothing tells which number is the day in {}, so its time is unknown; "
    'set date_order to "dmy", "mdy" or "ymd"'
)
_MISORDERED = "date_order gives no real date for {}, so its time is unknown"
_ENDING = (
    "the time in {} may be when the clip ended, and is taken for its start; "
    'set name_time to "end" or "start"'
)


class Named(NamedTuple):
    recording: Recording
    home: str
    length: timedelta | None  # as its name states
    doubt: timedelta  # how much later it may really have begun


class Naming:
    """`direct` has the files that the user named, which are read whatever lies beside them."""

    def __init__(
        self, entries: Sequence[Entry], direct: Collection[str], settings: Settings, known: Inferred
    ) -> None:
        self._s3, self._pattern = settings.s3, path_pattern(settings.path_pattern)
        self._beside, self._twins = cache(self._list_folder), cache(self._find_twins)
        self._doubts: dict[str, list[str]] = defaultdict(list)
        names = [read_name(entry.uri, self._pattern) for entry in entries]
        # By URI, each with its original's if that is listed.
        self.copies = {
            entries[number].uri: None if original is None else entries[original].uri
            for number, original in second_copies(names).items()
            if entries[number].uri not in direct
        }
        if self.copies:
            names = [n for e, n in zip(entries, names, strict=True) if e.uri not in self.copies]
            entries = [entry for entry in entries if entry.uri not in self.copies]
        siblings = Siblings(names + self._unlisted(entries, names, direct), known)
        self._unsettled, cameras = siblings.unsettled, set(siblings.cameras[: len(names)])
        self.heirs = _heirs(settings, cameras, known)
        tables = {new: settings.cameras[old] for new, old in self.heirs.items()}
        self.settings = settings.model_copy(update={"cameras": settings.cameras | tables})
        self._camera = cache(self.settings.camera)
        self.videos = list(map(self._named, entries, names, siblings.cameras, siblings.stamps))

    def warnings(self) -> Iterator[str]:
        for doubt, uris in self._doubts.items():
            yield doubt.format(min(uris) + (f" and {len(uris) - 1} more" if uris[1:] else ""))
        if self._unsettled and not self._pattern:
            home, words = min(self._unsettled.items())
            yield (
                f"names in {home} differ after the time ({', '.join(words[:3])}) and are taken "
                "for one camera; path_pattern can say what the camera is"
            )
        for old in sorted(set(self.heirs.values())):
            heirs = ", ".join(sorted(new for new in self.heirs if self.heirs[new] == old))
            yield f"camera {old} is now called {heirs}; [cameras.{old}] still applies: rename it"

    def _unlisted(
        self, entries: Sequence[Entry], names: Sequence[Name], direct: Collection[str]
    ) -> list[Name]:
        """Those beside a file that was named alone, if its name leaves something open."""
        folders = {
            entry.uri.rpartition("/")[0]
            for entry, name in zip(entries, names, strict=True)
            if entry.uri in direct and (name.label.parts or (name.stamps and not name.stamp))
        }
        listed = {entry.uri for entry in entries} if folders else set()
        others = (own for folder in sorted(folders) for own in self._beside(folder))
        return [name for entry, name in others if entry.uri not in listed and is_video(entry.uri)]

    def _named(self, entry: Entry, name: Name, camera: str, stamp: Stamp | None) -> Named:
        own = self._camera(camera)
        if self._pattern and not name.fits_pattern:
            self._doubts[_UNFIT].append(entry.uri)
        is_ordered = own.date_order and name.stamps and "" not in name.stamps
        if is_ordered:
            stamp = name.stamps.get(own.date_order or "")
        if stamp is None:
            if name.stamps:
                self._doubts[_MISORDERED if is_ordered else _UNORDERED].append(entry.uri)
            return Named(Recording(entry, camera, None, None), name.home, None, _NO_DOUBT)
        if name.trait == "ending" and not own.name_time:
            self._doubts[_ENDING].append(entry.uri)
        (start, *later), doubt = true_times(stamp.start, own), _NO_DOUBT
        if later:
            twins = self._twins(entry.uri.rpartition("/")[0])[_twin_key(name)]
            if not (chosen := choose_pass(entry, start, later[0], twins)):
                self._doubts[_REPEATED].append(entry.uri)
            start, doubt = (chosen, _NO_DOUBT) if chosen else (start, later[0] - start)
        is_end = own.name_time == "end"
        recording = Recording(entry, camera, start, name.time_source, path_time(stamp), is_end)
        return Named(recording, name.home, stamp.length, doubt)

    def _list_folder(self, folder: str) -> list[tuple[Entry, Name]]:
        """Afresh, so that a file's name does not depend on which sources were named."""
        with suppress(StorageError):  # one may be allowed to read a file and not to list
            entries = store_for(folder, self._s3).list(folder or "/", deep=False)
            return [(entry, read_name(entry.uri, self._pattern)) for entry in entries]
        return []

    def _find_twins(self, folder: str) -> dict[tuple[str, frozenset[datetime]], list[Entry]]:
        twins = defaultdict(list)
        for entry, name in self._beside(folder):
            twins[_twin_key(name)].append(entry)
        return twins


def _twin_key(name: Name) -> tuple[str, frozenset[datetime]]:
    return name.view, frozenset(stamp.start for stamp in name.stamps.values())


def _heirs(settings: Settings, cameras: set[str], known: Inferred) -> dict[str, str]:
    """The cameras with no table, each with the table of its former name."""
    tables = {digest(name): name for name in settings.cameras}
    former = {new: known.formerly.get(digest(new)) for new in cameras - settings.cameras.keys()}
    return {new: tables[old] for new, old in former.items() if old and old in tables}
