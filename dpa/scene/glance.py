"""Telling at a glance which pictures show one view in one light."""

from typing import NamedTuple

import cv2
import numpy as np

FEWEST_PICTURES = 3  # the median of fewer is no background
OTHER_LIGHT = 0.12  # a step in log brightness: a lamp switched, and not a cloud or the exposure

_SIZE = 32, 24  # coarse enough that a shaking camera still shows the same
_CONTRAST = 0.02  # a landmark differs by more from the cells around it; noise does not
BLANK = 0.01  # the share of landmarks that a burned-in clock brings


class Glance(NamedTuple):
    light: np.ndarray  # each cell's log brightness
    pattern: np.ndarray  # from -1 to 1: whether it is darker or lighter than those around it
    is_grey: bool  # infrared

    @classmethod
    def of(cls, picture: np.ndarray) -> "Glance":
        small = cv2.resize(picture, (8 * _SIZE[0], 8 * _SIZE[1]), interpolation=cv2.INTER_NEAREST)
        for _ in range(2):
            small = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        small = cv2.resize(small.astype(np.float32), _SIZE, interpolation=cv2.INTER_AREA)
        luma, red, blue = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb))
        light = np.log(luma + 32)
        contrast = (light - cv2.blur(light, (3, 3))) / _CONTRAST
        pattern = contrast.clip(-2, 2) - contrast.clip(-1, 1)
        return cls(light.ravel(), pattern.ravel(), bool(red.std() + blue.std() < 1))

    def brighter(self, other: "Glance") -> float:
        return float(middle(self.light - other.light))

    def shows(self, other: "Glance") -> bool:
        """Whether a fair part of the other's landmarks are here, and not ten times as many new."""
        ours, both, theirs = (
            float(a.pattern @ b.pattern) + BLANK * len(a.pattern)
            for a, b in ((self, self), (self, other), (other, other))
        )
        return both > 0.35 * theirs and ours < 10 * theirs

    def is_lit_like(self, other: "Glance", share: float = 1) -> bool:
        """Whether a fit can undo the change of light, or so many times the change."""
        return self.is_grey == other.is_grey and abs(self.brighter(other)) < 4 * share * OTHER_LIGHT

    def is_like(self, other: "Glance", share: float = 1) -> bool:
        return self.is_lit_like(other, share) and (self.shows(other) or other.shows(self))

    def apart(self, other: "Glance") -> float:
        """In steps of light, with a large one for another view or another kind of picture."""
        return (
            abs(self.brighter(other)) / OTHER_LIGHT
            + 2 * (self.is_grey != other.is_grey)
            + 4 * float(np.abs(self.pattern - other.pattern).mean())
            + 8 * (not self.shows(other))
        )


def middle(values: np.ndarray) -> np.ndarray:
    """The median along the last axis, in a fifth of NumPy's time for small arrays."""
    rank = values.shape[-1] // 2
    return np.partition(values, rank)[..., rank]


def typical(glances: list[Glance]) -> int:
    """The one whose pattern is nearest to the others', which is seldom one with a visitor."""
    patterns = np.stack([glance.pattern for glance in glances])
    squares = (patterns * patterns).sum(axis=1)
    return int(middle(squares[:, None] + squares - 2 * patterns @ patterns.T).argmin())


def groups(glances: list[Glance]) -> list[np.ndarray]:
    """The pictures of each view and light, the most usual first. Strays join the nearest."""
    left, found = np.arange(len(glances)), list[tuple[Glance, np.ndarray]]()
    while len(left):
        leader = glances[left[number := typical([glances[n] for n in left])]]
        alike = np.array([glances[n].is_grey == leader.is_grey for n in left])
        alike &= [glances[n].shows(leader) for n in left]
        alike[number] = True
        light = np.array([glances[n].brighter(leader) for n in left])
        steps = np.sort(light[alike])
        cuts = steps[1:][np.diff(steps) > OTHER_LIGHT]
        alike &= np.searchsorted(cuts, light, "right") == np.searchsorted(cuts, 0, "right")
        if not found or _lasts(left[alike]):
            found.append((leader, left[alike]))
        elif alike.sum() == 1:
            break  # even the most typical of the rest is like no other
        left = left[~alike]
    owner = np.array([np.argmin([own.apart(leader) for leader, _ in found]) for own in glances])
    for number, (_, members) in enumerate(found):
        owner[members] = number
    return [np.flatnonzero(owner == number) for number in range(len(found))]


def _lasts(members: np.ndarray) -> bool:
    """Whether a few follow one another, as the pictures of a passing lorry or a jolt do not."""
    span = FEWEST_PICTURES - 1
    return bool((members[span:] - members[:-span] == span).any())
