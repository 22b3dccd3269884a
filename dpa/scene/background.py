"""The empty scene, from pictures that may all have somebody in them."""

from collections.abc import Sequence

import cv2
import numpy as np

from dpa.scene.appearance import CELL, EDGES, Appearance, middle, widened
from dpa.scene.unrest import ordered
from dpa.scene.view import ALIKE, View

_CLEARER = 1.5  # by how much one outline must beat the other, as clutter has edges too


def median_picture(pictures: Sequence[Appearance], leader: Appearance) -> Appearance:
    """In the leader's light and position."""
    stack = ordered(_lit_like(_placed_like(each, leader), leader) for each in pictures)
    return Appearance(stack[(len(stack) - 1) // 2])


def ghosts(view: View, other: Appearance, where: np.ndarray | bool = True) -> np.ndarray:
    """The cells of the things in a view's background that another picture lacks.

    Around a region where two pictures differ, the one that holds the object has the outline.
    """
    ours, found = view.background, np.zeros_like(view.stirring)
    lost = ours.differences(other)
    # One that differs all over is blurred, covered, or in a light that cannot be undone.
    if not view.marks(lost) or (lost > view.tolerance).any(axis=0).mean() > 0.5:
        return found
    both = np.maximum(lost, gained := other.differences(ours))
    for mark in view.marks(both):
        rim = mark.cells & ~widened(mark.cells, -2)
        is_wanted = (where & mark.cells)[mark.cells].mean() > 0.1
        if is_wanted and lost[EDGES][rim].sum() > _CLEARER * gained[EDGES][rim].sum():
            found |= mark.cells
    if not found.any():
        return found
    moved = np.minimum(lost, ours.differences(other.swayed(ours.flow_to(other))))
    kept = [
        mark.cells
        for mark in view.marks(moved)
        if mark.mass >= view.sure_mass / (10 if view.stirring[mark.cells].any() else 2)
    ]
    _, labels = cv2.connectedComponents(found.view(np.uint8))
    return found & np.isin(labels, labels[np.any(kept or [found & False], axis=0)])


def patch(view: View, other: Appearance, cells: np.ndarray) -> None:
    """Take some cells of the background, and a soft margin, from another picture."""
    old, cells = view.background, widened(cells, 3)
    share = cv2.resize(cv2.blur(cells.astype(np.float32), (3, 3)), None, fx=CELL, fy=CELL)
    new = _lit_like(_placed_like(other, old), old)
    view.background = Appearance(cv2.blendLinear(new, old.picture, share, 1 - share))
    view.visited = view.visited | cells


def _lit_like(picture: np.ndarray, other: Appearance) -> np.ndarray:
    ratios = (other.picture[::8, ::8] + np.float32(4)) / (picture[::8, ::8] + np.float32(4))
    return cv2.convertScaleAbs(picture, alpha=float(middle(ratios.ravel())))


def _placed_like(seen: Appearance, other: Appearance) -> np.ndarray:
    """The picture with any drift of the whole view undone."""
    rows, columns = other.landmarks
    cells = rows // CELL, columns // CELL
    if middle(seen.overlap(other)[0][cells] / (other.energy[0][cells] + 1)) > ALIKE**0.5:
        return seen.picture
    points = np.stack([columns, rows], axis=1).astype(np.float32)
    moved = points + other.flow_to(seen)[rows, columns]
    move, _ = cv2.estimateAffinePartial2D(moved, points, ransacReprojThreshold=1.5)
    if move is None:
        return seen.picture
    placed = cv2.warpAffine(
        seen.picture, move, seen.luma.shape[::-1], borderMode=cv2.BORDER_REPLICATE
    )
    # The strongest edges may be a visitor's, so the rest of the picture has to agree.
    before, after = (
        np.sign(each.overlap(other)[0] - 1).sum() for each in (seen, Appearance(placed))
    )
    return placed if after > before else seen.picture
