"""What a detector would say of the frames that it was not shown, going by motion."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from dpa.ask.evidence import Evidence
from dpa.ask.things import Thing, boxes_on, carried, merged, partner, things_in
from dpa.detectors.counting import clipped, keep_boxes
from dpa.detectors.interface import Area, Box
from dpa.scene.blobs import Blob
from dpa.settings import CameraSettings

_REACH_S = 12.0  # for which one look vouches for its thing
LONGEST_SPAN_S = 75.0  # between two looks that agree; patrols are a minute apart


class _Reading(NamedTuple):
    """What one look said of one thing."""

    sample: int
    boxes: list[Box]  # of the classes sought, before regions and sizes
    is_named: bool  # surely of some class, sought or not
    is_faint: bool  # of a class sought, but under its threshold


def moving_areas(blobs: Sequence[Blob]) -> list[Area]:
    return merged(blob.box for blob in blobs if blob.score >= 0.5)


class Inference:
    """It reads the looks that are on the sheet at the time."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._sheet = evidence, evidence.sheet
        self._find, detector = evidence.question.settings.find, evidence.question.detector
        activity = evidence.index.facts.activity
        self.things = things_in(
            {
                sample: moving_areas(blobs)
                for sample, packet in enumerate(evidence.packets.tolist())
                if (blobs := activity.get(packet)) is not None
                and self._sheet.track.readable[sample]
            }
        )
        self.surveyed = sorted(self.things)
        # A user's detector may be of something passing, such as a fall, so both ends are shown.
        step_s = evidence.question.settings.min_event_s
        self.reach_s = _REACH_S if detector.is_object_model else min(_REACH_S, 1.1 * step_s)
        self._anywhere = CameraSettings.model_construct(threshold=evidence.camera.threshold)

    def at_surveyed(self) -> dict[int, list[Box]]:
        """The boxes that count, for each surveyed sample that was seen or can be inferred."""
        looked = sorted(self._sheet.boxes)
        self._readings: dict[int, list[_Reading]] = {}
        self._looked, self._unexplained = looked, list(map(self._unexplained_at, looked))
        found = {}
        for sample in self.surveyed:
            kinds = [self._boxes(thing, sample, thing[sample]) for thing in self.things[sample]]
            kinds += [None for _ in self._evidence.specks(self._evidence.packets[sample])]
            if (boxes := self._decided(sample, kinds)) is not None:
                found[sample] = boxes
            # A model that falters on one view of a thing does not end its event.
            seen, inferred = self._sheet.boxes.get(sample), self.labels(sample, boxes or [])
            if seen is not None and not inferred > self.labels(sample, seen):
                found[sample] = seen
        return found

    def between(self, sample: int, areas: list[Area], ends: Sequence[int]) -> list[Box] | None:
        """Likewise for what moves in a frame between two surveyed ones, the fuller one first."""
        kinds = []
        for area in areas:
            for end in ends:
                things = self.things[end]
                if (found := partner(area, [thing[end] for thing in things])) is not None:
                    kinds.append(self._boxes(things[found], end, area))
                    break
        return self._decided(sample, kinds)

    def labels(self, sample: int, boxes: list[Box]) -> set[str]:
        return {
            box.label for box in self._sheet.unparked(sample, boxes, self._evidence.piece.parked)
        }

    def watched(self, sample: int) -> list[Area]:
        areas = (thing[sample] for thing in self.things[sample])
        return [area for area in areas if self._evidence.touches_watched(area)]

    def _decided(self, sample: int, kinds: list[list[Box] | None]) -> list[Box] | None:
        """A class is absent only if every thing is known, and motion misses none of it nearby."""
        boxes = [clipped(box) for own in kinds for box in own or ()]
        boxes = keep_boxes(boxes, self._find, self._evidence.camera, 0)
        absent, place = (
            set(self._find) - self.labels(sample, boxes),
            bisect_left(self._looked, sample),
        )
        unexplained = set().union(*self._unexplained[max(place - 1, 0) : place + 1])
        return None if (absent and None in kinds) or absent & unexplained else boxes

    def _boxes(self, thing: Thing, sample: int, area: Area) -> list[Box] | None:
        """What a thing amounts to if it fills an area, going by its looks around a sample."""
        if not self._evidence.touches_watched(area):
            return []
        readings, times_s = self._read(thing), self._sheet.times_s
        place = bisect_left(readings, sample, key=lambda reading: reading.sample)
        is_seen = place < len(readings) and readings[place].sample == sample
        around = readings[place if is_seen else max(place - 1, 0) : place + 1]
        away_s = [abs(times_s[each.sample] - times_s[sample]) for each in around]
        if not around or sum(away_s) > (LONGEST_SPAN_S if len(around) > 1 else self.reach_s):
            return None
        if len({frozenset(box.label for box in each.boxes) for each in around}) > 1:
            return None
        nearest = around[away_s.index(min(away_s))]
        # One look may miss it, unless it shows what else the thing is. Any number may miss what a
        # user's detector seeks, which can be as brief as a fall.
        is_absent = len(readings) > 1 and self._evidence.question.detector.is_object_model
        if not (nearest.boxes or nearest.is_named or is_seen or is_absent):
            return None
        return [carried(box, thing[nearest.sample], area) for box in nearest.boxes]

    def _read(self, thing: Thing) -> list[_Reading]:
        if id(thing) not in self._readings:
            looked = sorted(thing.keys() & self._sheet.boxes.keys())
            own = [each for n in looked if (each := self._reading(n, thing[n]))]
            if self._evidence.question.detector.is_object_model and any(each.boxes for each in own):
                own = [each for each in own if each.boxes or not each.is_faint]
            self._readings[id(thing)] = own
        return self._readings[id(thing)]

    def _reading(self, sample: int, area: Area) -> _Reading | None:
        every = self._evidence.looks[self._evidence.packets[sample]].boxes
        if (boxes := boxes_on(area, keep_boxes(every, self._find, self._anywhere, 0))) is None:
            return None
        sure = (box for box in every if box.score >= self._evidence.question.detector.threshold)
        is_faint = bool(boxes_on(area, (box for box in every if box.label in self._find)))
        return _Reading(sample, boxes, bool(boxes_on(area, sure)) and not is_faint, is_faint)

    def _unexplained_at(self, sample: int) -> set[str]:
        """The classes of a look's boxes that no moving thing accounts for."""
        boxes = self._sheet.boxes[sample]
        if sample in self.things:
            areas = [thing[sample] for thing in self.things[sample]]
            moving = [box for area in areas for box in boxes_on(area, boxes) or ()]
            return self.labels(sample, [box for box in boxes if box not in moving])
        place = bisect_left(self.surveyed, sample)
        is_busy = any(self.things[n] for n in self.surveyed[max(place - 1, 0) : place + 1])
        return set() if is_busy else self.labels(sample, boxes)
