"""From a segmentation to proto-objects, and the posterior over where to look."""

from typing import NamedTuple

import cv2
import numpy as np

from dpa.attention.flow import Flow

SMALLEST_REGION = 24  # pixels; smaller ones are mostly noise
_LEAST_EXPLAINED = 0.4
_LEAST_EVIDENCE = 300.0
_LEAST_QUALITY = 0.9
_GAMMA=1/7
_FENCE=1.0
_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


class Region(NamedTuple):
    """A connected set of pixels from moving components: the paper's R_i."""

    rows: np.ndarray
    columns: np.ndarray


def find_regions(moving: np.ndarray, allowed: np.ndarray, flow: Flow) -> list[Region]:
    """The regions of `moving` whose change is motion, rather than noise or a change of light."""
    # A plain surface shows its motion only at its edges, so join parts across small gaps.
    joined = cv2.dilate(moving.astype(np.uint8), _GAP) & allowed
    count, labels = cv2.connectedComponents(joined)
    rows, columns = np.nonzero(moving)
    owners = labels[rows, columns]
    sizes = np.bincount(owners, minlength=count)
    explained = np.bincount(owners, flow.explained[rows, columns], count)
    difference = np.bincount(owners, flow.difference[rows, columns], count)
    kept = (sizes >= SMALLEST_REGION) & (explained > _LEAST_EXPLAINED * difference)
    vx, vy = flow.displacement[:, rows, columns]
    drift = np.bincount(owners, vx, count) ** 2 + np.bincount(owners, vy, count) ** 2
    coherence = drift / (sizes * np.bincount(owners, vx * vx + vy * vy, count) + 1e-9)
    kept &= explained > (_LEAST_QUALITY - coherence) * difference
    kept &= explained > _LEAST_EVIDENCE
    return [core(Region(rows[owners == i], columns[owners == i]), flow) for i in np.flatnonzero(kept)]


def log_likelihood(velocity: np.ndarray, object_velocity: np.ndarray) -> np.ndarray:
    """Eq. 5 at every pixel, from velocity (2, H, W).

    The paper prints a positive exponent, which would favour the pixels least like the object. We
    take it as negative, and measure the difference against the object's own speed.
    """
    distance = np.square(velocity - object_velocity[:, None, None]).sum(axis=0)
    exponent = -distance / (np.square(object_velocity).sum() + 1)
    exponent -= exponent.max()
    return exponent - np.log(np.exp(exponent).sum())


def log_position_prior(region: Region, largest: int) -> np.ndarray:
    """Eq. 6 at the region's pixels; `largest` is M_R."""
    position = np.array(region, float)
    variance = position.var(axis=1, keepdims=True) + 1 / 12  # a pixel's own extent
    offset = position - position.mean(axis=1, keepdims=True)
    log_normal = -(offset * offset / variance + np.log(2 * np.pi * variance)).sum(axis=0) / 2
    return np.log(len(region.rows) / largest) + log_normal


def log_posterior(
    regions: list[Region], velocity: np.ndarray, log_saliency: np.ndarray
) -> np.ndarray:
    """Eq. 1 at every pixel, up to a constant; -inf outside the regions, where eq. 6 is zero."""
    result = np.full(log_saliency.shape, -np.inf, np.float32)
    largest = max((len(region.rows) for region in regions), default=0)
    for region in regions:
        likelihood = log_likelihood(velocity, velocity[:, region.rows, region.columns].mean(axis=1))
        prior = log_position_prior(region, largest)
        result[region] = likelihood[region] + prior + _GAMMA * log_saliency[region]
    return result


def most_probable(regions: list[Region], log_posterior: np.ndarray) -> Region:
    """The region with the most posterior mass, taken as its size times its median density.

    1 / p(x) has no upper limit, so a plain sum or maximum would follow a single odd pixel.
    """
    return max(regions, key=lambda r: np.log(len(r.rows)) + np.median(log_posterior[r]))


def core(region: Region, flow: Flow) -> Region:
    weights = np.sqrt(np.maximum(flow.explained[region], 0))
    inside = np.ones(len(weights), bool)
    for position in region:
        low, high = np.searchsorted(np.bincount(position, weights).cumsum(), np.array([0.25, 0.75]) * weights.sum())
        reach = _FENCE * (high - low + 1)
        inside &= (low - reach <= position) & (position <= high + reach)
    return Region(region.rows[inside], region.columns[inside])
