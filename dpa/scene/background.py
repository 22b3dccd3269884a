"""The empty scene, from pictures that may all have somebody in them."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from dpa.scene.appearance import CELL, EDGES, SWAY, Appearance, inner_rows, widened
from dpa.scene.glance import middle
from dpa.scene.unrest import ranked
from dpa.scene.view import ALIKE, View


def median_picture(pictures: Iterable[Appearance], leader: Appearance) -> Appearance:
    return Appearance(ranked((_matched(each, leader) for each in pictures), 1 / 2))


def clear(view: View, other: Appearance, known: View, where: np.ndarray | bool = True) -> bool:
    """Take out of a view the things that another picture lacks, and say if there were any.

    Around a region where two pictures differ, the one that holds the object has the outline.
    `known` has the tolerance of the empty scene, and `where` the cells in which to look.
    """
    old, ghosts = view.background, []
    lost = replace(known, background=other).compare(old)
    # One that differs all over is blurred, covered, or in a light that cannot be undone.
    for mark in known.marks(lost) if (lost > known.tolerance).any(axis=0).mean() < 1 / 2 else ():
        # What never stirs may be a floodlit wall, so it must be heavier, and smaller.
        least, most = (0.1, 1 / 3) if view.stirring[mark.cells].mean() > 0.05 else (1 / 2, 1 / 4)
        is_text = mark.cells[inner_rows(mark.cells)].sum() < (1 - ALIKE) * mark.cells.sum()
        is_wanted = (where & mark.cells)[mark.cells].mean() > 0.05 and not is_text
        if is_wanted and mark.mass >= least * view.sure_mass and mark.cells.mean() < most:
            rim = widened(mark.cells, 1) & ~widened(mark.cells, -2)
            ours, theirs = (d[EDGES][rim].sum() for d in (lost, other.differences(old)))
            ghosts += [mark] * bool(ALIKE * ours > theirs)
    if ghosts:
        cells = view.covered(ghosts, SWAY // CELL)
        share = cv2.resize(cv2.blur(cells.astype(np.float32), (3, 3)), old.luma.shape[::-1])
        patched = cv2.blendLinear(_matched(other, old), old.picture, share, 1 - share)
        view.background, view.visited = Appearance(patched), view.visited | cells
        if known is not view:  # the unrest that was learned there was the visitor's
            view.tolerance = np.where(cells, known.tolerance, view.tolerance)
            view.stirring = np.where(cells, known.stirring, view.stirring)
            view.unproven = view.unproven * ~cells
    return bool(ghosts)


def _matched(seen: Appearance, other: Appearance) -> np.ndarray:
    """The picture, in the other's position and exposure."""
    picture, drift = seen.picture, None if seen.repeats(other) else seen.drift_from(other)
    if drift is not None and 1 / 2 < abs(drift).max() <= 2 * SWAY:
        move, size = np.column_stack([np.eye(2), -drift]), seen.luma.shape[::-1]
        picture = cv2.warpAffine(picture, move, size, borderMode=cv2.BORDER_REPLICATE)
    gains = (other.picture[::8, ::8] + 4.0) / (picture[::8, ::8] + 4.0)
    return cv2.convertScaleAbs(picture, alpha=float(middle(gains.ravel())))
