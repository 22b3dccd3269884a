"""YOLOX-nano through OpenCV, as a user's own detector that logs its frames."""

import os

import cv2
import numpy as np

from dpa.detectors.interface import Box
from tests.logging_detector import log

_SIDE = 416
_CLASSES = {0: "person", 2: "car", 8: "boat"}  # of COCO's


class Yolox:
    max_pixels = 640 * 360
    threshold = 0.4

    def __init__(self):
        self._net = cv2.dnn.readNetFromONNX(os.environ["YOLOX"])
        cells = [(s, x, y) for s in (8, 16, 32) for y, x in np.ndindex(_SIDE // s, _SIDE // s)]
        self._strides, self._grid = np.hsplit(np.array(cells), [1])

    def detect(self, frames):
        log(frames)
        return [self._boxes(frame.image) for frame in frames]

    def _boxes(self, image):
        size = np.round(np.array(image.shape[1::-1]) * _SIDE / max(image.shape)).astype(int)
        padded = np.full((_SIDE, _SIDE, 3), 114, np.uint8)
        padded[: size[1], : size[0]] = cv2.resize(image, size)[..., ::-1]
        self._net.setInput(cv2.dnn.blobFromImage(padded))
        raw = self._net.forward()[0]
        extents = np.exp(raw[:, 2:4]) * self._strides / size
        boxes = np.hstack([(raw[:, :2] + self._grid) * self._strides / size - extents / 2, extents])
        found = []
        for number, label in _CLASSES.items():
            scores = raw[:, 4] * raw[:, 5 + number]
            likely = np.flatnonzero(scores > 0.05)
            for best in cv2.dnn.NMSBoxes(boxes[likely], scores[likely], 0.05, 0.45):
                found.append(Box(label, scores[likely[best]], *boxes[likely[best]]))
        return found
