"""Things too small for the scene to show, in the survey's pictures of a large video.

They make no motion event. They only tell an object model where a close-up is worth a look.
"""

import av
import cv2
import numpy as np

from dpa.detectors.interface import Area
from dpa.scene.appearance import spread, widened
from dpa.scene.unrest import ranked
from dpa.video.decoder import Display
from dpa.video.scaler import Scaler

_FROM_PIXELS = 1_200_000  # in less, the scene itself shows a person 40 pixels high
_SHRINK, _CELL = 4, 4  # which leave such a person ten pixels, and two or three cells
_LEAST_CHANGE = 4  # levels over a patch; compression stays under it
_OVER_USUAL = 2.5
_LONGEST, _STRIDE = 10, 12  # cells: a speck's side, and how far it gets from picture to picture
_MOST = 8  # in one picture; more are rain or wind
_SAMPLE = 30  # pictures that say how restless each place is


class Specks:
    def __init__(self, display: Display) -> None:
        pixels = display.width * display.height
        self._scale = Scaler(display, pixels // _SHRINK**2) if pixels >= _FROM_PIXELS else None
        self._last: np.ndarray | None = None
        self._changes: dict[int, np.ndarray] = {}  # by packet, since the picture before

    def see(self, packet: int, frame: av.VideoFrame) -> None:
        if self._scale:
            before, self._last = self._last, cv2.cvtColor(self._scale(frame), cv2.COLOR_RGB2GRAY)
            if before is not None:
                change = cv2.subtract(self._last, before, dtype=cv2.CV_16S)
                # Less the change around it, which is light.
                local = cv2.absdiff(cv2.blur(change, (3, 5)), cv2.blur(change, (15, 15)))
                peaks = cv2.dilate(cv2.convertScaleAbs(local), np.ones((_CELL, _CELL)))
                self._changes[packet] = peaks[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL].copy()

    def found(self) -> dict[int, list[Area]]:
        """By packet: what differs from the pictures before and after, and has a like in one."""
        packets, changes = list(self._changes), list(self._changes.values())
        if len(changes) < 2:
            return {}
        usual = ranked((changes[n] for n in spread(np.arange(len(changes)), _SAMPLE)), 2 / 3)
        least = np.maximum(_OVER_USUAL * widened(usual, 1), _LEAST_CHANGE)
        every = [_patches(np.minimum(*changes[n : n + 2]) > least) for n in range(len(changes) - 1)]
        specks, grid = {}, np.tile(usual.shape[::-1], 2)
        for number, own in enumerate(every):
            beside = np.vstack(
                [own[:0], *every[max(number - 1, 0) : number], *every[number + 1 :][:1]]
            )
            is_met = (np.abs(own[:, None, :2] - beside[:, :2]).max(axis=2) <= _STRIDE).any(axis=1)
            if is_met.any():
                specks[packets[number]] = list(map(tuple, (own[is_met] / grid).round(5).tolist()))
        return specks


def _patches(cells: np.ndarray) -> np.ndarray:
    """The (x, y, w, h) of each small one."""
    if not cells.any():
        return np.empty((0, 4), int)
    boxes = cv2.connectedComponentsWithStats(widened(widened(cells, 1), -1).view(np.uint8))[2][
        1:, :4
    ]
    small = boxes[boxes[:, 2:].max(axis=1) <= _LONGEST]
    return small if len(small) <= _MOST else small[:0]
