"""The posterior over where to look: Boccignone's equations 1, 5 and 6."""

import numpy as np

from dpa.attention.proto_objects import Region

# At full weight 1 / p(x) decides alone, and picks whatever is too small to have a component.
# This makes it a density per feature.
_SALIENCY_EXPONENT = 1 / 7


def log_likelihood(velocity: np.ndarray, mean_velocity: np.ndarray) -> np.ndarray:
    """Eq. 5 at every pixel, for velocity (2, H, W) and an object's mean velocity (2,).

    The paper prints a positive exponent, which would favour the pixels least like the object, so
    we negate it. It also gives no unit; ours grows with the object's speed, as flow's error does.
    """
    distance = np.square(velocity - mean_velocity[:, None, None]).sum(axis=0)
    exponent = -distance / (1 + np.square(mean_velocity).sum())
    exponent -= exponent.max()
    return exponent - np.log(np.exp(exponent).sum())


def log_position_prior(region: Region, largest: int) -> np.ndarray:
    """Eq. 6 at the region's pixels; `largest` is M_R."""
    position = np.array(region, float)
    variance = position.var(axis=1, keepdims=True) + 1 / 12  # a pixel's own extent
    offset = position - position.mean(axis=1, keepdims=True)
    log_normal = -(offset * offset / variance + np.log(2 * np.pi * variance)).sum(axis=0) / 2
    return np.log(region.size / largest) + log_normal


def log_posterior(
    regions: list[Region], velocity: np.ndarray, log_saliency: np.ndarray
) -> np.ndarray:
    """Eq. 1 at every pixel, up to a constant; -inf outside the regions, where eq. 6 is zero.

    The paper takes the mean velocity from a component. We take it from each region, since one
    component often holds several objects.
    """
    result = np.full(log_saliency.shape, -np.inf, np.float32)
    largest = max((region.size for region in regions), default=0)
    for region in regions:
        likelihood = log_likelihood(velocity, velocity[:, *region].mean(axis=1))
        result[region] = likelihood[region] + log_position_prior(region, largest)
    return result + _SALIENCY_EXPONENT * log_saliency


def most_probable(regions: list[Region], log_density: np.ndarray) -> Region:
    """The region with the most posterior mass, taken as its size times its median density.

    1 / p(x) has no upper limit, so a plain sum or maximum could follow a single odd pixel.
    """
    return max(regions, key=lambda region: np.log(region.size) + np.median(log_density[region]))
