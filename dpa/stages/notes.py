"""What the detector has said about a part so far."""

from dataclasses import dataclass, field

import numpy as np

from dpa.chain.track import UNASKED, Track
from dpa.detectors.interface import Box
from dpa.detectors.stationary import Parked, is_parked
from dpa.planners.interface import Answers


@dataclass(frozen=True)
class Notes:
    track: Track
    times_s: np.ndarray  # of each sample's frame, from the part's first frame
    backdrop: np.ndarray | None = None  # a short video's background, in small
    boxes: dict[int, list[Box]] = field(default_factory=dict)  # by sample, for every sample asked
    damaged: set[int] = field(default_factory=set)  # packets, with those found since the survey

    def counted(self, sample: int, clock_s: float, parked: tuple[Parked, ...]) -> list[Box]:
        time_s = clock_s + self.times_s[sample]
        return [box for box in self.boxes[sample] if not is_parked(box, time_s, parked)]

    def answers(
        self,
        classes: tuple[str, ...],
        clock_s: float,
        parked: tuple[Parked, ...],
        samples: np.ndarray | None = None,
    ) -> Answers:
        """The answers for some samples, or for all."""
        chosen = range(len(self.times_s)) if samples is None else samples.tolist()
        answers = np.full((len(classes), len(chosen)), UNASKED, np.int8)
        for column, sample in enumerate(chosen):
            if sample in self.boxes:
                labels = {box.label for box in self.counted(sample, clock_s, parked)}
                answers[:, column] = [name in labels for name in classes]
        return answers
