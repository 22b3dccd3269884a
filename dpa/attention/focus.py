"""The focus of attention in one frame, from that frame and a close neighbour."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dpa.attention import objects
from dpa.attention.features import VELOCITY, stack_features, to_lab, to_working_level
from dpa.attention.flow import Flow, estimate_flow
from dpa.attention.mixture import Mixture, fit_mixture, weak_prior
from dpa.errors import UsageError

NEIGHBOUR_S = 0.08  # long enough for slow motion to show, short enough to follow fast motion

_NOISE = np.array([1.0, 1.0, 1.0, 0.05, 0.05, 0.3, 0.3])  # in the features' units
_COMPONENT_WIDTHS = np.array([10.0, 5.0, 5.0, 0.5, 0.5, 10.0, 10.0])
_FITTED_PIXELS = 5000
_TOLERANCE = 0.02  # nats a pixel
_MAX_ITERATIONS = 20
_LEAST_DISPLACEMENT = 0.15  # pixels between the two frames


class Focus(NamedTuple):
    """A box's top-left corner and size, as fractions of the picture."""

    x: float
    y: float
    w: float
    h: float


class Attention(NamedTuple):
    """All that the paper derives from a frame. The maps have the working level's size."""

    mixture: Mixture
    segments: np.ndarray  # each pixel's most likely component
    log_saliency: np.ndarray  # -log p(x)
    log_posterior: np.ndarray
    focus: Focus | None


class _Frame(NamedTuple):
    features: np.ndarray
    flow: Flow
    allowed: np.ndarray


def find_focus(
    picture: np.ndarray,
    neighbour: np.ndarray,
    seconds_apart: float,
    allowed: np.ndarray | None = None,
) -> Focus | None:
    """Where to look in an RGB picture, or None if nothing moves.

    `neighbour` is a frame `seconds_apart` later, or earlier if that is negative. Only the pixels
    in the boolean mask `allowed` can draw the focus.
    """
    frame = _observe(picture, neighbour, seconds_apart, allowed)
    if not objects.find_regions(frame.flow.changed & frame.allowed, frame.allowed, frame.flow):
        return None
    return _attend(frame, None).focus


def attend_frame(
    picture: np.ndarray,
    neighbour: np.ndarray,
    seconds_apart: float,
    allowed: np.ndarray | None = None,
    previous: Mixture | None = None,
) -> Attention:
    """As `find_focus`, with the maps, and warm-started from the previous frame's mixture."""
    return _attend(_observe(picture, neighbour, seconds_apart, allowed), previous)


def _observe(
    picture: np.ndarray, neighbour: np.ndarray, seconds_apart: float, allowed: np.ndarray | None
) -> _Frame:
    if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3 or not picture.size:
        raise UsageError(f"a picture must be uint8 (H, W, 3), not {picture.dtype} {picture.shape}")
    if (neighbour.dtype, neighbour.shape) != (picture.dtype, picture.shape):
        raise UsageError(f"the neighbour must be uint8 {picture.shape}, like the picture")
    if allowed is not None and allowed.shape != picture.shape[:2]:
        raise UsageError(f"the mask must have shape {picture.shape[:2]}, not {allowed.shape}")
    if not math.isfinite(seconds_apart):
        raise UsageError(f"seconds_apart must be finite, not {seconds_apart}")

    lab = to_lab(to_working_level(picture))
    flow = estimate_flow(lab[0], to_lab(to_working_level(neighbour))[0])
    inside = np.ones(lab.shape[1:], bool)
    if allowed is not None:
        mask = allowed.astype(bool).view(np.uint8) * np.uint8(255)
        inside = cv2.resize(mask, inside.shape[::-1], interpolation=cv2.INTER_AREA) == 255
    velocity = flow.displacement * math.copysign(1, seconds_apart) * inside
    return _Frame(stack_features(lab, velocity), flow, inside)


def _attend(frame: _Frame, previous: Mixture | None) -> Attention:
    features, flow, allowed = frame
    shape = allowed.shape
    stride = math.ceil(math.sqrt(allowed.size / _FITTED_PIXELS) - 0.2)
    sample = features[:, ::stride, ::stride].reshape(len(features), -1).T
    mixture = fit_mixture(
        sample,
        prior=weak_prior(sample.mean(axis=0), _COMPONENT_WIDTHS),
        noise=_NOISE,
        start=previous,
        tolerance=_TOLERANCE,
        max_iterations=_MAX_ITERATIONS,
        merge=False,
    )
    assignment = mixture.assign(features.reshape(len(features), -1).T)
    segments = assignment.responsibilities.argmax(axis=0).reshape(shape)
    log_saliency = -assignment.log_density.reshape(shape)

    means, covariances = mixture.components.means, mixture.components.covariances
    power = np.square(means[:, VELOCITY]).sum(axis=1) + np.trace(
        covariances[:, VELOCITY, VELOCITY], axis1=1, axis2=2
    )
    moving = (power > _LEAST_DISPLACEMENT**2)[segments] & allowed & flow.changed
    regions = objects.find_regions(moving, allowed, flow)
    log_posterior = objects.log_posterior(regions, features[VELOCITY], log_saliency)
    focus = _box(objects.most_probable(regions, log_posterior), shape) if regions else None
    return Attention(mixture, segments, log_saliency, log_posterior, focus)


def _box(region: objects.Region, shape: tuple[int, ...]) -> Focus:
    height, width = shape
    left, top = int(region.columns.min()), int(region.rows.min())
    right, bottom = int(region.columns.max()) + 1, int(region.rows.max()) + 1
    return Focus(left / width, top / height, (right - left) / width, (bottom - top) / height)
