"""Chen et al.'s cheap features (sections 5.2 and 5.3), each as a share of the picture."""

from collections.abc import Callable

import cv2
import numpy as np

from dpa.scene.blobs import components

_DIFFERENCE_THRESHOLD = 10
_FOREGROUND = 255  # the mixture marks shadows with a lower value

# Takes each sample's RGB picture in turn, and the watched pixels if the camera has regions.
Feature = Callable[[np.ndarray, np.ndarray | None], float]


class FrameDifference:
    """The pixels that changed since the previous sample."""

    def __init__(self) -> None:
        self._previous: np.ndarray | None = None

    def __call__(self, picture: np.ndarray, watched: np.ndarray | None) -> float:
        before, self._previous = self._previous, cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if before is None:
            return np.nan
        changed = cv2.absdiff(before, self._previous) > _DIFFERENCE_THRESHOLD
        return np.count_nonzero(changed if watched is None else changed & watched) / changed.size


class LargestComponent:
    """The largest foreground component of Zivkovic's mixture, updated on every sample."""

    def __init__(self) -> None:
        self._mixture = cv2.createBackgroundSubtractorMOG2()
        self._started = False

    def __call__(self, picture: np.ndarray, watched: np.ndarray | None) -> float:
        foreground = self._mixture.apply(picture) == _FOREGROUND
        started, self._started = self._started, True
        if not started:
            return np.nan
        mask = foreground if watched is None else foreground & watched
        _, statistics = components(mask.view(np.uint8))
        return statistics[1:, cv2.CC_STAT_AREA].max(initial=0) / mask.size


ON_EVERY_SAMPLE: dict[str, Callable[[], Feature]] = {
    "difference": FrameDifference,
    "mixture": LargestComponent,
}
