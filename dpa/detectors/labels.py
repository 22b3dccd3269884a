"""A truth file, and the detector that answers from it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from dpa.detectors.interface import Box, Frame, UnplacedBox
from dpa.detectors.labels_csv import Row, read_rows
from dpa.detectors.spec import DetectorSpec, fingerprint, require_classes
from dpa.errors import UsageError

_Parts = tuple[str, ...]
_WINDOWS_ROOT = re.compile(r"[a-z]:[\\/]|\\\\", re.IGNORECASE)


class Labels:
    """When something is in view in each video. A row's uri is the end of its video's path."""

    def __init__(self, path: Path, rows: Sequence[Row]) -> None:
        self.path = path
        self.classes = {row.label for row in rows}
        # A Windows machine's own folders mean nothing here, so only what varies is compared.
        foreign = [_parts(row.uri)[1:-2] for row in rows if _WINDOWS_ROOT.match(row.uri)]
        shared = takewhile(lambda level: len(set(level)) == 1, zip(*foreign, strict=False))
        root_length = 1 + len(list(shared))
        self._rows: dict[_Parts, list[Row]] = defaultdict(list)
        for row in rows:
            skipped = root_length if _WINDOWS_ROOT.match(row.uri) else 0
            self._rows[_parts(row.uri)[skipped:]].append(row)

    def spans(self, uri: str, find: str) -> list[tuple[float, float]]:
        """Sorted and disjoint. `motion` takes every row, and a row with no label is any class."""
        rows = [row for ending in self._endings(uri) for row in self._rows[ending]]
        spans: list[tuple[float, float]] = []
        for row in sorted(rows, key=lambda row: row.start_s):
            if find != "motion" and row.label not in (find, ""):
                continue
            if spans and row.start_s <= spans[-1][1]:
                spans[-1] = (spans[-1][0], max(spans[-1][1], row.end_s))
            else:
                spans.append((row.start_s, row.end_s))
        return spans

    def at(self, uri: str, time_s: float) -> list[str]:
        rows = (row for ending in self._endings(uri) for row in self._rows[ending])
        return sorted({row.label for row in rows if row.start_s <= time_s < row.end_s})

    def require_classes(self, find: Sequence[str]) -> None:
        if self.classes and "" not in self.classes:
            require_classes(find, {*self.classes, "motion"}, str(self.path))

    def require_match(self, uris: Iterable[str]) -> None:
        """Raise if no row names one of these videos, or if a row could name two."""
        videos = sorted(set(uris))
        named: dict[_Parts, str] = {}
        for uri in videos:
            for ending in self._endings(uri):
                if named.setdefault(ending, uri) != uri:
                    row = self._rows[ending][0]
                    raise UsageError(
                        f"{self.path}, line {row.line}: {row.uri} could be {named[ending]} "
                        f"or {uri}; give more of its path"
                    )
        if videos and not named:
            example = next((f"{rows[0].uri} and so on" for rows in self._rows.values()), "nothing")
            raise UsageError(
                f"{self.path} names none of the videos: it lists {example}, "
                f"which must be the end of a path such as {videos[0]}"
            )

    def _endings(self, uri: str) -> list[_Parts]:
        parts = _parts(uri)
        return [parts[start:] for start in range(len(parts)) if parts[start:] in self._rows]


class LabelsDetector:
    """Gives every label in view. A row without one gives an empty label."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels

    def detect(self, frames: Sequence[Frame]) -> list[list[Box]]:
        return [
            [UnplacedBox(name, 1.0, 0.0, 0.0, 1.0, 1.0) for name in self._labels.at(*frame[1:])]
            for frame in frames
        ]


def read_labels(path: str | Path) -> Labels:
    file = Path(path).expanduser()
    return Labels(file, read_rows(file))


def prepare(path: str, find: Sequence[str], uris: Sequence[str]) -> DetectorSpec:
    if not path:
        raise UsageError("--detector labels: needs a file, as in labels:truth.csv")
    labels = read_labels(path)
    labels.require_classes(find)
    labels.require_match(uris)
    file = labels.path.absolute()
    return DetectorSpec("labels", str(file), fingerprint("labels", [file]), 320 * 240, 0.5)


def _parts(uri: str) -> _Parts:
    parts = re.split(r"[\\/]", unicodedata.normalize("NFC", uri.removeprefix("file://")))
    return tuple(part for part in parts if part not in ("", ".", ".."))
