"""What the cheap feature says about each step of the chain.

A step leads from one sample to the next. It lies in a window between two surveyed samples, and
its context names what the feature did across that window and the two beside it.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Context(IntEnum):
    UNREADABLE = 0  # the state is held at 0, and the chain starts afresh afterwards
    START = 1
    START_QUIET = 2
    START_ACTIVE = 3
    PLAIN = 4  # no cheap feature, or one that the model does not couple to its steps
    QUIET = 5
    FAINT = 6  # something stands out, but less than the camera's threshold
    BEFORE_RISE = 7
    RISE = 8
    AFTER_RISE = 9
    ACTIVE = 10
    BEFORE_FALL = 11
    FALL = 12
    AFTER_FALL = 13


# A switch with this probability is spread evenly over its window.
_EVEN_AT = 0.85
_ONCE_A_WINDOW = np.isin(
    np.arange(len(Context)),
    [Context.BEFORE_RISE, Context.RISE, Context.BEFORE_FALL, Context.FALL],
)


class Steps(NamedTuple):
    """A step switches state with probability `exposure` times its context's rate."""

    context: np.ndarray
    exposure: np.ndarray


def plain_steps(readable: np.ndarray) -> Steps:
    context = np.full(len(readable), Context.PLAIN.value)
    context[_starts(readable)] = Context.START
    context[~readable] = Context.UNREADABLE
    return Steps(context, np.ones(len(readable)))


def coupled_steps(
    cheap: np.ndarray, readable: np.ndarray, threshold: float, inverted: bool
) -> Steps:
    """Steps whose rates follow whether the feature is above `threshold`."""
    context, exposure = plain_steps(readable)
    surveyed = np.flatnonzero(~np.isnan(cheap) & readable)
    if not len(surveyed):
        return Steps(context, exposure)
    values = cheap[surveyed]
    active = (values > threshold) != inverted
    stretch = np.cumsum(~readable)
    joined = np.diff(stretch[surveyed]) == 0

    widths = np.diff(surveyed)
    windows = np.where(joined, _window_contexts(active, values > 0, joined), Context.PLAIN)
    inner = slice(surveyed[0] + 1, surveyed[-1] + 1)
    plain = context[inner] == Context.PLAIN
    context[inner] = np.where(plain, np.repeat(windows, widths), context[inner])
    passed = np.arange(surveyed[0], surveyed[-1]) - np.repeat(surveyed[:-1], widths)
    spread = 1 / (np.repeat(widths, widths) - _EVEN_AT * passed)
    exposure[inner] = np.where(_ONCE_A_WINDOW[context[inner]], spread, 1.0)

    starts = _starts(readable)
    first = np.searchsorted(surveyed, starts).clip(max=len(surveyed) - 1)
    seen = stretch[surveyed[first]] == stretch[starts]
    context[starts[seen]] = np.where(active[first[seen]], Context.START_ACTIVE, Context.START_QUIET)
    return Steps(context, exposure)


def _starts(readable: np.ndarray) -> np.ndarray:
    return np.flatnonzero(readable & ~np.concatenate(([False], readable[:-1])))


def _window_contexts(active: np.ndarray, nonzero: np.ndarray, joined: np.ndarray) -> np.ndarray:
    left, right = active[:-1], active[1:]
    changes = np.concatenate(([False], (left != right) & joined, [False]))
    context = np.where(nonzero[:-1] | nonzero[1:], Context.FAINT, Context.QUIET)
    context[left] = Context.ACTIVE
    for where, if_active, if_quiet in (
        (changes[:-2], Context.AFTER_RISE, Context.AFTER_FALL),
        (changes[2:], Context.BEFORE_FALL, Context.BEFORE_RISE),
        (changes[1:-1], Context.FALL, Context.RISE),
    ):
        context[where] = np.where(left[where], if_active, if_quiet)
    return context
