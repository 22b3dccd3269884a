"""Short files in which somebody stands throughout, and whose background they should borrow.

Such a file takes its visitor for scenery. Only the files around it can tell.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from dpa.heartbeat import beat
from dpa.scene.lightings import OTHER_LIGHT
from dpa.scene.scene import Scene
from dpa.scene.states import CHANGE, is_emptier, thumbnail

_LEAST_CHANGED, _MOST_CHANGED = 0.002, 0.4  # of the cells


def backdrop_of(scene: Scene) -> np.ndarray | None:
    """A thumbnail of the scene's background, and below it how far each cell may differ."""
    if not scene.epochs:
        return None
    epoch = scene.epochs[0]
    picture = cv2.cvtColor(cv2.merge(list(epoch.background.planes)), cv2.COLOR_YCrCb2RGB)
    limit = np.maximum(epoch.background.tolerance[0], 2 * CHANGE) | ~epoch.watched
    return np.stack([thumbnail(picture), thumbnail(cv2.merge([limit] * 3))])


def find_lenders(
    backdrops: Sequence[np.ndarray], times_s: Sequence[float], stationary_s: float
) -> dict[int, int]:
    """For each file that needs one, the earlier file whose background is the true one."""
    lenders, last = {}, 0
    for number in range(1, len(backdrops)):
        beat()
        deadline_s = times_s[last] + stationary_s
        if times_s[number] <= deadline_s and (pair := _visited(backdrops[last], backdrops[number])):
            empty, own, limit = pair
            stop = int(np.searchsorted(times_s, deadline_s, "right"))
            # The visitor has an outline or, failing that, goes away again.
            if is_emptier(empty, own, limit) or (
                not is_emptier(own, empty, limit)
                and any(
                    _changed(backdrops[last], b) < _LEAST_CHANGED for b in backdrops[number:stop]
                )
            ):
                lenders[number] = last
                continue
        last = number
    return lenders


def _visited(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, ...] | None:
    """The two in the same light with their limit, if they differ as they would by an object."""
    if _LEAST_CHANGED <= _changed(before, after) <= _MOST_CHANGED:
        return before[0] * _gain(before, after), after[0], np.maximum(before[1], after[1])
    return None


def _gain(before: np.ndarray, after: np.ndarray) -> float:
    return float(np.median((after[0, ::3, ::3] + 4.0) / (before[0, ::3, ::3] + 4.0)))


def _changed(before: np.ndarray, after: np.ndarray) -> float:
    """The share of cells that differ; all of them in another light or picture size."""
    if before.shape != after.shape:
        return 1.0
    gain = _gain(before, after)
    if not 1 / OTHER_LIGHT < gain < OTHER_LIGHT:
        return 1.0
    return float((np.abs(before[0] * gain - after[0]) > np.maximum(before[1], after[1])).mean())
