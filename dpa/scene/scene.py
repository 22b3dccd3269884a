"""A camera's backgrounds over time, and what stands out from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from dpa.heartbeat import beat
from dpa.scene.background import Background
from dpa.scene.blobs import Blob, Comparison, find_blobs
from dpa.scene.light import to_planes
from dpa.scene.scenery import find_scenery, is_scenery

SCENE_PIXELS = 320 * 240

_LIKE_LIGHT = 0.25


@dataclass
class Epoch:
    """A background and the time for which it stands."""

    start_s: float
    end_s: float
    background: Background
    watched: np.ndarray  # 0 on a burned-in clock, else 255
    snapshots: list[np.ndarray] = field(default_factory=list)  # residuals of empty pictures


Foreground = Callable[[Epoch, np.ndarray], np.ndarray] | None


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
        foreground: Foreground = None,
    ) -> list[Blob]:
        """What stands out from the background that explains an RGB picture best.

        `foreground` turns a residual into a mask; without it, each pixel's tolerance decides.
        """
        beat()
        planes, found = to_planes(picture), []
        for epoch in _in_like_light(list(self.near(time_s)), planes):
            compared = epoch.background.compare(planes)
            blobs = _blobs(epoch, compared, foreground)
            if blobs and (realigned := epoch.background.realigned(compared)):
                compared, down, right = realigned
                blobs = _blobs(epoch, compared, foreground, down, right)
            found.append(self._objects(blobs))
            if not found[-1]:
                break
        return min(found, key=lambda blobs: sum(blob.area for blob in blobs), default=[])

    def _objects(self, blobs: list[Blob]) -> list[Blob]:
        return [blob for blob in blobs if not is_scenery(blob, self.scenery)]


def _blobs(
    epoch: Epoch, compared: Comparison, foreground: Foreground, down: int = 0, right: int = 0
) -> list[Blob]:
    """A comparison's blobs, moved by some pixels to where they are in the picture."""
    mask = foreground(epoch, compared.residual) if foreground else compared.beyond_tolerance()
    move = right / mask.shape[1], down / mask.shape[0]
    return [
        blob._replace(box=(blob.box[0] + move[0], blob.box[1] + move[1], *blob.box[2:]))
        for blob in find_blobs(mask & epoch.watched, compared)
    ]


def _in_like_light(epochs: list[Epoch], planes: np.ndarray) -> list[Epoch]:
    """A background from another light is too forgiving to be given a say."""
    if len(epochs) < 2:
        return epochs
    apart = [epoch.background.light_apart(planes) for epoch in epochs]
    return [e for e, own in zip(epochs, apart, strict=True) if own <= min(apart) + _LIKE_LIGHT]


def observe(
    epochs: list[Epoch], picture: Callable[[int], np.ndarray], times_s: np.ndarray
) -> tuple[Scene, list[list[Blob]]]:
    """The scene that these backgrounds make for the pictures, and what is in each picture."""
    sightings = [Scene(epochs).blobs(picture(i), time_s) for i, time_s in enumerate(times_s)]
    scene = Scene(epochs, find_scenery(sightings))
    return scene, [scene._objects(blobs) for blobs in sightings]
