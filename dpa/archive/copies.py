"""The small second copies that some recorders keep beside their footage."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from dpa.archive.names import Name, path_time

# How long after a copy's start the first of the footage that it copies may begin.
_REACH_S = {"copy": 3.0, "preview": 3600.0}


def second_copies(names: Sequence[Name]) -> dict[int, int | None]:
    """By number, each with that of its original if that is here."""
    small = [number for number, name in enumerate(names) if name.trait in _REACH_S]
    originals = defaultdict(list)
    for number, name in enumerate(names if small else ()):
        if name.trait not in _REACH_S and (start_s := _start_s(name)):
            originals[name.view].append((start_s, number))
    for own in originals.values():
        own.sort()
    copies: dict[int, int | None] = {}
    for number in small:
        name, start_s = names[number], _start_s(names[number]) or 0
        own = originals[name.view]
        place = bisect_left(own, (start_s - _REACH_S["copy"], 0))
        reach_s = start_s + _REACH_S[name.trait or ""]
        near = (other for time_s, other in own[place : place + 64] if time_s <= reach_s)
        # Another site may have a camera of this name.
        original = next(
            (n for n in near if name.trait == "preview" or names[n].home == name.home), None
        )
        if original is not None or name.trait == "preview":
            copies[number] = original
    return copies


def _start_s(name: Name) -> float | None:
    start = path_time(next(iter(name.stamps.values()), None))
    return start.timestamp() if start else None
