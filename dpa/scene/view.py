"""What a camera sees with nothing there, in one light, and the marks that stand out from it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from dpa.scene.appearance import CELL, EDGES, FLOOR, SWAY, TONES, Appearance, widened
from dpa.scene.glance import Glance, middle

LEAST_MASS = 8.0  # about one window of new edges, at twice the tolerance
STARK = 12.0  # tolerances; leaves and ripples reach half of that
ALIKE = 0.7  # the correlation at which two patterns are one thing: half the variance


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
    length_s: float = 0.0  # of the footage behind it
    span_s: tuple[float, float] = (-np.inf, np.inf)  # the time for which it was learned
    stays: list[tuple[float, float]] = field(default_factory=list)  # the times when it was seen

    @property
    def glance(self) -> Glance:
        return self.background.glance

    @property
    def sure_mass(self) -> float:
        """That of a walker a quarter of the picture high, who needs no further evidence."""
        return 3.5 * self.stirring.size**0.5

    def away_s(self, time_s: float) -> float:
        first_s, last_s = self.span_s
        return (
            0.0 if first_s <= time_s <= last_s else min(abs(first_s - time_s), abs(time_s - last_s))
        )

    def changed(self, other: "View") -> np.ndarray:
        """The cells in which another view has other furniture."""
        marks = self.marks(other.background.differences(self.background))
        cells = np.any([mark.cells for mark in marks] or [self.stirring & False], axis=0)
        return widened(cells, 2) & ~other.stirring

    def compare(self, seen: Appearance) -> np.ndarray:
        """The differences that neither a change of light nor a swaying of the view explains."""
        differences = seen.differences(self.background)
        if marks := self.marks(differences):
            for mark in marks:
                differences[:, _relit(mark, seen, self.background, differences)] = 0
            flow = seen.flow_to(self.background)
            swayed = seen.differences(self.background.swayed(flow))
            differences = np.minimum(differences, swayed) * self._within(flow)
        return differences

    def _within(self, flow: np.ndarray) -> np.ndarray:
        """The cells that the background has seen, if the whole view has drifted along a flow."""
        drift = middle(flow[self.background.landmarks].T).clip(-SWAY, SWAY)
        right, down = np.where(abs(drift) < CELL / 2, 0, np.sign(drift) * (abs(drift) // CELL + 2))
        rows, columns = np.ogrid[: len(self.stirring), : self.stirring.shape[1]]
        return ((rows + down) // rows.size == 0) & ((columns + right) // columns.size == 0)

    def excess(self, differences: np.ndarray) -> np.ndarray:
        """Each cell's largest difference, in tolerances."""
        return _weighed(differences, self.tolerance)[0]

    def marks(self, differences: np.ndarray) -> list[Mark]:
        """Heaviest first."""
        if differences[EDGES].max() <= FLOOR[EDGES, 0, 0]:
            return []
        excess, weight, is_marked = _weighed(differences, self.tolerance)
        if weight.sum() < 1:
            return []
        # Chen et al.'s closing and components (section 5.2).
        count, labels = cv2.connectedComponents(widened(widened(is_marked, 1), -1).view(np.uint8))
        masses, contrasts = _masses(labels, count, excess, weight, self.tolerance[EDGES])
        heavy = np.flatnonzero(masses >= 1)
        # Marks all over are rain, or a light that the fit could not follow.
        masses /= max(1, len(heavy) / 3)
        order = heavy[np.argsort(-masses[heavy])]
        return [Mark(masses[n], contrasts[n], labels == n) for n in order if masses[n] >= 1]


@njit(cache=True, fastmath=True, error_model="numpy")
def _weighed(
    differences: np.ndarray, tolerance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By cell: the largest difference in tolerances, its weight, and whether it is marked.

    Only cells with a new edge weigh, as clouds and beams bring none. The tolerances widen, up to
    fourfold, for a picture that is off all over: noisy, or badly relit.
    """
    kinds, one, four = len(differences), np.float32(1), np.float32(4)
    seen, allowed = differences.reshape(kinds, -1), tolerance.reshape(kinds, -1)
    excess, tone = np.zeros(seen.shape[1], np.float32), np.zeros(seen.shape[1], np.float32)
    for kind in range(kinds):
        doubt = min(max(four * np.median(seen[kind, ::47] / allowed[kind, ::47]), one), four)
        own, limit, scale = seen[kind], allowed[kind], np.float32(doubt)
        into = tone if 1 <= kind <= 3 else excess
        for cell in range(len(own)):
            into[cell] = max(into[cell], np.float32(own[cell]) / (limit[cell] * scale))
    excess = np.maximum(excess, tone)
    edges = seen[EDGES].astype(np.float32) / FLOOR[EDGES, 0, 0]
    weight = np.minimum(np.maximum(np.minimum(excess, edges), one), four) - one
    shape, is_marked = differences.shape[1:], (weight > 0) | (tone > one)
    return excess.reshape(shape), weight.reshape(shape), is_marked.reshape(shape)


@njit(cache=True)
def _masses(
    labels: np.ndarray, count: int, excess: np.ndarray, weight: np.ndarray, tolerance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each label's mass and contrast.

    Leaves and ripples stray together, so a restless place needs a larger mark, or a starker one.
    """
    sizes, weights, unrest, contrasts = np.zeros((4, count))
    for at, label in np.ndenumerate(labels):
        if label:
            sizes[label] += 1
            weights[label] += weight[at]
            unrest[label] += tolerance[at] / FLOOR[EDGES, 0, 0]
            contrasts[label] = max(contrasts[label], excess[at])
    discount = unrest / np.maximum(sizes, 1) / np.maximum(2 * contrasts / STARK, 1)
    return weights / np.maximum(discount, 1) ** 1.5, contrasts


def _relit(
    mark: Mark, seen: Appearance, background: Appearance, differences: np.ndarray
) -> np.ndarray:
    """The cells of a mark that light explains. Objects hide what is behind them; light does not."""
    inner = widened(mark.cells & (differences[TONES] > FLOOR[TONES]).any(axis=0), -2)
    old = background.energy[0][inner].sum()
    if old > inner.sum() * (FLOOR[EDGES, 0, 0] / 2) ** 2:
        kept = seen.overlap(background)[0][inner].sum()
        if kept > ALIKE * np.sqrt(old * seen.energy[0][inner].sum()):
            hidden = inner & (differences[EDGES] ** 2.0 > seen.energy[0])
            return mark.cells & ~widened(widened(hidden, -1), 2)
    return np.zeros_like(inner)
