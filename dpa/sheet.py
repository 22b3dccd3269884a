"""One piece under one question: its samples, and the boxes that count on those that were seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dpa.chain.events import Event, Resolution, resolve
from dpa.chain.model import ChainModel
from dpa.chain.track import UNASKED, Track
from dpa.detectors.interface import Box
from dpa.detectors.stationary import Parked, is_parked
from dpa.planners.interface import Answers
from dpa.settings import Settings

Sighting = tuple[int, Box]  # a sample and its most prominent box

_LONGEST_BRIDGED_PAUSE_S = 30.0


@dataclass(frozen=True)
class Sheet:
    track: Track
    times_s: np.ndarray  # of each sample's frame, from the piece's first
    paused: np.ndarray  # unreadable only because nothing was recorded then
    duration_s: float
    boxes: dict[int, list[Box]] = field(default_factory=dict)  # by sample, for every sample seen
    anchors: set[int] = field(default_factory=set)  # the samples that no answer led to
    inferred: dict[int, list[Box]] = field(default_factory=dict)  # from motion, which outranks

    def counted(self, sample: int, parked: Sequence[Parked]) -> list[Box]:
        return self.unparked(sample, self.boxes[sample], parked)

    def unparked(self, sample: int, boxes: list[Box], parked: Sequence[Parked]) -> list[Box]:
        return [box for box in boxes if not is_parked(box, self.times_s[sample], parked)]

    def answers(
        self, classes: Sequence[str], parked: Sequence[Parked], samples: np.ndarray | None = None
    ) -> Answers:
        """The answers for some samples, or for all."""
        answers = np.full((len(classes), len(self.times_s)), UNASKED, np.int8)
        for sample in {*self.boxes, *self.inferred} if samples is None else samples.tolist():
            boxes = self.inferred.get(sample, self.boxes.get(sample))
            if boxes is not None and self.track.readable[sample]:
                labels = {box.label for box in self.unparked(sample, boxes, parked)}
                answers[:, sample] = [name in labels for name in classes]
        return answers if samples is None else answers[:, samples]

    def sightings(self, find: str, event: Event, parked: Sequence[Parked]) -> list[Sighting]:
        """The detector's own, or failing those the inferred ones."""
        seen: list[Sighting] = []
        for source in (self.boxes, self.inferred):
            for sample in () if seen else range(event.first_sample, event.stop_sample):
                if sample in source and self.track.readable[sample]:
                    own = [
                        b for b in self.unparked(sample, source[sample], parked) if b.label == find
                    ]
                    if own:
                        seen.append((sample, max(own, key=lambda box: box.w * box.h * box.score)))
        return seen

    def resolve(self, said: np.ndarray, model: ChainModel, settings: Settings) -> Resolution:
        """The chain's events, joined where only a short pause divides them, as in a time-lapse."""
        resolution = resolve(self.track, said, model, settings)
        joined = resolution.events[:1]
        for event in resolution.events[1:]:
            gap = self.paused[joined[-1].stop_sample : event.first_sample]
            if gap.all() and len(gap) <= _LONGEST_BRIDGED_PAUSE_S * settings.sample_rate:
                confidence = max(joined[-1].confidence, event.confidence)
                joined[-1] = Event(joined[-1].first_sample, event.stop_sample, confidence)
            else:
                joined.append(event)
        return resolution._replace(events=joined)


class Replay(NamedTuple):
    """Stands in for a piece's video and detector."""

    sheet: Sheet  # which starts empty
    recorded: Callable[[int], list[Box]]  # the boxes of a sample
