"""Drawn people and cars of strong colours, and a detector that knows them."""

import cv2
import numpy as np

from dpa.detectors.interface import Box
from tests.scene import drawn

RED, GREEN, BLUE = (220, 20, 20), (20, 200, 20), (20, 20, 220)
PEOPLE = "--find", "person", "--detector", "tests.figures:Figures"


def person(start_s, end_s, path=(0.02, 0.98), shade=RED):
    return drawn.walking(start_s, end_s, path, shade=shade, height=0.3)


def car(start_s, end_s):
    return drawn.walking(start_s, end_s, (0.98, 0.02), shade=BLUE)


def files(folder, seconds, length_s, *effects, camera="gate"):
    """One scene in consecutive files."""

    def later(effect, by_s):
        return lambda picture, time_s: effect(picture, time_s + by_s)

    return [
        drawn.record(
            folder,
            by_s,
            drawn.film(length_s, *(later(e, by_s) for e in effects), take=by_s),
            camera,
        )
        for by_s in range(0, seconds, length_s)
    ]


class Figures:
    """Red and green figures are people, and blue ones cars."""

    def detect(self, frames):
        return [list(self.boxes(frame)) for frame in frames]

    def boxes(self, frame):
        height, width = frame.image.shape[:2]
        for label, colour in (("person", RED), ("person", GREEN), ("car", BLUE)):
            mask = cv2.inRange(frame.image, *np.add.outer((-45, 45), colour).clip(0, 255))
            # An arm is left out, so that a box moves as the body does.
            mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((5, 5)))
            for x, y, w, h, _ in cv2.connectedComponentsWithStats(mask)[2][1:]:
                yield Box(label, 0.9, x / width, y / height, w / width, h / height)
