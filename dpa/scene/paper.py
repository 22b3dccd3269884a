"""Chen et al.'s cheap features (sections 5.2 and 5.3): each is the area of its largest blob."""

from collections.abc import Callable

import cv2
import numpy as np

from dpa.scene.blobs import Blob, blob_of

_DIFFERENCE_THRESHOLD = 10  # grey levels, as in the paper
_MOST_COMPONENTS = 8  # enough that regions leave the largest watched one among them

# Takes each sample's RGB picture in turn. It has nothing to say of the first.
Feature = Callable[[np.ndarray], list[Blob] | None]


class FrameDifference:
    """The pixels that changed since the previous sample."""

    def __init__(self) -> None:
        self._previous: np.ndarray | None = None

    def __call__(self, picture: np.ndarray) -> list[Blob] | None:
        before, self._previous = self._previous, cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if before is None:
            return None
        changed = cv2.absdiff(before, self._previous) > _DIFFERENCE_THRESHOLD
        x, y, w, h = box = cv2.boundingRect(changed.view(np.uint8))
        return [blob_of(changed[y : y + h, x : x + w], box, changed.shape, 1.0)] if w else []


class LargestComponent:
    """The foreground components of Zivkovic's mixture, updated on every sample."""

    def __init__(self) -> None:
        self._mixture = cv2.createBackgroundSubtractorMOG2()
        self._started = False

    def __call__(self, picture: np.ndarray) -> list[Blob] | None:
        foreground = self._mixture.apply(picture) == 255  # shadows are lower
        started, self._started = self._started, True
        if not started:
            return None
        # The usual 3x3 opening would erase a distant walker.
        mask = cv2.morphologyEx(foreground.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2)))
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5)))
        _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask)
        blobs = []
        for label in 1 + np.argsort(-statistics[1:, cv2.CC_STAT_AREA])[:_MOST_COMPONENTS]:
            x, y, w, h = box = statistics[label, :4].tolist()
            blobs.append(blob_of(labels[y : y + h, x : x + w] == label, box, labels.shape, 1.0))
        return blobs


ON_EVERY_SAMPLE: dict[str, Callable[[], Feature]] = {
    "difference": FrameDifference,
    "mixture": LargestComponent,
}
