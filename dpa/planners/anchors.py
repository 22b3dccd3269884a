"""The priced planner's first calls, chosen before anything is known about the camera.

Leads are the peaks of the cheap feature. Patrols are a regular grid at a random offset: they go
where the feature sees nothing, so the rate of events that it misses is measured and not assumed.
"""

from collections.abc import Sequence

import numpy as np

from dpa.chain.model import event_samples
from dpa.chain.track import Track
from dpa.planners.interface import Bid
from dpa.planners.shares import level_shares, whole_shares
from dpa.settings import Settings

_PATROL_EVERY_S = 60.0
_LEAD_EVERY_S = 15.0  # at most, on average: a flickering feature is no reason to spend
_PEAK_RATIO = 8.0  # by which a peak stands above the valleys on both sides
# Of a camera's n patrols, these multiples of √n get a twin: on the next sample, which shows an
# erratic detector, and a shortest event later, which shows how brief the camera's events are.
_NEXT_TWINS, _LATER_TWINS, _FEWEST_FOR_TWINS = 0.4, 0.9, 12
_CHEAP_TWINS, _ENOUGH_TWINS = 0.02, 400  # a camera with many patrols can measure its errors well
_ANCHOR_SHARE = 0.4  # of a budget
_LEAD_SHARE = 0.65  # of the anchors, at most


def anchor_bid(track: Track, settings: Settings) -> Bid:
    """The numbers of readable samples and of leads."""
    return np.array([track.readable.sum(), len(_leads(track, settings))], float)


def calls_to_cover(bids: Sequence[Bid], settings: Settings) -> int:
    """A patrol a minute, and two looks at each lead."""
    samples, leads = np.reshape(bids, (-1, 2)).sum(axis=0)
    return int(np.ceil(samples / (_PATROL_EVERY_S * settings.sample_rate)) + 2 * leads)


def share_anchors(bids: Sequence[Bid], budget: int, settings: Settings) -> list[int]:
    samples, leads = np.array(bids, float).reshape(-1, 2).T
    if not samples.sum():
        return [0] * len(bids)
    total = min(np.ceil(_ANCHOR_SHARE * budget), samples.sum() / event_samples(settings))
    leads = level_shares(leads, samples, _LEAD_SHARE * total)
    patrols = (total - leads.sum()) * samples / samples.sum()
    return whole_shares(leads + patrols, budget).tolist()


def choose_anchors(
    track: Track, allowance: int | None, share: float, settings: Settings
) -> np.ndarray:
    rng = np.random.default_rng(track.seed)
    samples = int(track.readable.sum())
    leads = _leads(track, settings)
    if allowance is None:
        every = _PATROL_EVERY_S * settings.sample_rate
        patrols = patrol(track, every, rng.random())
        # A lead shows the whole picture too, so it serves as a patrol that is due about then.
        is_due = np.abs(patrols[:, None] - leads).min(axis=1, initial=len(track.cheap)) > every / 4
        return np.union1d(leads, patrols[is_due | (not len(leads))])
    if not allowance or not samples:
        return np.empty(0, int)
    spacing = samples / allowance / event_samples(settings)
    if spacing <= 3:
        leads = leads[:0]  # a grid this fine meets enough of them
    leads = leads[: int(_LEAD_SHARE * allowance + rng.random())]
    count = allowance - len(leads)
    twins = np.zeros(2)
    if count >= _FEWEST_FOR_TWINS * share and count > 1:
        # The twin a shortest event later tells nothing new if the grid is nearly that fine.
        twins = np.sqrt(count * share) * np.array([_NEXT_TWINS, _LATER_TWINS * (spacing > 2)])
        twins[0] = max(twins[0], min(_CHEAP_TWINS * count, _ENOUGH_TWINS * share))
    lags = np.repeat([1, event_samples(settings)], (twins + rng.random()).astype(int))
    lags = lags[: count // 2]
    count -= len(lags)
    patrols = patrol(track, samples / count, rng.random())[:count] if count else leads
    beside = np.resize(rng.permutation(patrols), len(lags)) + lags
    beside = beside[beside < len(track.readable)]
    return np.unique(np.concatenate((leads, patrols, beside[track.readable[beside]])))


def patrol(track: Track, spacing: float, offset: float) -> np.ndarray:
    """Readable samples `spacing` apart, each moved to a nearby surveyed one, best a keyframe."""
    readable = np.flatnonzero(track.readable)
    grid = readable[np.arange(offset * spacing, len(readable) - 1e-6, spacing).astype(int)]
    surveyed = ~np.isnan(track.cheap) & track.readable
    moved = grid
    for handy, reach in ((surveyed, spacing / 2), (surveyed & (track.cost <= 1), spacing / 8)):
        if len(stops := np.flatnonzero(handy)):
            nearest = stops[np.searchsorted((stops[:-1] + stops[1:]) / 2, grid)]
            moved = np.where(np.abs(nearest - grid) <= reach, nearest, moved)
    return np.unique(moved)


def _leads(track: Track, settings: Settings) -> np.ndarray:
    """The surveyed samples where the feature peaks, highest first."""
    surveyed = np.flatnonzero(~np.isnan(track.cheap) & track.readable)
    values = track.cheap[surveyed]
    peaks, valley, top, top_value = [], 0.0, None, 0.0
    for index, value in enumerate([*values.tolist(), 0.0]):
        if top is None:
            valley = min(valley, value)
            if value > _PEAK_RATIO * valley:
                top, top_value = index, value
        elif value > top_value:
            top, top_value = index, value
        elif value * _PEAK_RATIO < top_value:
            peaks.append(top)
            top, valley = None, value
    found = np.array(peaks, int)
    most = int(np.ceil(track.readable.sum() / (_LEAD_EVERY_S * settings.sample_rate)))
    return surveyed[found[np.argsort(-values[found], kind="stable")][:most]]
