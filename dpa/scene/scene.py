"""A piece's views over time, and the motion detector that they make."""

from typing import NamedTuple

import cv2
import numpy as np

from dpa.heartbeat import beat
from dpa.scene.appearance import TONES, Appearance, widened
from dpa.scene.blobs import Blob, blob_of
from dpa.scene.travel import SAME_THING
from dpa.scene.unrest import MARGIN
from dpa.scene.view import LEAST_MASS, Mark, View

STRIDE = 0.25  # of the picture's side: how far a small figure gets between two surveyed pictures


class Scene(NamedTuple):
    views: list[View]
    # A row for each mark of a trail: the times from the picture before to the next, the mark's
    # middle as fractions of the picture, and the trail's mass, contrast and odds.
    sightings: np.ndarray
    pulse: np.ndarray  # for successive keyframes: both times, and the loudest row's change

    def blobs(self, picture: np.ndarray, time_s: float) -> list[Blob]:
        """What stands out in an RGB picture. No answer depends on what was asked before."""
        beat()
        view = self.view_of(seen := Appearance(picture), time_s)
        return self.blobs_of(seen, time_s, view, view.compare(seen)) if view else []

    def view_of(self, seen: Appearance, time_s: float) -> View | None:
        due = [view for view in self.views if view.span_s[0] <= time_s <= view.span_s[1]]
        if len(due) > 1:
            due.sort(key=lambda view: seen.glance.apart(view.glance))
        return due[0] if due else None

    def blobs_of(self, seen: Appearance, time_s: float, view: View, own: np.ndarray) -> list[Blob]:
        """Likewise, given the picture's own differences from a view."""
        marks = view.marks(own)
        for other in self.views:
            # A car that parks or leaves is furniture in the view before or the view after.
            is_next = other.span_s[1] == view.span_s[0] or other.span_s[0] == view.span_s[1]
            if marks and is_next and other.glance.is_like(view.glance):
                is_new = other.excess(seen.differences(other.background)).max(axis=0) > 1
                own = own * (~view.changed(other) | widened(widened(is_new, -1), 1))
                marks = view.marks(own)
        is_solid = (own[TONES] > view.tolerance[TONES]).max(axis=0)
        return [self._blob(mark, is_solid, view, time_s) for mark in marks]

    def _blob(self, mark: Mark, is_solid: np.ndarray, view: View, time_s: float) -> Blob:
        """A mark is as likely as the trail that it continues. By itself it has to be heavy."""
        # An edge shows from two cells away; a change of tone only in its own.
        core = widened(mark.cells, -2) | (mark.cells & is_solid)
        core = next(cells for cells in (core, widened(mark.cells, -1), mark.cells) if cells.any())
        x, y, w, h = box = cv2.boundingRect(core.view(np.uint8))
        from_s, until_s, *middles, mass, contrast, odds = self.sightings.T
        apart = np.abs(np.transpose(middles) - np.divide((y + h / 2, x + w / 2), core.shape))
        # A fast one may be anywhere by now, but is as stark as it was.
        is_fast = (odds > SAME_THING**2) & (mark.mass > LEAST_MASS) & (2 * mark.contrast > contrast)
        is_near = (apart.max(axis=1) < STRIDE) | is_fast
        is_near &= (from_s <= time_s) & (time_s <= until_s)
        # A sliver of a visitor has little of their mass, but a quarter of their contrast or more.
        likeness = np.minimum(SAME_THING * mark.mass**2 / mass, (4 * mark.contrast / contrast) ** 4)
        is_scenery = is_near & (odds < 1 / 2) & (mark.mass < MARGIN * mass)
        alone = mark.mass / view.sure_mass * (not is_scenery.any())
        best = float(np.minimum(odds, likeness)[is_near].max(initial=alone))
        return blob_of(core[y : y + h, x : x + w], box, core.shape, best / (1 + best))
