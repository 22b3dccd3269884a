"""The focus of attention in one frame, from that frame and a close neighbour."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dpa.attention import posterior
from dpa.attention.features import (
    VELOCITY,
    WORKING_PIXELS,
    stack_features,
    to_lab,
    to_working_level,
)
from dpa.attention.flow import Flow, estimate_flow
from dpa.attention.mixture import TRUNCATION, Mixture, fit_mixture, weak_prior
from dpa.attention.proto_objects import Region, find_regions, join_parts
from dpa.errors import UsageError

NEIGHBOUR_S = 0.08  # long enough for slow motion to show, short enough to follow fast motion

_NOISE = np.array([1.0, 1.0, 1.0, 0.05, 0.05, 0.3, 0.3])  # in the features' units
_COMPONENT_WIDTHS = np.array([10.0, 5.0, 5.0, 0.5, 0.5, 10.0, 10.0])
_TOLERANCE = 0.02  # nats a pixel
_MAX_ITERATIONS = 20
_LEAST_DISPLACEMENT = 0.15  # pixels between the two frames
_RIM = 1.0  # pixels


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
    far_apart: bool

    def regions(self, moving: np.ndarray | bool = True) -> list[Region]:
        return find_regions(self.flow.changed & self.allowed & moving, self.flow, self.far_apart)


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
    return _attend(frame, None).focus if frame.regions() else None


def attend_frame(
    picture: np.ndarray,
    neighbour: np.ndarray,
    seconds_apart: float,
    allowed: np.ndarray | None = None,
    previous: Mixture | None = None,
) -> Attention:
    """As `find_focus`, with the maps, and warm-started from the previous frame's mixture."""
    frame = _observe(picture, neighbour, seconds_apart, allowed)
    return _attend(frame, None if previous is None or _outgrown(previous, frame) else previous)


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
    return _Frame(stack_features(lab, velocity), flow, inside, abs(seconds_apart) > 2 * NEIGHBOUR_S)


def _attend(frame: _Frame, previous: Mixture | None) -> Attention:
    features, shape = frame.features, frame.allowed.shape
    mixture = _fit(features, previous)
    assignment = mixture.assign(_points(features))
    segments = assignment.responsibilities.argmax(axis=0).reshape(shape)
    log_saliency = -assignment.log_density.reshape(shape)

    regions = join_parts(frame.regions(_moves(mixture)[segments]), frame.flow, segments)
    log_posterior = posterior.log_posterior(regions, features[VELOCITY], log_saliency)
    focus = None
    if regions:
        focus = _box(posterior.most_probable(regions, log_posterior), frame.flow)
    return Attention(mixture, segments, log_saliency, log_posterior, focus)


def _moves(mixture: Mixture) -> np.ndarray:
    """Which components move.

    The paper asks for a significant mean velocity. We take the root mean square, since one
    component may hold limbs, or people, that go opposite ways.
    """
    means = mixture.components.means[:, VELOCITY]
    variances = mixture.components.covariances.diagonal(axis1=1, axis2=2)[:, VELOCITY]
    return (means * means + variances).sum(axis=1) > _LEAST_DISPLACEMENT**2


def _outgrown(previous: Mixture, frame: _Frame) -> bool:
    """An emptied component never refills, so a warm start can lack room for a newcomer."""
    if previous.n_components < 0.75 * TRUNCATION:
        return True
    return not _moves(previous)[: previous.n_components].any() and bool(frame.regions())


def _fit(features: np.ndarray, previous: Mixture | None) -> Mixture:
    """Adjacent pixels say much the same, so a large picture is fitted on a quarter of them."""
    stride = 2 if features[0].size > WORKING_PIXELS / 4 else 1
    points = _points(features[:, ::stride, ::stride])
    return fit_mixture(
        points,
        prior=weak_prior(points.mean(axis=0), _COMPONENT_WIDTHS),
        noise=_NOISE,
        start=previous,
        tolerance=_TOLERANCE,
        max_iterations=_MAX_ITERATIONS,
        merge=False,
    )


def _points(features: np.ndarray) -> np.ndarray:
    return features.reshape(len(features), -1).T


def _box(region: Region, flow: Flow) -> Focus:
    """The change spans the object's places in both frames and a blurred rim; keep this frame's."""
    start, stop = region.bounds
    towards_neighbour = np.median(flow.displacement[::-1, *region], axis=1)
    most = (stop - start) / 3
    shape = np.array(flow.changed.shape)
    start = start + (start > 0) * np.minimum(_RIM + (-towards_neighbour).clip(0), most)
    stop = stop - (stop < shape) * np.minimum(_RIM + towards_neighbour.clip(0), most)
    (top, left), (bottom, right) = (start / shape).tolist(), (stop / shape).tolist()
    return Focus(left, top, right - left, bottom - top)
