"""Which sightings are of one thing. Looks are about a second apart, so boxes need not overlap."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from dpa.heartbeat import beat
from dpa.tracks.estimates import TIME, is_leaving, reversed_in_time, surprises, updated

LONGEST_HIDDEN_S = 6.0
_VANISHING, _LEAVING = 4.5, 2.0  # nats: the surprise at an end inside the picture, and at its edge
_HIDING = 0.7  # nats for each second out of sight, after the first
_SWEEPS = 3  # odd, so that the last runs forwards


class Linked(NamedTuple):
    tracks: list[np.ndarray]  # the sightings of each, in order
    heads: np.ndarray  # at each sighting, the estimate from those up to it
    tails: np.ndarray  # and that from those after it, reversed in time
    margins: np.ndarray  # the nats by which the link into each sighting beat its nearest rival


def link(sightings: np.ndarray) -> Linked:
    """From the estimates of single sightings, in order of time.

    Each sweep matches what it has followed so far with what the sweep before, which ran the other
    way, found to come after: Collins (2012). So a thing is known by its path on both sides.
    """
    order = np.arange(len(sightings))[::-1]
    own, heads = sightings, reversed_in_time(sightings)
    before = np.full(len(sightings), -1)
    tails, after = heads, before
    for number in range(_SWEEPS):
        if number:
            own, tails = reversed_in_time(own)[order], heads[order]
            after = np.where(before < 0, -1, order[before])[order]
        heads, before, margins = _sweep(own, tails, after)
    numbers = np.arange(len(before))
    for n in np.flatnonzero(before >= 0):
        numbers[n] = numbers[before[n]]
    grouped = np.argsort(numbers, kind="stable")
    tracks = np.split(grouped, 1 + np.flatnonzero(np.diff(numbers[grouped])))
    return Linked(tracks if len(sightings) else [], heads, tails, margins)


def match(heads: np.ndarray, tails: np.ndarray) -> list[tuple[int, int, float]]:
    """The likeliest pairs, each with its margin over the nearest rival."""
    gaps_s = -tails[:, TIME] - heads[:, TIME, None]
    ending, starting = (np.where(is_leaving(each), _LEAVING, _VANISHING) for each in (heads, tails))
    costs = surprises(heads, tails) + _HIDING * (gaps_s - 1).clip(0) - ending[:, None] - starting
    costs = np.where(gaps_s <= LONGEST_HIDDEN_S, costs.clip(max=0), 0)
    rows, columns = linear_sum_assignment(costs)
    chosen, costs[rows, columns] = costs[rows, columns], 0
    rivals = np.minimum(costs.min(axis=1, initial=0)[rows], costs.min(axis=0, initial=0)[columns])
    pairs = zip(rows.tolist(), columns.tolist(), (rivals - chosen).tolist(), strict=True)
    return [pair for pair, cost in zip(pairs, chosen, strict=True) if cost < 0]


def _sweep(
    sightings: np.ndarray, tails: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The heads, each sighting's predecessor or -1, and margins. `after` is the last sweep's."""
    times_s, count = sightings[:, TIME], len(sightings)
    heads, before, margins = sightings.copy(), np.full(count, -1), np.zeros(count)
    earlier, is_open = np.full(count, -1), np.ones(count, bool)
    earlier[after[after >= 0]] = np.flatnonzero(after >= 0)
    firsts = np.flatnonzero(np.diff(times_s, prepend=-np.inf))
    stops = np.searchsorted(times_s, times_s[firsts], "right")
    oldest = np.searchsorted(times_s, times_s[firsts] - LONGEST_HIDDEN_S)
    newest = np.searchsorted(times_s, times_s[firsts] + LONGEST_HIDDEN_S)
    for old, first, stop, new in zip(oldest, firsts, stops, newest, strict=True):
        beat()
        ends = old + np.flatnonzero(is_open[old:first])
        # Later tails compete too, so that a hidden thing can wait for its own.
        starts = first + np.flatnonzero(earlier[first:new] < first)
        for row, column, margin in match(heads[ends], tails[starts]) if len(ends) else ():
            if (n := starts[column]) < stop:
                before[n], margins[n], is_open[ends[row]] = ends[row], margin, False
                heads[n] = updated(heads[ends[row]], sightings[n])
    return heads, before, margins
