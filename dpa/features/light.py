"""What differs between a picture and a background, once a change of light is accounted for.

Pictures here are (3, height, width) uint8 planes: luma and two chroma.
"""

import cv2
import numpy as np
from numba import njit

LEVEL = 32  # a residual is stored as 128 + LEVEL * (difference / tolerance)

_LUMA_TERMS, _CHROMA_TERMS = 10, 4
_FIT_POINTS = 1000
_TUKEY = 4.685


def to_planes(picture: np.ndarray) -> np.ndarray:
    planes = np.empty((3, *picture.shape[:2]), np.uint8)
    cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb), list(planes))
    return planes


@njit(cache=True, fastmath=True)
def _weighted_fit(
    terms: np.ndarray, target: np.ndarray, weights: np.ndarray, prior: np.ndarray, ridge: float
) -> np.ndarray:
    """Least squares, drawn towards the prior where the picture leaves a term undetermined."""
    n_terms, n_points = terms.shape
    system = np.zeros((n_terms, n_terms + 1))
    for i in range(n_terms):
        for j in range(i, n_terms + 1):
            other = terms[j] if j < n_terms else target
            total = np.float32(0)
            for point in range(n_points):
                total += weights[point] * terms[i, point] * other[point]
            system[i, j] = total
            if j < n_terms:
                system[j, i] = total
        system[i, i] += ridge
        system[i, n_terms] += ridge * prior[i]
    for i in range(n_terms):  # Gauss-Jordan; the matrix is positive definite
        for j in range(n_terms):
            factor = system[j, i] / system[i, i] if j != i else 0.0
            for k in range(n_terms + 1):
                system[j, k] -= factor * system[i, k]
    solution = np.empty(n_terms, np.float32)
    for i in range(n_terms):
        solution[i] = system[i, n_terms] / system[i, i]
    return solution


@njit(cache=True)
def _median(values: np.ndarray, top: float) -> float:
    """To within top / 1024, for values from 0 to top."""
    counts = np.zeros(1025, np.int32)
    for value in values:
        counts[int(min(value / top, 1.0) * 1024 + 0.5)] += 1
    seen = 0
    for level in range(1025):
        seen += counts[level]
        if 2 * seen >= len(values):
            return level * top / 1024
    return top


@njit(cache=True, fastmath=True)
def fit_light(planes: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Predict the picture from the background, by Tukey's biweight so that objects have no say.

    Luma gets a gain that varies smoothly over the picture, a tone curve and some of the colour
    (an infrared filter); chroma gets a white balance. Returns the coefficients (3, 10), the
    overall gain and the noise's standard deviation.
    """
    _, height, width = planes.shape
    step = max(1, int(np.sqrt(height * width / _FIT_POINTS)))
    columns = (width + step - 1) // step
    n_points = ((height + step - 1) // step) * columns
    terms = np.empty((_LUMA_TERMS, n_points), np.float32)
    seen = np.empty((3, n_points), np.float32)
    error = np.empty(n_points, np.float32)
    for point in range(n_points):
        row, column = point // columns * step, point % columns * step
        x, y = 2 * column / width - 1, 2 * row / height - 1
        luma = background[0, row, column] / 128
        terms[0, point], terms[3, point], terms[4, point] = luma, 1, luma * luma
        terms[5, point], terms[6, point], terms[7, point] = luma * x, luma * y, luma * x * y
        terms[8, point], terms[9, point] = luma * x * x, luma * y * y
        seen[0, point] = planes[0, row, column] / 128
        for plane in (1, 2):
            terms[plane, point] = background[plane, row, column] / 128 - 1
            seen[plane, point] = planes[plane, row, column] / 128 - 1
        error[point] = (seen[0, point] + 0.03) / (luma + 0.03)
    gain = max(_median(error, 8.0), 0.02)
    light = np.zeros((3, _LUMA_TERMS), np.float32)
    light[0, 0], light[1, 1], light[2, 2] = gain, 1, 1
    prior, weights, noise = light.copy(), np.empty(n_points, np.float32), 0.0
    for _ in range(4):
        for point in range(n_points):
            error[point] = seen[0, point]
        for term in range(_LUMA_TERMS):
            for point in range(n_points):
                error[point] -= light[0, term] * terms[term, point]
        for point in range(n_points):
            error[point] = abs(error[point])
        noise = 1.4826 * _median(error, 1.0)
        reach = np.float32(_TUKEY * max(noise, 2 / 128))
        for point in range(n_points):
            weights[point] = max(np.float32(0), np.float32(1) - (error[point] / reach) ** 2) ** 2
        light[0] = _weighted_fit(terms, seen[0], weights, prior[0], 0.1)
    for plane in (1, 2):
        light[plane, :_CHROMA_TERMS] = _weighted_fit(
            terms[:_CHROMA_TERMS], seen[plane], weights, prior[plane], 0.01
        )
    return light, gain, noise * 128


@njit(cache=True, fastmath=True, error_model="numpy")
def residual(
    planes: np.ndarray,
    background: np.ndarray,
    light: np.ndarray,
    tolerance: np.ndarray,
    scale: float,
    floor: float,
    doubt: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The picture less the relit background in units of tolerance, and the relit background.

    The tolerance is scaled, then raised to the floor and by `doubt` times the relighting, which
    is only approximate.
    """
    f = np.float32
    _, height, width = planes.shape
    result, expected = np.empty_like(planes), np.empty_like(planes)
    xs = np.empty(width, np.float32)
    for column in range(width):
        xs[column] = 2 * column / width - 1
    for plane in range(3):
        c = light[plane]
        centre = f(128 if plane else 0)
        offset = c[3] * f(128) + centre - f(128) * (c[1] + c[2])
        red, blue, curve, by_xx = c[1], c[2], c[4] / f(128), c[8]
        burnt_out = f(256 if plane else 240)
        least = f(floor / 2 if plane else floor)
        for row in range(height):
            y = f(2 * row / height - 1)
            gain, by_x = c[0] + c[6] * y + c[9] * y * y, c[5] + c[7] * y
            lumas, reds, blues = background[0, row], background[1, row], background[2, row]
            usual, seen = background[plane, row], planes[plane, row]
            allowed, out, lit = tolerance[plane, row], result[plane, row], expected[plane, row]
            for column in range(width):
                x, luma = xs[column], f(lumas[column])
                relit = luma * (gain + x * (by_x + x * by_xx) + curve * luma) + offset
                relit += red * f(reds[column]) + blue * f(blues[column])
                relit = min(max(relit, f(0)), f(255))
                if luma > burnt_out:  # its true brightness is unknown, so any excess is no news
                    relit = max(relit, f(seen[column]))
                unit = max(f(allowed[column]) * f(scale), least)
                unit += f(doubt) * abs(relit - f(usual[column]))
                level = f(128.5) + f(LEVEL) * (f(seen[column]) - relit) / unit
                out[column] = np.uint8(np.int32(min(max(level, f(0)), f(255))))
                lit[column] = np.uint8(np.int32(relit))
    return result, expected
