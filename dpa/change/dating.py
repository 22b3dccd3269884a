"""When a place changed, by bisection, and whether both of its states lasted."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dpa.change.comparing import Place, State, is_comparable
from dpa.change.stills import Reel, nearest, occupied, resized

# Of min_change_s; uneven, so that no blinking keeps step. The last three are for unclear frames.
_PROBES = (0.38, 1, 1.24, 1.62, 2.1)
_TRIES = 3  # at frames in which somebody is in the way
_FEW_HINTS = 4  # more than these say less than a keyframe in the middle
_WIDEST = 32  # steps, as a background may stand for two spans of five minutes


class Dated(NamedTuple):
    last_before: int
    first_after: int


class Dating:
    """It fetches the frames that it needs of one place."""

    def __init__(self, reel: Reel, place: Place, min_change_s: float, step_s: float) -> None:
        self._reel, self._place = reel, place
        self._lasting_s, self._step_s = min_change_s, step_s
        self._state = cache(lambda moment: place.state(reel.frame(moment)))

    def moments(self) -> Dated | None:
        """None if the frames do not bear the stills out, or the later state is plainly brief."""
        if (last := self._seek(self._place.after.moment, State.AFTER)) is None:
            return None
        sides = (self._beyond(self._reel.times_s[last], way * self._step_s) for way in (-1, 1))
        if all(side is None or self._state(side) == State.BEFORE for side in sides):
            return None
        first = self._seek(self._place.before.moment, State.BEFORE)
        return None if first is None else self._bisect(first, last)

    def narrowed(self, dated: Dated) -> Dated:
        """The thing has one look, its empty place many: beside a blind, or as the light shifts."""
        held = dated[self._place.holder == State.AFTER]
        if (beside := held - self._place.holder.value) in dated or self._is_occupied(beside):
            return dated
        is_abrupt = self._place.is_replaced(*map(self._reel.frame, (held, beside)))
        return Dated(*sorted((held, beside))) if is_abrupt else dated

    def lasts(self, moment: int) -> bool | None:
        """Whether a moment's state holds, at rest, away from the change. None if footage ends."""
        state, times_s = self._state(moment), self._reel.times_s
        probed = [moment]
        for share in _PROBES:
            by_s = max(share * self._lasting_s, abs(times_s[probed[-1]] - times_s[moment]) + 1)
            other = self._beyond(times_s[moment], state.value * by_s)
            if other is None:
                return None
            if self._state(other) not in (state, State.NEITHER):
                return False
            probed.append(other)
            alike = [own for own in probed if self._state(own) == state]
            is_empty = state != self._place.holder
            if share >= 1 and other in alike and (is_empty or self._rests(alike)):
                return True
        return False

    def is_light(self, dated: Dated) -> bool:
        """A lamp changes the whole picture at once, and a shadow creeps with nothing moving."""
        old, new = map(self._reel.frame, dated)
        between = range(dated.last_before + 1, dated.first_after)
        if old and new and not is_comparable(old, new, 1):
            return True
        if len(between) < 2:
            return False
        ends = (old, between[0]), (new, between[-1])
        is_gradual = (self._place.creeps(own, self._reel.frame(n)) for own, n in ends)
        return not any(map(self._is_occupied, between)) or all(is_gradual)

    def _rests(self, moments: list[int]) -> bool:
        """Over a long while, and from one picture to the next, as either may be chance."""

        def is_at_rest(pair: tuple[int, int | None]) -> bool:
            ours, theirs = (None if own is None else self._reel.frame(own) for own in pair)
            return bool(ours and theirs and self._place.is_at_rest(ours, theirs))

        way = self._place.holder.value
        beside = ((own, self._beyond(self._reel.times_s[own], way)) for own in moments[::-1])
        return any(map(is_at_rest, combinations(moments, 2))) and any(map(is_at_rest, beside))

    def _beyond(self, time_s: float, by_s: float) -> int | None:
        """The nearest moment that is at least so far off, or a keyframe just past it."""
        times_s, way = self._reel.times_s, int(np.sign(by_s))
        moment = int(np.searchsorted(times_s, time_s + by_s, "left" if way > 0 else "right"))
        moment -= way < 0
        near = [n for n in range(moment, moment + 3 * way, way) if 0 <= n < len(times_s)]
        return next((n for n in near if self._reel.is_key[n]), near[0]) if near else None

    def _seek(self, moment: int | None, state: State) -> int | None:
        """A background may be ahead of its time or behind it, so step away until a frame agrees."""
        steps, tries = 1, _TRIES
        while moment is not None and steps <= _WIDEST and tries:
            if (own := self._state(moment)) == state:
                return moment
            tries -= own == State.NEITHER
            other = self._beyond(self._reel.times_s[moment], state.value * steps * self._step_s)
            end = 0 if state == State.BEFORE else len(self._reel.times_s) - 1
            moment, steps = end if other is None and moment != end else other, 2 * steps
        return None

    def _bisect(self, low: int, high: int) -> Dated:
        """Both ends close in, on either side of the frames that show neither state."""
        unclear: list[int] = []
        while True:
            inside = [moment for moment in unclear if low < moment < high]
            gaps = (low, min(inside, default=high)), (max(inside, default=low), high)
            first, last = max(gaps, key=lambda gap: gap[1] - gap[0])
            if last - first < 2:
                return Dated(low, high)
            moment = self._probe(first, last)
            match self._state(moment):
                case State.BEFORE:
                    low = moment
                case State.AFTER:
                    high = moment
                case State.NEITHER:
                    unclear.append(moment)

    def _probe(self, first: int, last: int) -> int:
        """Beside a moment at which the index saw the place fill or clear, or else half way."""
        middle, hints = (first + last) / 2, list[int]()
        if self._reel.times_s[last] - self._reel.times_s[first] <= _WIDEST * self._step_s:
            flips = first + np.flatnonzero(
                np.diff([*map(self._is_occupied, range(first, last + 1))])
            )
            hints = [n for flip in flips.tolist() for n in (flip, flip + 1) if first < n < last]
        if 0 < len(hints) <= _FEW_HINTS:
            return min(hints, key=lambda moment: abs(moment - middle))
        return nearest(self._reel, first + 1, last, middle)

    def _is_occupied(self, moment: int) -> bool:
        cells = self._place.cells
        return moment in self._reel.areas and bool(
            resized(occupied(self._reel, moment), cells.shape)[cells].mean() > 1 / 2
        )
