"""Chen et al.'s expensive motion detector, with a background learned from sparse frames."""

import cv2
import numpy as np

from dpa.scene.blobs import Blob
from dpa.scene.light import LEVEL
from dpa.scene.scene import Epoch, Scene

_SIGMAS = 4.0
_LEAST_VARIANCE = (LEVEL / _SIGMAS) ** 2  # a steady pixel is foreground at one tolerance


class MotionDetector:
    """Zivkovic's adaptive mixture, opening and closing, and the largest components.

    The paper updates the mixture on every frame. Here it is trained on the scene's snapshots and
    then frozen, so an answer does not depend on which frames were asked before. It sees residuals
    rather than pictures, so that a change of light is not foreground.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._mixtures: dict[int, cv2.BackgroundSubtractorMOG2] = {}

    def blobs(self, picture: np.ndarray, time_s: float) -> list[Blob]:
        return self._scene.blobs(picture, time_s, self._foreground)

    def _foreground(self, epoch: Epoch, residual: np.ndarray) -> np.ndarray:
        if id(epoch) not in self._mixtures:
            if len(self._mixtures) >= 6:
                del self._mixtures[next(iter(self._mixtures))]
            self._mixtures[id(epoch)] = _trained(epoch)
        return self._mixtures[id(epoch)].apply(cv2.merge(list(residual)), learningRate=0)


def _trained(epoch: Epoch) -> cv2.BackgroundSubtractorMOG2:
    mixture = cv2.createBackgroundSubtractorMOG2(varThreshold=_SIGMAS**2, detectShadows=False)
    mixture.setNMixtures(3)
    mixture.setVarInit(_LEAST_VARIANCE)
    mixture.setVarMin(_LEAST_VARIANCE)
    mixture.setVarMax(2 * _LEAST_VARIANCE)
    mixture.setBackgroundRatio(0.8)
    snapshots = [np.full_like(epoch.background.planes, 128), *epoch.snapshots]
    for seen, snapshot in enumerate(snapshots):
        mixture.apply(cv2.merge(list(snapshot)), learningRate=1 / (seen + 4) if seen else 1)
    return mixture
