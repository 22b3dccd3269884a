"""Learning a scene's backgrounds from the survey's pictures."""

from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

from dpa.heartbeat import beat
from dpa.scene.background import Background, learn_background
from dpa.scene.blobs import Blob, find_blobs
from dpa.scene.light import to_planes
from dpa.scene.lightings import lightings
from dpa.scene.overlay import clock_lines
from dpa.scene.scene import Epoch
from dpa.scene.states import CHANGE, empty_pictures, is_emptier, spread, thumbnail

Pictures = Callable[[int], np.ndarray]  # RGB, by position in time

_BACKGROUND_PICTURES = 15
_SNAPSHOTS = 8
_PAIRS = 11
_LONGEST_STEP_S = 10.0
_STIRRING = 0.2  # share of pictures in which a visitor differs from their own median


def learn_epochs(
    picture: Pictures,
    times_s: np.ndarray,
    sources: np.ndarray,
    stationary_s: float,
) -> list[Epoch]:
    """`sources` labels each picture with its original size: a change blurs or sharpens it."""
    if not len(times_s):
        return []
    watched = _watched(picture, times_s)
    watched_cells = thumbnail(cv2.merge([watched] * 3)) == 255
    # With long pauses closed, so that the footage on both sides is learned together.
    clock_s = np.diff(times_s, prepend=times_s[0]).clip(0, _LONGEST_STEP_S).cumsum()
    count = max(1, round(clock_s[-1] / stationary_s))
    epochs = []
    for span_s in pairwise(np.linspace(0, clock_s[-1], count + 1).tolist()):
        beat()
        # In a window twice stationary_s long, what stays for less than that is in the minority.
        middle_s = max(min(sum(span_s) / 2, clock_s[-1] - stationary_s), stationary_s)
        window = np.flatnonzero(np.abs(clock_s - middle_s) <= stationary_s)
        thumbnails = np.stack([thumbnail(picture(i)) for i in window.tolist()])
        start_s, end_s = np.interp(span_s, clock_s, times_s).tolist()
        learned = []
        for lit in lightings(thumbnails, sources[window]):
            own = window[lit]
            ticks = _ticks(times_s, np.intersect1d(own, own - 1))
            pairs = [(to_planes(picture(i)), to_planes(picture(i + 1))) for i in ticks]
            for state in empty_pictures(thumbnails[lit], clock_s[own], watched_cells, stationary_s):
                chosen = spread(own[state], _BACKGROUND_PICTURES)
                pictures = np.stack([to_planes(picture(i)) for i in chosen])
                epoch = Epoch(start_s, end_s, learn_background(pictures, pairs), watched)
                epoch.snapshots += [_snapshot(epoch, one) for one in spread(pictures, _SNAPSHOTS)]
                learned.append((epoch, own))
        for epoch, own in list(learned):
            others = [other.background for other, theirs in learned if theirs is not own]
            if any(_holds_visitor(epoch, other, picture, own) for other in others):
                learned = [pair for pair in learned if pair[0] is not epoch]
        epochs += [epoch for epoch, _ in learned]
    return epochs


def _watched(picture: Pictures, times_s: np.ndarray) -> np.ndarray:
    watched = np.full(picture(0).shape[:2], 255, np.uint8)
    pairs = [
        (
            cv2.cvtColor(picture(i), cv2.COLOR_RGB2GRAY),
            cv2.cvtColor(picture(i + 1), cv2.COLOR_RGB2GRAY),
        )
        for i in _ticks(times_s, np.arange(len(times_s)))
    ]
    for top, bottom, left, right in clock_lines(pairs):
        watched[top:bottom, left:right] = 0
    return watched


def _holds_visitor(epoch: Epoch, other: Background, picture: Pictures, own: np.ndarray) -> bool:
    """Whether a background took in somebody who was there for as long as its light lasted.

    Then it has an object that another light's background lacks, and that object stirs.
    """
    compared = other.compare(epoch.background.planes)
    blobs = find_blobs(compared.beyond_tolerance() & epoch.watched, compared)
    if not blobs:
        return False
    place = _place(blobs[0], epoch.watched.shape)
    limit = np.full(epoch.watched.shape, 255, np.uint8)
    limit[place] = CHANGE
    if not is_emptier(compared.expected[0], compared.planes[0], limit):
        return False
    stirs = []
    for position in spread(own, _BACKGROUND_PICTURES):
        seen = epoch.background.compare(to_planes(picture(position)))
        stirs.append(bool(find_blobs(seen.beyond_tolerance() * (limit == CHANGE), seen)))
    return bool(np.mean(stirs) >= _STIRRING)


def _place(blob: Blob, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """A blob's box in pixels, with a margin."""
    x, y, w, h = (np.array(blob.box) * np.tile(shape[::-1], 2)).round().astype(int)
    return slice(max(y - 2, 0), y + h + 2), slice(max(x - 2, 0), x + w + 2)


def _ticks(times_s: np.ndarray, among: np.ndarray) -> np.ndarray:
    """A few pictures whose successors come about a second or more later."""
    return spread(np.intersect1d(np.flatnonzero(np.diff(times_s) >= 0.9), among), _PAIRS)


def _snapshot(epoch: Epoch, planes: np.ndarray) -> np.ndarray:
    """A residual with any objects blanked, so that they are not learned as background."""
    compared = epoch.background.compare(planes)
    for blob in find_blobs(compared.beyond_tolerance(), compared):
        compared.residual[:, *_place(blob, epoch.watched.shape)] = 128
    return compared.residual
