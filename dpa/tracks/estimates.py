"""Where a thing is, how it moves and what it looks like, given its sightings on one side in time.

An estimate is a row of numbers. Lengths are in heights of the picture, and variances in the
thing's own size, so that near and far things are judged alike.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from dpa.tracks.colours import LENGTH, as_vector

TIME, X, Y, VX, VY, LOG_W, LOG_H, VAR_PLACE, COVARIANCE, VAR_SPEED, SEEN = range(11)
ASPECT, COLOURS = 11, 12
WIDTH = COLOURS + LENGTH

_JITTER = 0.12  # sizes by which a box's middle is off
_SPEED = 1.5  # sizes a second: a brisk walk
_SWERVE, _SWERVE_BY_SPEED = 0.4, 0.35  # by which a velocity changes in a second
_GROWTH = 0.15  # by which a log height changes between sightings; a stride doubles that for widths
_UNLIKE = 0.03  # the distance in colours that is as usual within one thing as between two
_COLOUR_WEIGHT = 2.5  # nats for each e-fold of that distance
_TAILS = 4.0  # Student's degrees of freedom: people turn round, and boxes merge
_MEMORY = 4.0  # sightings over which colours are averaged


def sighted(time_s: float, area: Sequence[float], colours: str, aspect: float) -> np.ndarray:
    """The estimate from one box, in a picture that is `aspect` times as wide as high."""
    (x, y, w, h), row = area, np.zeros(WIDTH)
    row[:COLOURS] = (
        *(time_s, (x + w / 2) * aspect, y + h / 2, 0, 0, np.log(w * aspect), np.log(h)),
        *(_JITTER**2, 0, _SPEED**2, 1, aspect),
    )
    row[COLOURS:] = as_vector(colours)
    return row


def reversed_in_time(estimates: np.ndarray) -> np.ndarray:
    mirrored = estimates.copy()
    mirrored[..., [TIME, VX, VY]] *= -1
    return mirrored


def is_leaving(estimates: np.ndarray) -> np.ndarray:
    """Whether each is on its way out of the picture: within a second, part of it will be."""
    middles = estimates[:, [X, Y]] + estimates[:, [VX, VY]]
    room = np.minimum(
        middles, np.column_stack([estimates[:, ASPECT], 0 * middles[:, 0] + 1]) - middles
    )
    return (room < np.exp(estimates[:, [LOG_W, LOG_H]]) * (0.5, 0)).any(axis=1)


@njit(cache=True)
def _predicted(head: np.ndarray, time_s: float) -> tuple[float, float, float, float, float]:
    """The place and its covariances at a later time: Bar-Shalom et al. (2001), eq. 6.2.2-12."""
    step_s, size = time_s - head[TIME], np.exp((head[LOG_W] + head[LOG_H]) / 2)
    noise = _SWERVE**2 + _SWERVE_BY_SPEED**2 * (head[VX] ** 2 + head[VY] ** 2) / size**2
    place = head[VAR_PLACE] + step_s * (2 * head[COVARIANCE] + step_s * head[VAR_SPEED])
    return (
        head[X] + step_s * head[VX],
        head[Y] + step_s * head[VY],
        place + noise * step_s**3 / 3,
        head[COVARIANCE] + step_s * head[VAR_SPEED] + noise * step_s**2 / 2,
        head[VAR_SPEED] + noise * step_s,
    )


@njit(cache=True)
def updated(head: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Kalman's update with one more sighting, and running means of the size and colours."""
    x, y, place, both, speed = _predicted(head, seen[TIME])
    gain, speed_gain = place / (place + _JITTER**2), both / (place + _JITTER**2)
    new = seen.copy()
    new[X], new[Y] = x + gain * (seen[X] - x), y + gain * (seen[Y] - y)
    new[VX], new[VY] = head[VX] + speed_gain * (seen[X] - x), head[VY] + speed_gain * (seen[Y] - y)
    new[VAR_PLACE], new[COVARIANCE] = (1 - gain) * place, (1 - gain) * both
    new[VAR_SPEED], new[SEEN] = speed - speed_gain * both, head[SEEN] + 1
    for n in (LOG_W, LOG_H):
        new[n] = head[n] + 0.7 * (seen[n] - head[n])
    for n in range(COLOURS, WIDTH):
        new[n] = head[n] + (seen[n] - head[n]) / min(new[SEEN], _MEMORY)
    return new


@njit(cache=True)
def surprises(heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Minus the log likelihood that each tail continues each head, up to a constant.

    A tail is estimated backwards, from the sightings after it, and given reversed in time. The two
    filters' errors are independent, so their covariances add: Fraser and Potter (1969).
    """
    found = np.empty((len(heads), len(tails)))
    for i, head in enumerate(heads):
        for j, tail in enumerate(tails):
            x, y, place, both, speed = _predicted(head, -tail[TIME])
            place, both = place + tail[VAR_PLACE], both - tail[COVARIANCE]
            speed += tail[VAR_SPEED]
            size = np.exp(max(head[LOG_W] + head[LOG_H], tail[LOG_W] + tail[LOG_H]) / 2)
            apart = 0.0
            for off, faster in (
                (tail[X] - x, -tail[VX] - head[VX]),
                (tail[Y] - y, -tail[VY] - head[VY]),
            ):
                apart += speed * off**2 - 2 * both * off * faster + place * faster**2
            apart /= (place * speed - both**2) * size**2
            grown = (head[LOG_H] - tail[LOG_H]) ** 2 + (head[LOG_W] - tail[LOG_W]) ** 2 / 4
            unlike = 0.0
            for n in range(COLOURS, WIDTH):
                unlike += (head[n] - tail[n]) ** 2
            unlike /= 0.7 + (1 / min(head[SEEN], _MEMORY) + 1 / min(tail[SEEN], _MEMORY)) / 3
            found[i, j] = (
                np.log(place - both**2 / speed)
                + (_TAILS + 4) / 2 * np.log1p(apart / _TAILS)
                + np.log1p(grown / _GROWTH**2 / _TAILS)
                + _COLOUR_WEIGHT * np.log1p(unlike / _UNLIKE)
            )
    return found
