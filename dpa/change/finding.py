"""Walking a camera's stills, and dating each lasting difference between them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dpa import heartbeat
from dpa.change.comparing import Place, State, is_comparable, places
from dpa.change.dating import Dated, Dating
from dpa.change.stills import Reel, Still, resized, stills
from dpa.detectors.interface import Box
from dpa.scene.appearance import widened

_LONGEST_STEP_S = 20.0
_MOST_KEPT = 10  # of lights, and of places that have not settled


class Found(NamedTuple):
    dated: Dated
    place: Place


class Finder:
    """`is_watched` is a mask of the picture, and `counts` applies the camera's other limits."""

    def __init__(
        self, reel: Reel, min_change_s: float, is_watched: np.ndarray, counts: Callable[[Box], bool]
    ) -> None:
        self._reel, self._is_watched, self._counts = reel, is_watched, counts
        # Whatever lasts long enough then fills two whole steps.
        self._min_change_s, self._step_s = min_change_s, min(min_change_s / 3, _LONGEST_STEP_S)
        self._lights: list[Still] = []  # the latest still in each
        self._unsettled: list[Place] = []  # each is compared with how it was when last at rest
        self._recent: list[Found] = []

    def changes(self) -> Iterator[tuple[Dated, Box]]:
        for still in stills(self._reel, self._step_s, self._is_watched):
            heartbeat.beat()
            if self._lights and self._has_moved(self._lights[-1].moment, still.moment):
                self._lights, self._unsettled = [], []
            if self._lights and self._lights[-1].picture is still.picture:
                self._lights[-1] = still
                continue
            for place in self._suspects(still):
                if dated := self._verdict(place):
                    yield dated, place.box_between(*map(self._reel.frame, dated))
            others = [own for own in self._lights if not is_comparable(own.picture, still.picture)]
            self._lights = [*others, still][-_MOST_KEPT:]

    def _has_moved(self, first: int, last: int) -> bool:
        first_s, last_s = self._reel.times_s[[first, last]]
        return any(first_s < time_s <= last_s for time_s in self._reel.moves_s)

    def _suspects(self, still: Still) -> list[Place]:
        watched, suspects = resized(self._is_watched, still.passing.shape), list[Place]()
        unsettled, self._unsettled = self._unsettled[-_MOST_KEPT:], []
        for old in unsettled:
            if is_comparable(old.before.picture, still.picture):
                own = places(old.before, still, watched & widened(old.cells, 3))
                suspects += own
                watched = watched & ~widened(old.cells, 3)
            else:
                self._unsettled.append(old)
        alike = [own for own in self._lights if is_comparable(own.picture, still.picture)]
        suspects += places(self._keen(alike[-1]), self._keen(still), watched) if alike else []
        return [place for place in suspects if self._counts(place.box)]

    def _keen(self, still: Still) -> Still:
        """A place where a thing came stays as sensitive as it was, whatever the index learned."""
        tolerance = still.view.tolerance
        for _, place in self._recent:
            if place.cells.shape == still.passing.shape:
                lower = np.minimum(tolerance, place.view.tolerance)
                tolerance = np.where(widened(place.cells, 2), lower, tolerance)
        return still._replace(view=replace(still.view, tolerance=tolerance))

    def _verdict(self, place: Place) -> Dated | None:
        span = Dated(place.before.moment, place.after.moment)
        if self._is_known(place, span) or place.has_swayed():
            return None
        dating = Dating(self._reel, place, self._min_change_s, self._step_s)
        dated = None if place.is_passing() else dating.moments()
        if dated and self._is_known(place, dated):
            return None
        close = dated and dating.narrowed(dated)
        if not (dated and close) or dating.is_light(close) or not dating.lasts(dated.first_after):
            self._unsettled.append(place)
            return None
        # At the footage's start, an empty place is taken to have been so for long.
        was_settled = dating.lasts(dated.last_before)
        if not (place.holder == State.AFTER if was_settled is None else was_settled):
            return None
        self._recent = [*self._recent, Found(dated, place)][-(_MOST_KEPT**2) :]
        return close

    def _is_known(self, place: Place, span: Dated) -> bool:
        """A change shows again in a background that lags, and in another light's still."""
        return any(
            span.last_before < dated.first_after
            and dated.last_before < span.first_after
            and known.cells.shape == place.cells.shape
            and widened(known.cells, 2)[place.cells].mean() > 1 / 2
            for dated, known in self._recent
        )
