"""What a camera sees with nothing there, in one light, and the marks that stand out from it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from dpa.scene.appearance import CELL, EDGES, FLOOR, SWAY, TONES, Appearance, widened
from dpa.scene.glance import FEWEST, Glance, middle

LEAST_MASS = 8.0  # about one window of new edges, at twice the tolerance
STARK = 12.0  # tolerances; leaves and ripples reach half of that
ALIKE = 0.7  # the correlation at which two patterns are one thing: half the variance
_CAP = 4.0  # tolerances beyond which a cell says no more, so that a glint cannot outweigh a figure


class Mark(NamedTuple):
    """Connected cells that differ. The mass sums their tolerances beyond the first."""

    mass: float
    contrast: float  # in tolerances, at its strongest
    cells: np.ndarray  # a mask of the whole grid


@dataclass(eq=False)
class View:
    background: Appearance
    tolerance: np.ndarray  # by kind and cell, how far the empty scene strays
    stirring: np.ndarray  # whether each cell often changes from one picture to the next
    visited: np.ndarray  # whether a visitor was in each cell, so that it may have learned wrongly
    unproven: np.ndarray | float = 0.0  # further tolerance that too few pictures asked for
    threshold: float = LEAST_MASS  # the mass that this camera's scenery does not reach
    noise: float = 0.0  # the sensor's, from one keyframe to the next
    span_s: tuple[float, float] = (0.0, 0.0)  # the time for which it was learned
    stays: list[tuple[float, float]] = field(default_factory=list)  # the times when it was seen

    @property
    def glance(self) -> Glance:
        return self.background.glance

    @property
    def sure_mass(self) -> float:
        """That of a walker a quarter of the picture high, who needs no further evidence."""
        return 3.5 * self.stirring.size**0.5

    def covered(self, marks: list[Mark], margin: int) -> np.ndarray:
        return widened(np.any([self.stirring & False, *(m.cells for m in marks)], axis=0), margin)

    def changed(self, other: "View") -> np.ndarray:
        """The cells in which another view has other furniture."""
        marks = self.marks(other.background.differences(self.background))
        return self.covered(marks, 2) & ~other.stirring

    def compare(self, seen: Appearance) -> np.ndarray:
        """The differences that neither a change of light nor a swaying of the view explains."""
        differences = seen.differences(self.background)
        if not (marks := self.marks(differences)) or marks[0].mass < LEAST_MASS / 2:
            return differences
        for mark in marks:
            differences[:, _relit(mark, seen, self.background, differences)] = 0
        drift = seen.drift_from(self.background)
        reach = np.inf if drift is None else abs(drift).max()
        is_solid = (differences[TONES.stop :] > _CAP * self.tolerance[TONES.stop :]).any()
        if is_solid and reach < 1 and sum(mark.mass for mark in marks[1:]) < marks[0].mass / 2:
            return differences  # a steady view and one solid thing, which no bending would explain
        if CELL / 2 <= reach <= SWAY:
            rim = int(reach) // CELL + 2  # what has drifted in is unknown
            differences *= np.pad(np.ones_like(self.stirring[rim:-rim, rim:-rim]), rim)
        return np.minimum(differences, seen.differences(self.background.swayed_to(seen)))

    def excess(self, differences: np.ndarray) -> np.ndarray:
        """In tolerances. These widen for a picture that is off all over: noisy, or badly relit."""
        excess = differences / self.tolerance
        usual = middle(excess[:, ::7, ::7].reshape(len(excess), -1))
        return excess / np.clip(_CAP * usual, 1, _CAP)[:, None, None]

    def marks(self, differences: np.ndarray) -> list[Mark]:
        """Heaviest first. Only cells with a new edge weigh, as clouds and beams bring none."""
        edges = differences[EDGES] / FLOOR[EDGES]
        if edges.max() <= 1 or not (differences > self.tolerance).any():
            return []
        peak = (excess := self.excess(differences)).max(axis=0)
        weight = np.minimum(peak, edges).clip(1, _CAP) - 1
        # Chen et al.'s closing and components (section 5.2).
        is_marked = widened(widened((weight > 0) | (excess[TONES].max(axis=0) > 1), 1), -1)
        _, labels = cv2.connectedComponents(is_marked.view(np.uint8))
        weights, found = np.bincount(labels.ravel().astype(int), weight.ravel()), []
        for label in np.flatnonzero(weights >= 1):
            contrast = peak[cells := labels == label].max()
            # Leaves and ripples stray together: a restless place needs a larger or starker mark.
            unrest = self.tolerance[EDGES][cells].mean() / FLOOR[EDGES, 0, 0]
            mass = weights[label] / max(unrest / max(2 * contrast / STARK, 1), 1) ** 1.5
            mass *= min(_CAP * mass / cells.sum(), 1)  # a few edges in a wide stain are no outline
            found += [(mass, contrast, cells)] * bool(mass >= 1)
        crowding = max(len(found) / FEWEST, 1)  # marks all over are rain, or an unfitted light
        marks = (Mark(mass / crowding, *rest) for mass, *rest in found if mass >= crowding)
        return sorted(marks, key=lambda mark: -mark.mass)


def _relit(mark: Mark, seen: Appearance, empty: Appearance, differences: np.ndarray) -> np.ndarray:
    """The cells of a mark that light explains. Objects hide what is behind them; light does not."""
    inner = widened(mark.cells & (differences[TONES] > 3 * FLOOR[TONES]).any(axis=0), -2)
    old, new = (each.energy[0][inner].sum() for each in (empty, seen))
    has_edges = inner.sum() > 3 * CELL and min(old, new) > inner.sum()
    if has_edges and seen.overlap(empty)[0][inner].sum() > ALIKE**2 * np.sqrt(old * new):
        hidden = inner & (differences[EDGES] ** 2.0 > seen.energy[0])
        return mark.cells & ~widened(widened(hidden, -1), 2)
    return np.zeros_like(inner)
