"""Showing an object model small activity at the video's own resolution.

The close-ups go in a strip beside the whole picture, which is mostly where a square model would
have had padding. So a frame is one call, and its answer is about all of it.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dpa.ask.things import merged, shared
from dpa.detectors.interface import Area, Box
from dpa.index.product import Index

_SMALL = 40  # pixels as shown; models miss much of what is less
_FAINT = 0.25  # a blob's score; the smallest things are the least sure
_STANDS_S = 60.0
_LEAST_GAIN = 1.5  # in resolution, without which a close-up shows nothing new
_STRIP = 1 / 4  # of the canvas, at least
_SURROUNDINGS = 2.5  # times the activity's size
_MOST_ENLARGED = 1.5
_PADDING = 114

Pixels = tuple[int, int, int, int]  # x, y, w, h


class Tile(NamedTuple):
    area: Area  # of the picture
    place: Pixels  # in the montage


def can_gain(native: Sequence[int], shown: Sequence[int]) -> bool:
    """Sizes are (width, height): the video's own, and that of the whole picture as shown."""
    return native[0] >= _LEAST_GAIN * shown[0]


class SmallActivity:
    """Where the survey saw small things. It is the same for every question, so looks are shared."""

    def __init__(self, index: Index, shown: Sequence[int]) -> None:
        self._areas: dict[float, list[Area]] = {}
        for packet, blobs in index.facts.activity.items():
            moving = merged(blob.box for blob in blobs or () if blob.score >= _FAINT)
            specks = index.facts.specks.get(packet, [])
            every = moving + [one for one in specks if not any(shared(one, big) for big in moving)]
            if small := [area for area in every if max(np.multiply(area[2:], shown)) < _SMALL]:
                time_s = float(index.packets.packets["time_s"][packet])
                self._areas[time_s] = sorted(small, key=lambda area: -area[2] * area[3])
        self._times_s = sorted(self._areas)

    def around(self, time_s: float) -> list[Area]:
        """Those of the nearest pictures before and after: a thing may have stopped there."""
        place = bisect_left(self._times_s, time_s)
        near = sorted(self._times_s[max(place - 1, 0) : place + 1], key=lambda t: abs(t - time_s))
        return [area for t in near if abs(t - time_s) <= _STANDS_S for area in self._areas[t]]


def montage(
    picture: np.ndarray, whole: np.ndarray, small: Sequence[Area], canvas: tuple[int, int] | None
) -> tuple[np.ndarray, list[Tile]]:
    """From the picture at its own size and as shown. The first tile is the whole picture."""
    shown = np.array(whole.shape[1::-1])
    if canvas:
        size, below = np.array(canvas), int(shown[1] / canvas[1] <= shown[0] / canvas[0])
    else:  # a model that takes any size gets a larger picture
        size, below = shown.copy(), int(shown[1] <= shown[0])
        size[below] += round(_STRIP * shown.max())
    fitted = np.rint(shown * min(1, (1 - _STRIP) * size[below] / shown[below])).astype(int)
    image = np.full((*size[::-1], 3), _PADDING, np.uint8)
    image[: fitted[1], : fitted[0]] = cv2.resize(whole, fitted.tolist(), None, 0, 0, cv2.INTER_AREA)
    tiles = [Tile((0, 0, 1, 1), (0, 0, int(fitted[0]), int(fitted[1])))]

    depth, length = int(size[below] - fitted[below]), int(size[1 - below])
    windows: list[tuple[Area, Pixels]] = []
    for count in range(1, max(2, round(2 * length / depth)) + 1):  # as few as hold them all
        room = np.roll([length // count, min(depth, 2 * length // count)], 1 - below)
        windows.clear()
        for area in small:
            if not any(_holds(window, area) for window, _ in windows):
                windows.append(_window(area, room, picture.shape[1::-1]))
        if len(windows) <= count:
            break
    for number, (window, (x, y, w, h)) in enumerate(windows[:count]):
        left, top = np.roll([number * (length // count), fitted[below]], 1 - below).tolist()
        way = cv2.INTER_AREA if w > room[0] else cv2.INTER_CUBIC
        crop = cv2.resize(picture[y : y + h, x : x + w], room.tolist(), interpolation=way)
        image[top : top + room[1], left : left + room[0]] = crop
        tiles.append(Tile(window, (left, top, *room.tolist())))
    return image, tiles


def gathered(boxes: Sequence[Box], tiles: Sequence[Tile], size: Sequence[int]) -> list[Box]:
    """A montage's boxes on the picture, each thing once."""
    found: list[Box] = []
    for box in sorted(boxes, key=lambda box: -box.score):
        x, y, w, h = pixels = box.x * size[0], box.y * size[1], box.w * size[0], box.h * size[1]
        area, (left, top, across, down) = max(tiles, key=lambda tile: shared(tile.place, pixels))
        first = (np.array([x - left, y - top]) / (across, down)).clip(0, 1)
        last = (np.array([x + w - left, y + h - top]) / (across, down)).clip(0, 1)
        # What a close-up cuts off is a part of something larger, which the whole picture shows.
        is_cut = (first < 0.02) & (np.array(area[:2]) > 0)
        is_cut |= (last > 0.98) & (np.add(area[:2], area[2:]) < 0.999)
        if is_cut.any() or 3 * shared((left, top, across, down), pixels) < 2 * w * h:
            continue
        corner, extent = area[:2] + first * area[2:], (last - first) * area[2:]
        placed = Box(box.label, box.score, *corner.round(5).tolist(), *extent.round(5).tolist())
        if not any(other.label == box.label and _is_same(other, placed) for other in found):
            found.append(placed)
    return found


def _window(area: Area, room: np.ndarray, native: Sequence[int]) -> tuple[Area, Pixels]:
    """The part of the picture that fills a tile, with an area in its middle."""
    needed = max(_SURROUNDINGS * np.multiply(area[2:], native) / room)
    extent = np.rint(room * min(max(needed, 1 / _MOST_ENLARGED), *(native / room))).astype(int)
    middle = (area[:2] + np.divide(area[2:], 2)) * native
    x, y = np.rint(middle - extent / 2).clip(0, native - extent).astype(int).tolist()
    w, h = extent.tolist()
    return (x / native[0], y / native[1], w / native[0], h / native[1]), (x, y, w, h)


def _holds(window: Area, area: Area) -> bool:
    """With room to spare, so that the thing is not cut."""
    x, y, w, h = area
    wider = x - w / 4, y - h / 4, 1.5 * w, 1.5 * h
    return math.isclose(shared(window, wider), shared((0, 0, 1, 1), wider))


def _is_same(a: Box, b: Box) -> bool:
    both = shared(a[2:], b[2:])
    return 2 * both > a.w * a.h + b.w * b.h - both
