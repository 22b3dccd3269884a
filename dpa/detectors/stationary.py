"""Objects that have stood still for so long that they stop counting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dpa.detectors.interface import Box

# Motion may be a person too, and its own background takes in what is parked.
NEVER_PARKED = ("person", "face", "motion")
_SAME_PLACE_IOU = 0.7
LONGEST_HIDDEN_S = 150.0  # outlasts two misses at one look a minute
_LONGEST_STEP_S = 90.0  # of a longer gap between looks, only this much was really watched


@dataclass(frozen=True)
class Parked:
    """A place in the picture, and the time for which what stands there does not count."""

    x: float
    y: float
    w: float
    h: float
    from_s: float
    until_s: float


class _Place(NamedTuple):
    """A place where a box keeps appearing. Labels are ignored, as `car` and `truck` flicker."""

    x: float
    y: float
    w: float
    h: float
    first_s: float
    last_s: float  # the last sighting
    looked_s: float  # the last look, with or without a sighting
    from_s: float | None = None  # when it stopped counting; None while it still counts
    gone_s: float | None = None  # the first look after the last sighting
    sightings: int = 1
    misses: int = 0  # since the last sighting
    present_s: float = 0.0
    watched_s: float = 0.0
    total_iou: float = 0.0

    @property
    def until_s(self) -> float:
        latest = self.last_s + LONGEST_HIDDEN_S
        return latest if self.misses < 2 or self.gone_s is None else min(self.gone_s, latest)


def memory_s(stationary_s: float) -> float:
    """How far back the looks go that decide what is parked in a video."""
    return 3 * stationary_s


def find_parked(looks: Iterable[tuple[float, Sequence[Box]]], stationary_s: float) -> list[Parked]:
    """Follow one camera's boxes through its looks, empty ones included."""
    live: list[_Place] = []
    left: list[_Place] = []
    for time_s, boxes in sorted(dict(looks).items()):
        candidates = [box for box in boxes if _can_park(box)]
        unclaimed = set(candidates)
        following: list[_Place] = []
        for place in live:
            matches = [box for box in candidates if _iou(box, place) >= _SAME_PLACE_IOU]
            unclaimed -= set(matches)
            place = _after_look(place, time_s, matches, stationary_s)
            (left if _has_left(place) else following).append(place)
        live = following + [_Place(*box[2:], time_s, time_s, time_s) for box in sorted(unclaimed)]
    places = left + live
    return [Parked(p.x, p.y, p.w, p.h, p.from_s, p.until_s) for p in places if p.from_s is not None]


def is_parked(box: Box, time_s: float, parked: Iterable[Parked]) -> bool:
    return any(
        place.from_s <= time_s < place.until_s
        and _can_park(box)
        and _iou(box, place) >= _SAME_PLACE_IOU
        for place in parked
    )


def _after_look(place: _Place, time_s: float, matches: list[Box], stationary_s: float) -> _Place:
    # Weighted by time, since a scan looks far more often while something is passing.
    step_s = min(time_s - place.looked_s, _LONGEST_STEP_S)
    ends_seen = bool(matches) + (place.misses == 0)
    place = place._replace(
        looked_s=time_s,
        watched_s=place.watched_s + step_s,
        present_s=place.present_s + step_s * ends_seen / 2,
    )
    if not matches:
        return place._replace(misses=place.misses + 1, gone_s=place.gone_s or time_s)
    box = max(matches, key=lambda box: _iou(box, place))
    count = place.sightings + 1
    # The mean of all sightings, so that a creeping object leaves its place behind.
    x, y, w, h = (old + (new - old) / count for old, new in zip(place[:4], box[2:], strict=True))
    place = place._replace(x=x, y=y, w=w, h=h, total_iou=place.total_iou + _iou(box, place))
    place = place._replace(last_s=time_s, sightings=count, misses=0, gone_s=None)
    if place.from_s is None and time_s - place.first_s >= stationary_s:
        is_watched = place.present_s >= stationary_s / 2
        if is_watched and _is_one_object(place):
            return place._replace(from_s=place.first_s + stationary_s)
    return place


def _is_one_object(place: _Place) -> bool:
    """Passing cars fill a spot loosely, so the steadier a box, the more misses it may have."""
    mean_iou = place.total_iou / (place.sightings - 1)
    presence = place.present_s / place.watched_s
    return (mean_iou >= 0.92 and presence >= 0.55) or (mean_iou >= 0.84 and presence >= 0.75)


def _has_left(place: _Place) -> bool:
    # What was only glimpsed is soon forgotten, which keeps the live list short on a busy road.
    patience_s = min(LONGEST_HIDDEN_S, 4 * place.present_s)
    return place.misses >= 2 and place.looked_s - place.last_s > patience_s


def _can_park(box: Box) -> bool:
    is_placed = box.w * box.h < 1
    return is_placed and box.label not in NEVER_PARKED


def _iou(box: Box, place: _Place | Parked) -> float:
    width = min(box.x + box.w, place.x + place.w) - max(box.x, place.x)
    height = min(box.y + box.h, place.y + place.h) - max(box.y, place.y)
    if width <= 0 or height <= 0:
        return 0.0
    return width * height / (box.w * box.h + place.w * place.h - width * height)
