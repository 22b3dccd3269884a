"""What differs between a picture and a background, once a change of light is accounted for.

Pictures here are (3, height, width) uint8 planes: luma and two chroma.
"""

from typing import Any

import cv2
import numpy as np
from numba import njit

LEVEL = 32  # a residual is stored as 128 + LEVEL * (difference / tolerance)

_LUMA_TERMS, _CHROMA_TERMS = 10, 4
_FIT_POINTS = 1000
_CLIPPED = 240
_TUKEY = 4.685


def to_planes(picture: np.ndarray) -> np.ndarray:
    planes = np.empty((3, *picture.shape[:2]), np.uint8)
    cv2.split(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb), list(planes))
    return planes


@njit(cache=True, fastmath=True)
def _weighted_fit(
    terms: np.ndarray, target: np.ndarray, weights: np.ndarray, prior: np.ndarray, ridge: np.ndarray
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
        system[i, i] += ridge[i]
        system[i, n_terms] += ridge[i] * prior[i]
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
def _fit_points(planes: np.ndarray, background: np.ndarray, step: int) -> list[tuple[int, int]]:
    """A grid of pixels, less those that have clipped in either picture if enough remain."""
    every, unclipped = [], []
    for row in range(0, planes.shape[1], step):
        for column in range(0, planes.shape[2], step):
            every.append((row, column))
            ours, theirs = planes[:, row, column], background[:, row, column]
            peak = max(_rgb(ours[0], ours[1], ours[2]))
            if max(peak, max(_rgb(theirs[0], theirs[1], theirs[2]))) <= _CLIPPED:
                unclipped.append((row, column))
    return unclipped if 20 * len(unclipped) > len(every) else every


@njit(cache=True, fastmath=True)
def fit_light(planes: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Predict the picture from the background, by Tukey's biweight so that objects have no say.

    Luma gets a gain that varies smoothly over the picture, a tone curve and some of the colour
    (an infrared filter); chroma gets a white balance. Returns the coefficients (3, 10), the
    overall gain and the noise's standard deviation.
    """
    _, height, width = planes.shape
    step = max(1, int(np.sqrt(height * width / _FIT_POINTS)))
    points = _fit_points(planes, background, step)
    n_points = len(points)
    terms = np.empty((_LUMA_TERMS, n_points), np.float32)
    seen = np.empty((3, n_points), np.float32)
    error = np.empty(n_points, np.float32)
    for point in range(n_points):
        row, column = points[point]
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
    ridge = np.full(_LUMA_TERMS, 0.1)
    if np.abs(seen[1:]).sum() > 0.3 * np.abs(terms[1:3]).sum():
        ridge[1:3] = 1e3  # colour tells on brightness only in a picture that has lost its own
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
        light[0] = _weighted_fit(terms, seen[0], weights, prior[0], ridge)
    for plane in (1, 2):
        light[plane, :_CHROMA_TERMS] = _weighted_fit(
            terms[:_CHROMA_TERMS], seen[plane], weights, prior[plane], np.full(_CHROMA_TERMS, 0.01)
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
    relit = np.empty((3, width), np.float32)
    for row in range(height):
        y = f(2 * row / height - 1)
        lumas, reds, blues = background[0, row], background[1, row], background[2, row]
        for plane in range(3):
            c, out = light[plane], relit[plane]
            offset = f(128) * (c[3] + f(plane > 0) - c[1] - c[2])
            gain, by_x, by_xx = c[0] + c[6] * y + c[9] * y * y, c[5] + c[7] * y, c[8]
            by_red, by_blue, curve = c[1], c[2], c[4] / f(128)
            for column in range(width):
                x, luma = xs[column], f(lumas[column])
                value = luma * (gain + x * (by_x + x * by_xx) + curve * luma) + offset
                out[column] = value + by_red * f(reds[column]) + by_blue * f(blues[column])
        _clip_colours(relit, background, planes, row)
        for plane in range(3):
            least = f(floor / 2 if plane else floor)
            usual, seen, allowed = background[plane, row], planes[plane, row], tolerance[plane, row]
            values, levels, lit = relit[plane], result[plane, row], expected[plane, row]
            for column in range(width):
                value = min(max(values[column], f(0)), f(255))
                unit = max(f(allowed[column]) * f(scale), least)
                unit += f(doubt) * abs(value - f(usual[column]))
                level = f(128.5) + f(LEVEL) * (f(seen[column]) - value) / unit
                levels[column] = np.uint8(np.int32(min(max(level, f(0)), f(255))))
                lit[column] = np.uint8(np.int32(value))
    return result, expected


@njit(cache=True, fastmath=True, inline="always")
def _rgb(luma: float, red: float, blue: float) -> tuple[Any, Any, Any]:
    """ITU-R BT.601, as OpenCV has it."""
    f = np.float32
    y, cr, cb = f(luma), f(red) - f(128), f(blue) - f(128)
    return y + f(1.403) * cr, y - f(0.714) * cr - f(0.344) * cb, y + f(1.773) * cb


@njit(cache=True, fastmath=True)
def _clip_colours(relit: np.ndarray, background: np.ndarray, planes: np.ndarray, row: int) -> None:
    """A sensor clips red, green and blue one by one.

    Where the background has clipped, its true brightness is unknown, so an excess is no news.
    """
    f = np.float32
    y, cr, cb = relit[0], relit[1], relit[2]
    usual_y, usual_cr, usual_cb = background[0, row], background[1, row], background[2, row]
    seen_y, seen_cr, seen_cb = planes[0, row], planes[1, row], planes[2, row]
    for column in range(len(y)):
        r, g, b = _rgb(y[column], cr[column], cb[column])
        usual = _rgb(usual_y[column], usual_cr[column], usual_cb[column])
        seen = _rgb(seen_y[column], seen_cr[column], seen_cb[column])
        r = min(max(r, seen[0] if usual[0] > f(_CLIPPED) else f(0)), f(255))
        g = min(max(g, seen[1] if usual[1] > f(_CLIPPED) else f(0)), f(255))
        b = min(max(b, seen[2] if usual[2] > f(_CLIPPED) else f(0)), f(255))
        luma = f(0.299) * r + f(0.587) * g + f(0.114) * b
        y[column] = luma
        cr[column], cb[column] = f(128) + f(0.713) * (r - luma), f(128) + f(0.564) * (b - luma)
