"""Where a path crosses a line or stays in a zone.

A path has a row for each moment: the time, the middle of the box's lower edge, and the margin by
which that must be past a line to count, so that somebody who hovers there crosses once.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dpa.chain.events import runs
from dpa.detectors.counting import is_inside

_STEPS = 8  # between two sightings, so that a narrow zone is not leapt
_WIDEST_MARGIN = 0.06  # of the picture's height
_AT_AN_END = 1 / 3  # of the margin: whoever is last seen just through a door went through it

Corners = np.ndarray  # (corners, 2), like the path in heights of the picture


class Crossing(NamedTuple):
    time_s: float
    direction: str


class Visit(NamedTuple):
    start_s: float
    end_s: float
    continues: bool  # it began in the lead-in


def path_of(
    times_s: np.ndarray, areas: np.ndarray, aspect: float, lead_in: np.ndarray, goes_on: bool
) -> np.ndarray:
    """A track's lead-in from earlier files, followed by its own moments."""
    x, y, w, h = (areas * (aspect, 1, aspect, 1)).T
    margins = np.minimum(np.minimum(w, h) / 2, _WIDEST_MARGIN)
    own = np.column_stack([times_s, x + w / 2, np.minimum(y + h, 1 - 1e-6), margins])
    own = np.vstack([lead_in[-1:], own])
    steps = np.linspace(0, len(own) - 1, (len(own) - 1) * _STEPS + 1)
    path = np.column_stack([np.interp(steps, np.arange(len(own)), column) for column in own.T])
    path[0, 3] *= 1 if len(lead_in) else _AT_AN_END
    path[-1, 3] *= 1 if goes_on else _AT_AN_END
    return np.vstack([lead_in[:-1], path])


def crossings(path: np.ndarray, line: Corners, after: int = 0) -> Iterator[Crossing]:
    """Those that are completed past the first `after` moments."""
    offsets, sides = _offsets(path, line), _sides(path, line)
    clear = np.flatnonzero(sides)
    for turn in 1 + np.flatnonzero(np.diff(sides[clear])):
        side, reached = sides[clear[turn]], clear[turn]
        last = np.flatnonzero(offsets[:reached] * side <= 0)[-1]
        share = offsets[last] / (offsets[last] - offsets[last + 1])
        time_s, *point = path[last, :3] + share * (path[last + 1, :3] - path[last, :3])
        along = (point - line[0]) @ (line[1] - line[0]) / np.sum((line[1] - line[0]) ** 2)
        if reached >= after and 0 <= along <= 1:  # or else it went round the end
            yield Crossing(float(time_s), "forward" if side > 0 else "backward")


def visits(path: np.ndarray, zone: Corners, after: int = 0) -> Iterator[Visit]:
    """A visit begins inside, and is over once the path is outside by its margin."""
    sides = _presence(path, zone)
    for first, stop in runs(sides >= 0):
        inside = first + np.flatnonzero(sides[first:stop])
        if len(inside) and inside[-1] >= after:
            yield Visit(float(path[inside[0], 0]), float(path[inside[-1], 0]), inside[0] < after)


def lead_in(path: np.ndarray, lines: Iterable[Corners], zones: Iterable[Corners]) -> np.ndarray:
    """The few moments from which the next file can go on as if it had the whole path."""
    every = [*(_sides(path, line) for line in lines), *(_presence(path, zone) for zone in zones)]
    last = {n for sides in every for n in np.flatnonzero(sides)[-1:]}
    return path[sorted({*last, len(path) - 1})]


def corners_of(points: Sequence[Sequence[float]], aspect: float) -> Corners:
    return np.multiply(points, (aspect, 1))


def _offsets(path: np.ndarray, line: Corners) -> np.ndarray:
    """Positive on the picture's right, for a line drawn from top to bottom."""
    across, down = line[1] - line[0]
    return (path[:, 1:3] - line[0]) @ (down, -across) / np.hypot(across, down)


def _sides(path: np.ndarray, line: Corners) -> np.ndarray:
    offsets = _offsets(path, line)
    return np.sign(offsets) * (np.abs(offsets) > path[:, 3])


def _presence(path: np.ndarray, zone: Corners) -> np.ndarray:
    """1 inside, -1 clearly outside, and 0 between."""
    edges, rays = np.roll(zone, -1, axis=0) - zone, path[:, None, 1:3] - zone
    along = (np.sum(rays * edges, axis=2) / np.sum(edges**2, axis=1).clip(1e-12)).clip(0, 1)
    away = np.linalg.norm(rays - along[..., None] * edges, axis=2).min(axis=1)
    return np.where(is_inside(path[:, 1], path[:, 2], zone.tolist()), 1, -1 * (away > path[:, 3]))
