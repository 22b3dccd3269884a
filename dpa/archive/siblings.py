"""What a folder's names say together: which text is a camera, and the order of their dates."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from pydantic import BaseModel

from dpa.archive.names import USUALLY_CAMERA, Name, Where, is_series, is_shared, path_time
from dpa.archive.stamps import Stamp
from dpa.identity import digest

_AT_ONCE_S = 2.0
_FEWEST_COUNTED = 3  # values that make a counter
_ENOUGH_VALUES = 1000  # to judge by
_MOST_NAMED = 16  # cameras that one folder's names are taken to tell apart, without more evidence

_Finding = tuple[bool, bool] | None  # a Verdict's first two, or None if the files cannot tell


class Verdict(BaseModel):
    """Whether some text of a folder's names is a camera."""

    is_camera: bool
    is_firm: bool = False  # more files do not change it
    first: str | None = None  # a value that was once alone, and whose camera keeps its plain name


class Inferred(BaseModel):
    """It is kept in OUT, so that names hold. Paths and names are in it only as digests."""

    verdicts: dict[str, Verdict] = {}
    date_orders: dict[str, str] = {}
    formerly: dict[str, str] = {}  # for a renamed camera, the one whose settings it has


class _Sighting(NamedTuple):
    start_s: float  # both are 0 if unknown
    end_s: float
    text: str


class Siblings:
    """It adds what it finds to `inferred`."""

    def __init__(self, names: Sequence[Name], inferred: Inferred) -> None:
        self._names, self._inferred = names, inferred
        self.stamps = self._stamps()
        self.unsettled: dict[str, list[str]] = {}  # by folder, words that may be cameras
        self._homes_of: dict[str, set[str]] = defaultdict(set)
        alike = defaultdict(list)
        for number, name in enumerate(names):
            alike[name.home, name.place, name.label, name.site].append(number)
        groups = defaultdict(list)
        for (home, place, label, site), numbers in alike.items():
            groups[home, place, label.name, site or ""].append(numbers)
            for where, text in label.parts:
                if where is Where.WORDS:
                    self._homes_of[text].add(home)
        self.cameras = [""] * len(names)
        self._counted: set[str] = set()  # the forms that have held a counter
        # By folder and form, the numbers of the files with each label.
        self._beside: dict[tuple[str, str], list[list[int]]] = defaultdict(list)
        for (home, _, shape, _), group in groups.items():
            if "\0" in shape:
                self._beside[home, _form(shape)] += group
        for key, group in sorted(groups.items(), key=lambda own: -len(own[1])):
            self._divide(key, group, [])

    def _stamps(self) -> list[Stamp | None]:
        """A date that could be either takes the order that its folder's other dates have."""
        possible: dict[str, set[str]] = {}
        for name in self._names:
            if name.stamps and "" not in name.stamps:
                possible.setdefault(name.home, set(name.stamps)).intersection_update(name.stamps)
        orders, stored = {}, self._inferred.date_orders
        for home, own in possible.items():
            if len(own) == 1:
                stored[digest(home)] = min(own)
            orders[home] = stored.get(digest(home), "") if own else ""
        return [name.stamp or name.stamps.get(orders.get(name.home, "")) for name in self._names]

    def _divide(self, key: tuple[str, ...], group: list[list[int]], counts: list[bool]) -> None:
        """Judge the next part of some labels. Each list has the numbers of files labelled alike."""
        by_place: dict[Where, dict[str, list[list[int]]]] = defaultdict(lambda: defaultdict(list))
        camera = None  # those that end here have the same parts that count
        for numbers in group:
            name = self._names[numbers[0]]
            if len(counts) < len(name.label.parts):
                where, text = name.label.parts[len(counts)]
                by_place[where][text].append(numbers)
                continue
            camera = camera or name.camera(counts)
            for number in numbers:
                self.cameras[number] = camera
        for where, by_text in by_place.items():
            verdict = self._judged((*key, where.name), where, by_text, sum(map(len, group)))
            plain = []
            for text, own in by_text.items():
                if verdict.is_camera and not (verdict.first and verdict.first == digest(text)):
                    self._divide((*key, text), own, [*counts, True])
                else:
                    plain += own
            self._divide((*key, ""), plain, [*counts, False])

    def _judged(
        self, key: tuple[str, ...], where: Where, by_text: dict[str, list[list[int]]], files: int
    ) -> Verdict:
        (home, place, name, *_), verdicts = key, self._inferred.verdicts
        count = sum(len(numbers) for own in by_text.values() for numbers in own)
        is_rare = 2 * count < files  # a few names with a note, or a chance part of an id
        is_bare = where == Where.WORDS and is_shared(place) and not any((name, is_rare, *key[4:-1]))
        usual = Verdict(is_camera=is_bare or where in USUALLY_CAMERA)
        if len(by_text) == 1 and not usual.is_camera:
            usual.first = digest(min(by_text))
        verdict = verdicts.get(digest(key), usual)
        if len(by_text) > 1 and not verdict.is_firm:
            seen = sorted(self._sightings(by_text))
            found = None
            if _are_simultaneous(seen):
                found = True, where == Where.WORDS or count >= 2 * len(by_text)
            elif is_rare:
                found = verdict.is_camera, False
            elif where == Where.WORDS and not name:
                found = self._of_words(seen, is_bare)
            elif where not in (Where.WORDS, Where.AFTER) and not is_series(name, by_text):
                found = _of_numbers(seen, where)
            if found:
                verdict = Verdict(is_camera=found[0], is_firm=found[1], first=verdict.first)
            elif where == Where.WORDS and not (name or verdict.is_camera):
                self.unsettled[home] = sorted(by_text)
        if where == Where.IN_NAME and count == len(by_text) and verdict == usual:
            verdict = Verdict(is_camera=not self._looks_counted(home, name, by_text))
            if len(by_text) == 1 and _is_padded(min(by_text)):
                return verdict  # a guess, which a second file of this number will undo
        if where == Where.IN_NAME and not verdict.is_camera:
            self._counted.add(_form(name))
        if verdict.first or verdict != usual or digest(key) in verdicts:
            verdicts[digest(key)] = verdict
        return verdict

    def _looks_counted(self, home: str, name: str, texts: Collection[str]) -> bool:
        """For a camera with too few files to tell, by its neighbours of the same form."""
        if name.count("\0") > 1 or is_series(name, texts):
            return False
        if _form(name) in self._counted or all(map(_is_padded, texts)):
            return True
        by_text = defaultdict(list)
        for numbers in self._beside[home, _form(name)][: 4 * _MOST_NAMED]:
            by_text[self._names[numbers[0]].label.parts[0][1]].append(numbers)
        seen = sorted(self._sightings(by_text))
        is_counter = len(by_text) > 1 and _of_numbers(seen, Where.IN_NAME) == (False, False)
        return is_counter and not _are_simultaneous(seen)

    def _sightings(self, by_text: dict[str, list[list[int]]]) -> Iterator[_Sighting]:
        for text, own in islice(by_text.items(), _ENOUGH_VALUES):
            for number in (number for numbers in own for number in numbers):
                stamp = self.stamps[number] or next(iter(self._names[number].stamps.values()), None)
                start_s = start.timestamp() if (start := path_time(stamp)) else 0
                length_s = stamp.length.total_seconds() if stamp and stamp.length else 0
                yield _Sighting(start_s, start_s + length_s, text)

    def _of_words(self, seen: list[_Sighting], is_bare: bool) -> _Finding:
        """Cameras come back. So do kinds of event, but those are in other folders too."""
        words = {own.text for own in seen}
        if 3 * len(words) > 2 * len(seen):
            return (False, False) if len(words) > _MOST_NAMED else None
        is_everywhere = 2 * sum(len(self._homes_of[word]) > 1 for word in words) >= len(words)
        return None if is_everywhere and not is_bare else (True, True)


def _is_padded(number: str) -> bool:
    return number.startswith("0") and len(number) > 3


def _form(name: str) -> str:
    """What the names of one recorder's cameras share: where their numbers are."""
    return re.sub(r"[^-_ \0]+(?:[-_ ]+[^-_ \0]+)*", "a", name)


def _are_simultaneous(seen: list[_Sighting]) -> bool:
    """One camera does not record two things at once, and these do so half of the time."""
    together = set[int]()
    for number, (a, b) in enumerate(pairwise(seen)):
        if a.text != b.text and a.start_s:
            is_within = b.start_s <= max(a.start_s + _AT_ONCE_S, a.end_s - 2 * _AT_ONCE_S)
            together.update((number, number + 1) * is_within)
    # A burst of short clips would have a new number for each.
    values = len({own.text for own in seen})
    return 2 * len(together) >= len(seen) and (values <= _MOST_NAMED or 2 * values <= len(seen))


def _of_numbers(seen: list[_Sighting], where: Where) -> _Finding:
    """A counter is new each time, or rises until it starts again. A camera comes back."""
    values = [(len(own.text), own.text) for own in seen]
    counts, steps = Counter(values), [b > a for a, b in pairwise(values) if a != b]
    ordered, is_rising = sorted(counts), 4 * sum(steps) >= 3 * len(steps)
    is_new = 10 * len(counts) > 9 * len(seen) and (is_rising or not ordered[-1][1].isdigit())
    # Cameras that take turns rise too, but the last have as many files as the first.
    half = len(counts) // 2
    low, high = (sum(map(counts.__getitem__, end)) for end in (ordered[:half], ordered[-half:]))
    is_restarted = is_rising and len(counts) > 4 and 3 * high <= 2 * low
    # Several cameras' counters in one folder rise only each by itself.
    is_many = len(counts) > _MOST_NAMED and len(seen) <= 4 * len(counts)
    is_mixed = is_many and _are_met_in_order(seen)
    fewest = _MOST_NAMED / 2 if where == Where.FOLDER else _FEWEST_COUNTED
    if len(counts) >= fewest and (is_new or is_restarted or is_mixed):
        return False, len(counts) > 4 * _MOST_NAMED
    return (True, False) if 3 * len(counts) <= 2 * len(seen) else None


def _are_met_in_order(seen: list[_Sighting]) -> bool:
    """Whether most numbers first turn up after the next lower one."""
    firsts = {text: place for place, text in enumerate(dict.fromkeys(own.text for own in seen))}
    places = [firsts[text] for text in sorted(firsts, key=lambda text: (len(text), text))]
    return 4 * sum(b > a for a, b in pairwise(places)) >= 3 * (len(places) - 1)
