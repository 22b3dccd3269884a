"""A camera's backgrounds over time, learned from the survey's pictures, and the cheap feature."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np

from dpa.engine.heartbeat import beat
from dpa.features.background import Background, learn_background
from dpa.features.blobs import Blob, find_blobs
from dpa.features.light import to_planes
from dpa.features.overlay import clock_lines
from dpa.features.scenery import find_scenery, is_scenery
from dpa.features.states import empty_pictures, spread, thumbnail

SCENE_PIXELS = 320 * 240

_BACKGROUND_PICTURES = 15
_SNAPSHOTS = 8
_PAIRS = 11


@dataclass
class Epoch:
    """A background and the time for which it stands."""

    start_s: float
    end_s: float
    background: Background
    watched: np.ndarray  # 255 inside the camera's regions and outside its clock, else 0
    snapshots: list[np.ndarray] = field(default_factory=list)  # residuals of empty pictures


@dataclass(frozen=True)
class Scene:
    epochs: list[Epoch]
    scenery: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))

    def near(self, time_s: float) -> Iterator[Epoch]:
        """The backgrounds that may hold at a time, nearest first.

        A car that parks or leaves changes the background within an epoch, so the neighbouring
        ones are candidates too.
        """
        distances = [max(e.start_s - time_s, time_s - e.end_s, 0) for e in self.epochs]
        for number in np.argsort(distances, kind="stable"):
            epoch = self.epochs[number]
            if distances[number] <= max(epoch.end_s - epoch.start_s, min(distances)):
                yield epoch

    def blobs(
        self,
        picture: np.ndarray,
        time_s: float,
        foreground: Callable[[Epoch, np.ndarray], np.ndarray] | None = None,
    ) -> list[Blob]:
        """What stands out from the background that explains an RGB picture best.

        `foreground` turns a residual into a mask; without it, each pixel's tolerance decides.
        """
        beat()
        planes, found = to_planes(picture), []
        for epoch in self.near(time_s):
            compared = epoch.background.compare(planes)
            mask = (
                foreground(epoch, compared.residual) if foreground else compared.beyond_tolerance()
            )
            found.append(self._objects(find_blobs(mask & epoch.watched, compared)))
            if not found[-1]:
                break
        return min(found, key=lambda blobs: sum(blob.area for blob in blobs), default=[])

    def _objects(self, blobs: list[Blob]) -> list[Blob]:
        return [blob for blob in blobs if not is_scenery(blob, self.scenery)]


def learn_epochs(
    picture: Callable[[int], np.ndarray],
    times_s: np.ndarray,
    region: np.ndarray | None,
    stationary_s: float,
) -> list[Epoch]:
    """Learn from sparse RGB pictures, given by their position in times_s."""
    if not len(times_s):
        return []

    def luma(position: int) -> np.ndarray:
        return cv2.cvtColor(picture(position), cv2.COLOR_RGB2GRAY)

    watched = np.full(picture(0).shape[:2], 255, np.uint8)
    if region is not None:
        watched[~region] = 0
    ticks = _ticks(times_s, np.arange(len(times_s)))
    for top, bottom, left, right in clock_lines([(luma(i), luma(i + 1)) for i in ticks]):
        watched[top:bottom, left:right] = 0

    watched_cells = thumbnail(cv2.merge([watched] * 3)) == 255
    epochs = []
    count = max(1, round((times_s[-1] - times_s[0]) / stationary_s))
    for start_s, end_s in pairwise(np.linspace(times_s[0], times_s[-1], count + 1).tolist()):
        # In a window twice stationary_s long, what stays for less than that is in the minority.
        middle_s = min((start_s + end_s) / 2, times_s[-1] - stationary_s)
        middle_s = max(middle_s, times_s[0] + stationary_s)
        window = np.flatnonzero(np.abs(times_s - middle_s) <= stationary_s)
        if count == 1:
            window = np.arange(len(times_s))
        if not len(window):
            continue
        thumbnails = np.stack([thumbnail(picture(i)) for i in window.tolist()])
        groups = empty_pictures(thumbnails, times_s[window], watched_cells, stationary_s)
        for group in groups:
            chosen = spread(window[group], _BACKGROUND_PICTURES)
            pictures = np.stack([to_planes(picture(i)) for i in chosen])
            ticks = _ticks(times_s, np.arange(chosen[0], chosen[-1]) if len(groups) > 1 else window)
            pairs = [(to_planes(picture(i)), to_planes(picture(i + 1))) for i in ticks]
            epoch = Epoch(start_s, end_s, learn_background(pictures, pairs), watched)
            epoch.snapshots += [_snapshot(epoch, planes) for planes in spread(pictures, _SNAPSHOTS)]
            epochs.append(epoch)
    return epochs


def observe(
    epochs: list[Epoch], picture: Callable[[int], np.ndarray], times_s: np.ndarray
) -> tuple[Scene, list[list[Blob]]]:
    """The scene that these backgrounds make for the pictures, and what is in each picture."""
    sightings = [Scene(epochs).blobs(picture(i), time_s) for i, time_s in enumerate(times_s)]
    scene = Scene(epochs, find_scenery(sightings))
    return scene, [scene._objects(blobs) for blobs in sightings]


def _ticks(times_s: np.ndarray, among: np.ndarray) -> np.ndarray:
    """A few pictures whose successors come about a second or more later."""
    return spread(np.intersect1d(np.flatnonzero(np.diff(times_s) >= 0.9), among), _PAIRS)


def _snapshot(epoch: Epoch, planes: np.ndarray) -> np.ndarray:
    """A residual with any objects blanked, so that they are not learned as background."""
    compared = epoch.background.compare(planes)
    residual, (height, width) = compared.residual, compared.strength.shape
    for blob in find_blobs(compared.beyond_tolerance(), compared):
        x, y, w, h = (np.array(blob.box) * (width, height, width, height)).round().astype(int)
        residual[:, max(y - 2, 0) : y + h + 2, max(x - 2, 0) : x + w + 2] = 128
    return residual
