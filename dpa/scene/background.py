"""One background of a scene: its picture, how far each pixel strays, and a few snapshots."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numba import njit

from dpa.scene.blobs import LEAST_TOLERANCE, Comparison, strength_of
from dpa.scene.light import LEVEL, fit_light, residual
from dpa.scene.sway import drift, landmarks

# For luma and the two planes of chroma.
_LEAST_TOLERANCE = np.array([LEAST_TOLERANCE, 8, 8], np.uint8)[:, None, None]
_MOST_TOLERANCE = np.array([100, 30, 30], np.uint8)[:, None, None]
_SPREADS = 5.0  # tolerance over a pixel's mean departure: four sigmas
# Of the local contrast: edges shimmer with vibration, focus and compression.
_JITTER = np.array([0.3, 0.45, 0.45], np.float32)[:, None, None]
_PALE = 180
_RELIGHT_DOUBT = 0.2


@dataclass(frozen=True)
class Background:
    planes: np.ndarray
    tolerance: np.ndarray
    noise: float

    @cached_property
    def _is_grey(self) -> bool:
        return _is_grey(self.planes)

    @cached_property
    def _landmarks(self) -> np.ndarray:
        return landmarks(self.planes[0])

    def realigned(self, compared: Comparison) -> tuple[Comparison, int, int] | None:
        """If the camera has moved: the comparison with that undone, and the move down and right."""
        down, right = drift(compared.planes[0], compared.expected[0], self._landmarks)
        if not (down or right):
            return None
        (_, height, width), planes = self.planes.shape, compared.expected.copy()
        rows = slice(max(-down, 0), height - max(down, 0))
        columns = slice(max(-right, 0), width - max(right, 0))
        planes[:, rows, columns] = np.roll(compared.planes, (-down, -right), (1, 2))[
            :, rows, columns
        ]
        return self.compare(planes), down, right

    def light_apart(self, planes: np.ndarray) -> float:
        """How far a picture's light is from this background's, as the log of a gain."""
        gain = np.median((planes[0, ::16, ::16] + 4.0) / (self.planes[0, ::16, ::16] + 4.0))
        return abs(float(np.log(gain))) + (_is_grey(planes) != self._is_grey)

    def compare(self, planes: np.ndarray) -> Comparison:
        if self._is_grey:  # infrared says nothing of the day's colours
            planes = np.concatenate([planes[:1], self.planes[1:]])
        light, gain, noise = fit_light(planes, self.planes)
        contrast = min(max(gain, 0.4), 2.0)  # of objects and ripples alike, it follows the light
        extra_noise = np.sqrt(max(noise**2 - 2 * self.noise**2, 0.0))
        levels, expected = residual(
            planes,
            self.planes,
            light,
            self.tolerance,
            contrast,
            3 * extra_noise + 1,
            _RELIGHT_DOUBT,
        )
        return Comparison(
            planes, self.planes, expected, levels, strength_of(levels), self.tolerance
        )


def learn_background(
    pictures: np.ndarray, pairs: list[tuple[np.ndarray, np.ndarray]]
) -> Background:
    """From (count, 3, height, width) mostly empty pictures, and any pairs of successive ones.

    The empty pictures were picked for being alike, so the pairs tell how restless the scene is.
    """
    planes = _ranked(pictures, (len(pictures) - 1) // 2)
    strays, noise = _departures([(picture, planes) for picture in pictures], 0.5)
    if len(pairs) >= 3:
        # Water is never still; a busy lane is, now and then, and must stay watched.
        strays = np.maximum(strays, _departures(pairs, 0.15)[0])
    contrast = np.stack(
        [
            cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
            for plane, side in zip(planes, (3, 7, 7), strict=True)  # chroma edges are wider
        ]
    )
    tolerance = cv2.convertScaleAbs(strays, alpha=_SPREADS).reshape(planes.shape)
    tolerance = tolerance.clip(_LEAST_TOLERANCE, _MOST_TOLERANCE)
    tolerance = np.maximum(tolerance, (_JITTER * contrast).astype(np.uint8))
    # Near white some colour has clipped, so the hue swings with the exposure.
    tolerance[1:] = np.maximum(tolerance[1:], (np.maximum(planes[0], _PALE) - _PALE) // 2)
    return Background(planes, tolerance, noise)


def _departures(
    pairs: list[tuple[np.ndarray, np.ndarray]], share: float
) -> tuple[np.ndarray, float]:
    """A quantile of the pairs' mean difference near each pixel, light aside, and their noise."""
    whole_levels = np.full_like(pairs[0][0], LEVEL)
    departures, noises = np.empty((len(pairs), *whole_levels.shape), np.uint8), []
    for (picture, other), departure in zip(pairs, departures, strict=True):
        light, _, noise = fit_light(picture, other)
        signed, _ = residual(picture, other, light, whole_levels, 1.0, 1.0, 0.0)
        cv2.blur(cv2.convertScaleAbs(_flat(signed), beta=-128), (9, 9), _flat(departure))
        noises.append(noise)
    ranked = _ranked(departures, int((len(pairs) - 1) * share))
    return _flat(ranked), float(np.median(noises))


def _is_grey(planes: np.ndarray) -> bool:
    return bool(np.abs(planes[1:, ::8, ::8] - 128.0).mean() < 0.4)


def _flat(planes: np.ndarray) -> np.ndarray:
    return planes.reshape(-1, planes.shape[-1])


@njit(cache=True)
def _ranked(pictures: np.ndarray, rank: int) -> np.ndarray:
    """Each pixel's rank-th smallest value, found a bit at a time so that it vectorises."""
    values = pictures.reshape(len(pictures), -1)
    result = np.zeros(values.shape[1], np.uint8)
    below = np.empty_like(result)
    for bit in range(7, -1, -1):
        step = np.uint8(1 << bit)
        below[:] = 0
        for row in range(len(values)):
            picture = values[row]
            for pixel in range(len(result)):
                is_below = np.uint8(picture[pixel] < np.uint8(result[pixel] | step))
                below[pixel] = np.uint8(below[pixel] + is_below)
        for pixel in range(len(result)):
            result[pixel] |= step if below[pixel] <= np.uint8(rank) else np.uint8(0)
    return result.reshape(pictures.shape[1], pictures.shape[2], pictures.shape[3])
