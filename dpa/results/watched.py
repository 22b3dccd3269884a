"""The share of a period that was really watched, and the rest in words."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from dpa.archive.period import Period
from dpa.results.text import duration, some

_LOST = {"blind": "could not see", "frozen": "showed a frozen picture"}


class Watched(NamedTuple):
    share: float | None  # None if the period is empty
    span: tuple[datetime, datetime] | None
    warnings: list[str]

    def words(self, period: Period) -> str:
        times = (f"{edge.astimezone(period.tz):%Y-%m-%d %H:%M}" for edge in self.span or ())
        whole = f"the period, {' to '.join(times)} {period.tz}" if self.span else "the footage"
        return f"Watched {percent(self.share or 0)} of {whole}."


def percent(share: float) -> str:
    """Never rounded up to all of it."""
    return "100%" if share > 1 - 1e-6 else f"{min(share, 0.999):.1%}"


def lost_view(seconds: Mapping[tuple[str, str], float]) -> Iterator[str]:
    """Warnings, from the seconds of each kind of outage by camera."""
    for kind, words in _LOST.items():
        if own := {camera: s for (camera, each), s in seconds.items() if each == kind and s}:
            yield (
                f"{cameras_named(own)} {words} for {duration(sum(own.values()))}; "
                "the outages view says when"
            )
    if moved := [camera for (camera, kind), s in seconds.items() if kind == "moved" and s]:
        yield f"{cameras_named(moved)} moved, so any regions may be off: see dpa regions"


def cameras_named(names: Iterable[str]) -> str:
    own = sorted(set(names))
    return f"camera{'s' * (len(own) > 1)} {some(own)}"
