"""Probabilistic optical flow: Simoncelli, Adelson and Heeger (1991).

Lightness is CIE L, from 0 to 100, and distances are pixels of the level at hand.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dpa.attention.alignment import (
    LEAST_NOISE,
    gradient,
    match_exposure,
    solve_motion,
    steady,
    warp,
)

_WINDOW = (5, 5)
_BROAD_WINDOW = (11, 11)  # a large object moves as one over this, and ripples do not
_CLUTTER_WINDOW = 21  # of every third pixel: so wide that a near person does not fill half
_COARSEST_SIDE = 12
_PLANARITY_VARIANCE = 0.08  # σ1: the picture is not a plane within the window
_PRIOR_VARIANCE = 2.0  # σp: of the displacement that each level adds
_JITTER = 0.1  # edges shift this far under compression, interlacing and a trembling mount
_CHANGE_THRESHOLD = 6.0  # of the mean squared difference, in noise variances


class Flow(NamedTuple):
    displacement: np.ndarray  # the posterior mean, x then y, (2, H, W)
    changed: np.ndarray  # where the difference is beyond noise, (H, W)
    explained: np.ndarray  # the squared difference that the displacement removes, (H, W)
    difference: np.ndarray  # the squared difference; like `explained`, in noise variances
    edges: np.ndarray  # the gradient's magnitude, (H, W)
    neighbour_edges: np.ndarray


def estimate_flow(lightness: np.ndarray, neighbour: np.ndarray) -> Flow:
    """Where each pixel of `lightness` lies in `neighbour`; both are float32 (H, W).

    The paper's estimate holds to about a pixel, so we apply it from coarse to fine. That spreads
    an object's motion over the plain background beside it, so pixels that did not change stay put.
    """
    neighbour, shake = steady(match_exposure(neighbour, lightness), lightness)
    difference = neighbour - lightness
    noise = max(LEAST_NOISE, 1.48 * float(np.median(np.abs(difference[::2, ::2]))))
    edges = _edges(lightness)
    variance = noise**2 + np.square((_JITTER + min(shake, _JITTER)) * edges)
    squared = difference * difference
    displacement = np.zeros((2, *lightness.shape), np.float32)
    left = squared
    if _beyond_noise(squared / variance).any():
        displacement = _coarse_to_fine(lightness, neighbour, noise**2)
        left = np.square(warp(neighbour, displacement) - lightness)
        broad = np.array([cv2.blur(axis, _BROAD_WINDOW) for axis in displacement])
        variance += _clutter(np.square(warp(neighbour, broad) - lightness))
    changed = _beyond_noise(squared / variance)
    if shake:  # the borders came from outside the picture
        margin = math.ceil(shake) + 1
        changed[:margin] = changed[-margin:] = changed[:, :margin] = changed[:, -margin:] = False
    explained, whole = (squared - left) / variance, squared / variance
    return Flow(displacement * changed, changed, explained, whole, edges, _edges(neighbour))


def _edges(picture: np.ndarray) -> np.ndarray:
    dx, dy = gradient(picture)
    return np.sqrt(dx * dx + dy * dy)


def _beyond_noise(squared_scores: np.ndarray) -> np.ndarray:
    return cv2.blur(squared_scores, (3, 3)) > _CHANGE_THRESHOLD


def _clutter(unexplained: np.ndarray) -> np.ndarray:
    """The variance that water, leaves or rain add: the wide median of what broad motion leaves."""
    # OpenCV's wide median takes only bytes.
    deviations = np.sqrt(np.abs(cv2.blur(unexplained, _WINDOW)[::3, ::3]))
    typical = (
        cv2.medianBlur(cv2.convertScaleAbs(deviations, alpha=10), _CLUTTER_WINDOW).astype(
            np.float32
        )
        / 10
    )
    # Doubled, because clutter comes in gusts.
    return 2 * cv2.resize(typical * typical, unexplained.shape[::-1])


def posterior_mean(first: np.ndarray, second: np.ndarray, noise_variance: float) -> np.ndarray:
    """The mean of p(v | ∇f, f_t), (2, H, W).

    Λ = (Σ_i w_i ∇f ∇f' / (σ1 |∇f|² + σ2) + I / σp)⁻¹ and μ = -Λ Σ_i w_i ∇f f_t / (σ1 |∇f|² + σ2),
    where w is a Gaussian window and σ2 the variance of the temporal derivative's noise.
    """
    dx, dy = gradient((first + second) / 2)
    dt = second - first
    weight = 1 / (_PLANARITY_VARIANCE * (dx * dx + dy * dy) + noise_variance)
    wx, wy = weight * dx, weight * dy
    xx, xy, yy, xt, yt = (
        cv2.GaussianBlur(product, _WINDOW, 0)
        for product in (wx * dx, wx * dy, wy * dy, wx * dt, wy * dt)
    )
    xx += 1 / _PRIOR_VARIANCE
    yy += 1 / _PRIOR_VARIANCE
    return solve_motion(xx, xy, yy, xt, yt)


def _coarse_to_fine(first: np.ndarray, second: np.ndarray, noise_variance: float) -> np.ndarray:
    if min(first.shape) < 2 * _COARSEST_SIDE:
        return posterior_mean(first, second, noise_variance)
    coarse = _coarse_to_fine(cv2.pyrDown(first), cv2.pyrDown(second), noise_variance)
    guess = 2 * np.array([cv2.pyrUp(axis, dstsize=first.shape[::-1]) for axis in coarse])
    # A guess that fits worse than standing still belongs to some other object.
    warped = warp(second, guess)
    guess *= _mismatch(first, warped) < _mismatch(first, second)
    return guess + posterior_mean(first, warp(second, guess), noise_variance)


def _mismatch(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(np.square(second - first), _WINDOW, 0)
