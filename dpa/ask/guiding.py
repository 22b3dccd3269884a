"""Asking a detector what each moving thing is, and leaving its edges to motion, which is free.

What this leaves open goes to the planner: things that stand still, that meet, or that the detector
changes its mind about, and whatever motion does not see.
"""

from itertools import groupby, pairwise

import numpy as np

from dpa.ask.focus import worth
from dpa.ask.inferring import LONGEST_SPAN_S, Inference, moving_areas
from dpa.ask.showing import Footage
from dpa.ask.things import is_at_border
from dpa.detectors.interface import Box
from dpa.planners.choices import cheap_feature_for
from dpa.question import Question

_LOOK_EVERY_S = 10.0  # at most, on average, so that a busy road costs no look for every picture
_FEWEST_LOOKS = 3

Known = dict[int, list[Box]]  # by sample


def can_guide(question: Question) -> bool:
    settings, detector = question.settings, question.detector
    finds_things = detector.is_object_model or detector.name == "custom"
    return finds_things and (settings.planner, cheap_feature_for(settings)) == (
        "priced",
        "background",
    )


class Guide:
    def __init__(self, footage: Footage, allowance: float) -> None:
        self._footage, self._sheet = footage, footage.evidence.sheet
        self._inference = Inference(footage.evidence)
        self._left = int(min(allowance, _FEWEST_LOOKS + self._sheet.duration_s / _LOOK_EVERY_S))
        self._active = set(filter(self._inference.watched, self._inference.surveyed))

    def infer(self) -> tuple[Known, list[int]]:
        """What was inferred in and beside the moving things, and the quiet samples elsewhere."""
        inference = self._inference
        while True:
            known, edges = inference.at_surveyed(), Known()
            if not self._look(self._open_things(known)):
                edges, vanished = self._edges(known)
                if not self._look(self._checks(vanished, known)):
                    break
        beside = {
            n
            for pair in pairwise(inference.surveyed)
            if self._active.intersection(pair)
            for n in pair
        }
        known = {n: own for n, own in known.items() if own is not self._sheet.boxes.get(n)}
        inferred = {sample: boxes for sample, boxes in known.items() if sample in beside}
        return inferred | edges, sorted(known.keys() - beside)

    def _look(self, samples: list[int]) -> bool:
        taken = samples[: self._left]
        self._left -= len(taken)
        self._footage.look(np.array(taken, int))
        return bool(taken)

    def _open_things(self, known: Known) -> list[int]:
        """The next look for each minute of activity that still needs one."""
        surveyed, times_s, readable = (
            self._inference.surveyed,
            self._sheet.times_s,
            self._sheet.track.readable,
        )
        is_open = [n in self._active and n not in known and readable[n] for n in surveyed]
        chosen, busy_until_s = [], -np.inf
        for is_wanted, run in groupby(range(len(surveyed)), is_open.__getitem__):
            places = list(run)
            before = surveyed[places[0] - 1] if places[0] else None
            after = surveyed[places[-1] + 1] if places[-1] + 1 < len(surveyed) else None
            samples = np.array([surveyed[n] for n in places])
            if not is_wanted:
                busy_until_s = (
                    busy_until_s if self._active.issuperset(samples.tolist()) else -np.inf
                )
            elif times_s[samples[0]] > busy_until_s and not self._is_full(known, before, after):
                chosen.append(self._best(samples, before in self._active, after in self._active))
                busy_until_s = times_s[chosen[-1]] + LONGEST_SPAN_S
        return chosen

    def _is_full(self, known: Known, *samples: int | None) -> bool:
        """Whether every class is there at all of these, as it is throughout a crowd."""
        every = set(self._footage.evidence.question.settings.find)
        return all(n in known and self._inference.labels(n, known[n]) == every for n in samples)

    def _best(self, samples: np.ndarray, is_known_before: bool, is_known_after: bool) -> int:
        """A good view, from which as much as may be of these samples follows."""
        times_s, reach_s = self._sheet.times_s[samples], self._inference.reach_s
        first_s, last_s = times_s[0], times_s[times_s <= times_s[0] + LONGEST_SPAN_S / 1.5][-1]
        if is_known_before and is_known_after:
            first_s = last_s = times_s[len(times_s) // 2]
            reach_s = min(reach_s, np.ptp(times_s) / 4)
        covers_first, covers_last = (
            np.abs(times_s - end_s) <= reach_s for end_s in (first_s, last_s)
        )
        wanted = covers_first & covers_last
        wanted = wanted if wanted.any() else covers_last if is_known_before else covers_first

        def view(sample: int) -> float:
            cost = float(self._sheet.track.cost[sample])
            return max(worth(Box("", 1, *area), cost) for area in self._inference.watched(sample))

        return max(samples[wanted].tolist(), key=view)

    def _edges(self, known: Known) -> tuple[Known, list[tuple[int, int]]]:
        """Place each change by motion. Also gives those where a thing vanished in plain view."""
        inference, edges, vanished = self._inference, Known(), []
        for pair in pairwise(inference.surveyed):
            if not known.keys() >= set(pair):
                continue
            labels = {n: inference.labels(n, known[n]) for n in pair}
            ends = sorted(pair, key=lambda n: -len(labels[n]))
            inside, outside = ends
            if labels[inside] == labels[outside] or inside not in self._active:
                continue
            last = inference.watched(inside)
            while abs(inside - outside) > 1:
                middle = min(inside, outside) + 1  # decoding costs more than motion does
                if (blobs := self._footage.motion(middle)) is None:
                    break
                areas = moving_areas(blobs)
                if (boxes := inference.between(middle, areas, ends)) is None:
                    break
                edges[middle] = boxes
                if inference.labels(middle, boxes) == labels[ends[0]]:
                    inside, last = middle, areas
                else:
                    outside = middle
            if not any(map(is_at_border, last)) and not inference.things[ends[1]]:
                vanished.append((ends[1], 1 if ends[1] > ends[0] else -1))
        return {n: own for n, own in edges.items() if n not in self._sheet.boxes}, vanished

    def _checks(self, vanished: list[tuple[int, int]], known: Known) -> list[int]:
        """A look into each quiet stretch that has had none, as motion may have lost somebody."""
        surveyed, chosen = self._inference.surveyed, set[int]()
        for sample, way in vanished:
            quiet = []
            for other in surveyed[surveyed.index(sample) :: way]:
                if other in self._active or other not in known:
                    break
                quiet.append(other)
            if chosen.union(self._sheet.boxes).isdisjoint(quiet):
                chosen.add(min(quiet[:3][::-1], key=self._sheet.track.cost.__getitem__))
        return sorted(n for n in chosen if self._sheet.track.readable[n])
