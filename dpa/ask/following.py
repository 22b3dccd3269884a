"""The looks that tracks need, within a piece's events, and the tracks that they give."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from dpa.ask.looks import Followed
from dpa.ask.showing import Footage
from dpa.ask.things import merged
from dpa.chain.events import Event, runs
from dpa.detectors.interface import Box
from dpa.settings import Settings
from dpa.tracks.estimates import LOG_H, LOG_W, WIDTH, X, Y, sighted
from dpa.tracks.linking import LONGEST_HIDDEN_S, Linked, link

_STEP_S = 1.0
_MOST_LOOKS_A_SECOND = 1.45
_CLOSE_CALL = 2.0  # nats between a link and its rival
_AN_END = 0.3  # the doubt where a track begins or ends, beside 1 for a link that is a toss-up
_FAR = 2.0  # sizes between two sightings, past which the path between them is a guess
_BATCH = 64

Seen = list[tuple[int, Box]]  # samples and boxes, in order


def step_of(settings: Settings) -> int:
    """The samples from one look to the next."""
    return max(1, round(_STEP_S * settings.sample_rate))


class Follower:
    def __init__(
        self, footage: Footage, events: Mapping[str, list[Event]], allowance: float
    ) -> None:
        self._footage, self._evidence = footage, footage.evidence
        self._sheet, self._left = footage.evidence.sheet, allowance
        is_clear = self._sheet.track.readable.copy()
        for _, start_s, end_s in self._evidence.index.facts.outages:
            is_clear &= (self._sheet.times_s < start_s) | (self._sheet.times_s >= end_s)
        self._in_view = {find: np.zeros_like(is_clear) for find in events}
        for find, (first, stop, _) in ((find, e) for find, own in events.items() for e in own):
            self._in_view[find][first:stop] = is_clear[first:stop]
        self._any_in_view = np.any(list(self._in_view.values()), axis=0)
        self.is_complete = True  # every look at the usual step could be paid for

    def follow(self) -> dict[str, list[Followed]]:
        settings = self._evidence.question.settings
        step = step_of(settings)
        # A budget that runs out then leaves all of the events thin, not some of them empty.
        for spacing in (2 * step, step) if settings.budget else (step,):
            self.is_complete &= self._look(self._filling(spacing))
        lengths_s = np.diff(runs(self._any_in_view)) / settings.sample_rate
        most = min(_MOST_LOOKS_A_SECOND * self._sheet.duration_s, (2 * lengths_s + 4).sum())
        linked = {find: self._linked(find) for find in self._in_view}
        for share in (2 / 3, 1):
            spare = int(share * (most - len(self._evidence.used)))
            if doubtful := self._doubtful(list(linked.values()))[: max(spare, 0)]:
                self._look(doubtful)
                linked = {find: self._linked(find) for find in self._in_view}
        return {find: self._tracks(find, *own) for find, own in linked.items()}

    def _look(self, samples: Sequence[int]) -> bool:
        """Whether all could be paid for. A stored look costs nothing."""
        is_new = [self._evidence.packets[n] not in self._evidence.looks for n in samples]
        taken = np.sort(np.array(samples, int)[np.cumsum(is_new) <= self._left])
        self._left -= min(sum(is_new), self._left)
        for first in range(0, len(taken), _BATCH):
            self._footage.look(taken[first : first + _BATCH])
        return len(taken) == len(samples)

    def _filling(self, step: int) -> list[int]:
        """The fewest looks that leave none in an event further apart, and one at a file's ends."""
        last, wanted = len(self._any_in_view) - 1, set()
        for first, stop in runs(self._any_in_view).tolist():
            ends = (
                min(first + 1, stop - 1) if first else 0,
                last if stop > last else max(stop - 2, first),
            )
            looked = [n for n in range(first, stop) if n in self._sheet.boxes]
            own = [ends[0]] if not looked or looked[0] > ends[0] else []
            own += looked + ([ends[1]] if not looked or looked[-1] < ends[1] else [])
            for a, b in pairwise(sorted(own)):
                wanted.update(
                    np.linspace(a, b, -(-(b - a) // step) + 1).round().astype(int).tolist()
                )
        return sorted(wanted - self._sheet.boxes.keys())

    def _linked(self, find: str) -> tuple[Seen, np.ndarray, Linked]:
        sheet, evidence, seen = self._sheet, self._evidence, Seen()
        looked = [n for n in sorted(sheet.boxes) if self._in_view[find][n]]
        for sample in {evidence.packets[n]: n for n in looked}.values():
            boxes = [b for b in sheet.counted(sample, evidence.piece.parked) if b.label == find]
            if evidence.question.is_motion and boxes:
                score = max(box.score for box in boxes)
                boxes = [Box(find, score, *area) for area in merged(box[2:] for box in boxes)]
            seen += [(sample, box) for box in boxes]
        colours, (height, width) = self._footage.colours(seen), evidence.index.facts.picture_size
        seen = [each for each in seen if each in colours]
        rows = [
            sighted(sheet.times_s[n], box[2:], colours[n, box], width / height) for n, box in seen
        ]
        estimates = np.reshape(rows, (-1, WIDTH))
        return seen, estimates, link(estimates)

    def _doubtful(self, every: Sequence[tuple[Seen, np.ndarray, Linked]]) -> list[int]:
        """The samples between looks at which paths meet, begin, end or leap, the worst first."""
        looked = np.array(sorted(self._sheet.boxes))
        doubt = np.zeros(len(looked) + 1)  # of the gap before each look
        for seen, estimates, linked in every:
            places = np.searchsorted(looked, [sample for sample, _ in seen])
            for track in linked.tracks:
                doubt[[places[track[0]], places[track[-1]] + 1]] += _AN_END
                rivalry = 1 / (1 + np.exp(linked.margins[track[1:]] - _CLOSE_CALL))
                leaps = np.hypot(*np.diff(_in_sizes(estimates[track]), axis=0).T) > _FAR
                doubt[places[track[1:]]] += rivalry + leaps
        middles, doubt = (looked[1:] + looked[:-1]) // 2, doubt[1:-1]
        is_wanted = (doubt >= _AN_END) & (middles > looked[:-1]) & self._any_in_view[middles]
        return middles[is_wanted][np.argsort(-doubt[is_wanted], kind="stable")].tolist()

    def _tracks(
        self, find: str, seen: Seen, estimates: np.ndarray, linked: Linked
    ) -> list[Followed]:
        threshold = self._evidence.camera.threshold_for(find) or 0
        tracks, times_s = [], self._sheet.times_s
        for track in linked.tracks:
            samples, boxes = zip(*(seen[n] for n in track), strict=True)
            # What goes nowhere may be a post that passes for a person, or a glimpse of a neighbour.
            is_sure = np.median([box.score for box in boxes]) >= 2 * threshold / (1 + threshold)
            lasts = times_s[samples[-1]] - times_s[samples[0]] > _STEP_S / 2
            if np.ptp(_in_sizes(estimates[track]), axis=0).max() > 1 or (is_sure and lasts):
                is_first = times_s[samples[0]] < LONGEST_HIDDEN_S
                is_last = times_s[samples[-1]] > self._sheet.duration_s - LONGEST_HIDDEN_S
                tail = linked.tails[track[0]]
                tracks.append(
                    Followed(
                        samples=list(samples),
                        boxes=list(boxes),
                        tail=tail.tolist() if is_first else [],
                        head=linked.heads[track[-1]].tolist() if is_last else [],
                    )
                )
        return tracks


def _in_sizes(estimates: np.ndarray) -> np.ndarray:
    return estimates[:, [X, Y]] / np.exp(estimates[:, [LOG_W, LOG_H]].mean())
