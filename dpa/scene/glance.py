"""Telling at a glance which pictures show one view in one light."""

from typing import NamedTuple

import cv2
import numpy as np

FEWEST = 3  # pictures or things that make a pattern; two may be chance
BLANK = 0.01  # the share of landmarks that a burned-in clock brings

_SWITCHED = 0.12  # a step in log brightness that a lamp makes, and a cloud or the exposure does not
_LANDMARK = 0.02  # the log contrast with the cells around, which noise does not reach


class Glance(NamedTuple):
    light: np.ndarray  # each cell's log brightness, on a grid so coarse that shaking does not show
    pattern: np.ndarray  # from -1 to 1: whether it is darker or lighter than those around it
    is_grey: bool  # infrared

    @classmethod
    def of(cls, picture: np.ndarray) -> "Glance":
        points = cv2.resize(picture, (128, 96)).astype(np.float32)
        small = cv2.resize(points, (32, 24), interpolation=cv2.INTER_AREA)
        luma, red, blue = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb))
        light = np.log(luma + 32)
        contrast = (light - cv2.blur(light, (3, 3))).ravel() / _LANDMARK
        pattern = contrast.clip(-2, 2) - contrast.clip(-1, 1)
        return cls(light.ravel(), pattern, bool(red.std() + blue.std() < 1))

    def brighter(self, other: "Glance") -> float:
        """In steps of light."""
        return float(middle(self.light - other.light)) / _SWITCHED

    def shows(self, other: "Glance") -> bool:
        """Whether a third of the other's landmarks are here, and not ten times as many new."""
        a, b, blank = self.pattern, other.pattern, BLANK * len(self.pattern)
        return bool(3 * (a @ b + blank) > b @ b + blank > (a @ a + blank) / 10)

    def is_lit_like(self, other: "Glance", steps: float = 4) -> bool:
        """By default, whether a fit can undo the change."""
        return self.is_grey == other.is_grey and abs(self.brighter(other)) < steps

    def is_like(self, other: "Glance", steps: float = 4) -> bool:
        return self.is_lit_like(other, steps) and (self.shows(other) or other.shows(self))

    def apart(self, other: "Glance") -> tuple[bool, float]:
        """Sorts the same view first, and the nearest light and pattern among those."""
        unlike = (self.is_grey != other.is_grey) + 2 * np.abs(self.pattern - other.pattern).mean()
        return not self.shows(other), abs(self.brighter(other)) + 2 * float(unlike)


def middle(values: np.ndarray) -> np.ndarray:
    """The median along the last axis, in a fifth of NumPy's time for small arrays."""
    return np.partition(values, rank := values.shape[-1] // 2)[..., rank]


def typical(glances: list[Glance]) -> int:
    """The one whose pattern is nearest to the others', which is seldom one with a visitor."""
    patterns = np.stack([glance.pattern for glance in glances])
    squares = (patterns * patterns).sum(axis=1)
    return int(middle(squares[:, None] + squares - 2 * patterns @ patterns.T).argmin())


def groups(glances: list[Glance]) -> np.ndarray:
    """For each picture, one that leads its view and light. Strays join the nearest."""
    owner, left = np.full(len(glances), -1), np.arange(len(glances))
    while len(left):
        own = [glances[n] for n in left]
        leader = own[first := typical(own)]
        alike = np.array([each.is_grey == leader.is_grey and each.shows(leader) for each in own])
        steps = np.sort((light := np.array([each.brighter(leader) for each in own]))[alike])
        bands = np.searchsorted(steps[1:][np.diff(steps) > 1], light, "right")
        members = left[alike & (bands == bands[first])]
        # A few must follow one another, as the pictures of a passing lorry or a jolt do not.
        if len(left) == len(glances) or FEWEST - 1 in members[FEWEST - 1 :] - members[: 1 - FEWEST]:
            owner[members] = left[first]
        # If even the most typical of the rest is like no other, they are all strays.
        left = np.setdiff1d(left, members) if len(members) > 1 else left[:0]
    leaders = np.unique(owner[owner >= 0]).tolist()
    for stray in np.flatnonzero(owner < 0):
        owner[stray] = min((glances[stray].apart(glances[n]), n) for n in leaders)[1]
    return owner
