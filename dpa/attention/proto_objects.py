"""Proto-objects: connected moving pixels whose change is motion, not noise or light."""

from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from dpa.attention.flow import Flow

_SMALLEST_REGION = 24  # pixels
_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_LEAST_EVIDENCE = 300.0  # the squared difference that flow removes, in noise variances
_LEAST_EXPLAINED = 0.4  # its share of the whole difference,
_LEAST_EXPLAINED_WITHOUT_DRIFT = 0.9  # and the same where the pixels go every way, as in a clock
_LEAST_OUTLINE = 0.7  # of the edges that the neighbour has in the same place
_FENCE, _FENCE_FOR_FAINT = 1.5, 0.75  # interquartile ranges
_MOST_REGIONS = 12  # bounds the work on rain and crowds


class Region(NamedTuple):
    """The pixels of one proto-object, the paper's R_i. It can index a map."""

    rows: np.ndarray
    columns: np.ndarray

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def bounds(self) -> np.ndarray:
        """[[top, left], [bottom, right]], half-open."""
        return np.array([np.min(self, axis=1), np.max(self, axis=1) + 1])


def find_regions(moving: np.ndarray, flow: Flow, far_apart: bool) -> list[Region]:
    """The regions of the mask `moving`, largest first; `far_apart` describes the two frames."""
    count, labels = cv2.connectedComponents(cv2.dilate(moving.view(np.uint8), _GAP))
    rows, columns = np.nonzero(moving)
    owners = labels[rows, columns].astype(int)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, values[rows, columns], count)

    sizes = np.bincount(owners, minlength=count)
    dx, dy = flow.displacement
    # 1 where all pixels go the same way, 0 where they cancel out.
    drift = (total(dx) ** 2 + total(dy) ** 2) / (sizes * total(dx * dx + dy * dy) + 1e-9)
    share = np.maximum(_LEAST_EXPLAINED, _LEAST_EXPLAINED_WITHOUT_DRIFT - drift)
    needed = np.maximum(_LEAST_EVIDENCE, share * total(flow.difference))
    kept = (sizes >= _SMALLEST_REGION) & (total(flow.explained) > needed)
    if far_apart:  # the object also leaves a hole, whose outline is only in the neighbour
        kept &= total(flow.edges) > _LEAST_OUTLINE * total(flow.neighbour_edges)
    largest = sorted(np.flatnonzero(kept), key=lambda label: -sizes[label])[:_MOST_REGIONS]
    return [_trim(Region(rows[owners == i], columns[owners == i]), flow) for i in largest]


def _trim(region: Region, flow: Flow) -> Region:
    """Cut off faint tails, such as a long shadow, at Tukey's fences weighted by contrast."""
    weights = np.sqrt(np.maximum(flow.explained[region], 0))
    is_faint = weights < np.average(weights, weights=weights) / 4
    fences = np.where(is_faint, _FENCE_FOR_FAINT, _FENCE)
    inside = np.ones(region.size, bool)
    for position in region:
        cumulative = np.bincount(position, weights).cumsum()
        low, high = np.searchsorted(cumulative, cumulative[-1] * np.array([0.25, 0.75]))
        reach = fences * (high - low + 1)
        inside &= (low - reach <= position) & (position <= high + reach)
    return Region(region.rows[inside], region.columns[inside])


class _Part(NamedTuple):
    bounds: np.ndarray
    velocity: np.ndarray
    evidence: float


def join_parts(regions: list[Region], flow: Flow, segments: np.ndarray) -> list[Region]:
    """Join the parts of an object whose plain surfaces show no motion."""
    parts = [
        _Part(each.bounds, flow.displacement[:, *each].mean(axis=1), flow.explained[each].sum())
        for each in regions
    ]
    groups = np.arange(len(regions))
    for (a, first), (b, second) in combinations(enumerate(parts), 2):
        if _move_as_one(first, second) or _enclose_a_surface(first, second, segments):
            groups[groups == groups[b]] = groups[a]
    return [
        Region(*np.hstack([regions[i] for i in np.flatnonzero(groups == group)]))
        for group in sorted(set(groups))
    ]


def _overlap(first: _Part, second: _Part) -> np.ndarray:
    """The rows and columns that two parts share; a gap is negative."""
    starts, stops = zip(first.bounds, second.bounds, strict=True)
    return np.min(stops, axis=0) - np.max(starts, axis=0)


def _move_as_one(first: _Part, second: _Part) -> bool:
    """Close together, at one velocity, and neither as faint as the other's shadow."""
    thickness = max(np.diff(part.bounds, axis=0).min() for part in (first, second))
    mean_speed = np.hypot(*first.velocity + second.velocity) / 2
    return bool(
        -_overlap(first, second).min() < thickness
        and np.hypot(*first.velocity - second.velocity) < mean_speed / 4
        and min(first.evidence, second.evidence) > max(first.evidence, second.evidence) / 5
    )


def _enclose_a_surface(first: _Part, second: _Part, segments: np.ndarray) -> bool:
    """Two edges that go one way, across segments that are found almost nowhere else.

    Between two people who walk side by side lies the same ground as around them.
    """
    corners = np.vstack([first.bounds, second.bounds])
    start, stop, overlap = corners.min(axis=0), corners.max(axis=0), _overlap(first, second)
    facing = (overlap / (stop - start)).max() > 0.6 and -overlap.min() < 4 * overlap.max()
    if not facing or first.velocity @ second.velocity <= 0:
        return False
    between = segments[start[0] : stop[0], start[1] : stop[1]].ravel()
    everywhere = np.bincount(segments.ravel())
    share_here = np.bincount(between)[between] / everywhere[between]
    return bool(share_here.mean() > 0.7)
