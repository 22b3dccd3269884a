"""A piece's views over time, and the motion detector that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from dpa.heartbeat import beat
from dpa.scene.appearance import TONES, Appearance, widened
from dpa.scene.blobs import Blob, blob_of
from dpa.scene.glance import Glance
from dpa.scene.travel import SAME_THING
from dpa.scene.view import Mark, View

_SLIVER = 100
STRIDE = 0.25  # of the picture's side: how far a small figure gets between two surveyed pictures


class Sighting(NamedTuple):
    """Where the survey saw a trail, which vouches for lesser marks nearby in between."""

    from_s: float
    until_s: float
    x: float  # the middle, as fractions of the picture
    y: float
    mass: float  # this and the rest are the whole trail's
    contrast: float
    odds: float


@dataclass(frozen=True)
class Scene:
    views: list[View]
    sightings: np.ndarray  # a row for each Sighting
    pulse: np.ndarray  # for successive keyframes: both times, and how much noise came between them

    def blobs(self, picture: np.ndarray, time_s: float) -> list[Blob]:
        """What stands out in an RGB picture. No answer depends on what was asked before."""
        beat()
        if not self.views:
            return []
        away_s = min(view.away_s(time_s) for view in self.views)
        view, *others = (view for view in self.views if view.away_s(time_s) == away_s)
        if others:
            glance = Glance.of(picture)
            view = min(view, *others, key=lambda view: glance.apart(view.glance))
        return self.blobs_of(picture, time_s, view, view.compare(Appearance(picture)))

    def blobs_of(
        self, picture: np.ndarray, time_s: float, view: View, differences: np.ndarray
    ) -> list[Blob]:
        marks = view.marks(differences)
        for other in self._alternatives(view) if marks else ():
            # A car that parks or leaves is furniture in the view before or the view after.
            if any((mark.cells & (changed := view.changed(other))).any() for mark in marks):
                is_new = other.excess(Appearance(picture).differences(other.background)) > 1
                differences = differences * (~changed | widened(widened(is_new, -1), 1))
                marks = view.marks(differences)
        is_solid = (differences[TONES] > view.tolerance[TONES]).max(axis=0)
        return [self._blob(mark, is_solid, view, time_s) for mark in marks]

    def _alternatives(self, view: View) -> Sequence[View]:
        return [
            other
            for other in self.views
            if other.span_s != view.span_s
            and min(map(other.away_s, view.span_s)) <= 1
            and other.glance.is_like(view.glance)
        ]

    def _blob(self, mark: Mark, is_solid: np.ndarray, view: View, time_s: float) -> Blob:
        """A mark is as likely as the trail that it continues. By itself it has to be heavy."""
        # An edge shows from two cells away; a change of tone only in its own.
        cores = (
            widened(mark.cells, -2) | (mark.cells & is_solid),
            widened(mark.cells, -1),
            mark.cells,
        )
        core = next(core for core in cores if core.any())
        x, y, w, h = box = cv2.boundingRect(core.view(np.uint8))
        from_s, until_s, *centre, mass, contrast, odds = self.sightings.T
        apart = np.abs(np.transpose(centre) - np.divide((x + w / 2, y + h / 2), core.shape[::-1]))
        is_alike = (apart.max(axis=1) < STRIDE) | (
            SAME_THING * mark.mass > mass.clip(view.sure_mass / 2)
        )
        near = (from_s <= time_s) & (time_s <= until_s) & is_alike
        # A sliver of a visitor has little of their mass, but much of their contrast.
        likeness = np.minimum(_SLIVER * mark.mass / mass, (4 * mark.contrast / contrast) ** 4)
        vouched = np.minimum(odds, likeness)[near]
        best = float(vouched.max(initial=mark.mass / view.sure_mass))
        return blob_of(core[y : y + h, x : x + w], box, core.shape, best / (1 + best))
