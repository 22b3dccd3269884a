"""Attention over a video's frames, each started from the one before."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dpa.attention.focus import NEIGHBOUR_S, Attention, attend_frame
from dpa.detectors.counting import region_mask
from dpa.settings import CameraSettings
from dpa.video.access import Video

_READ_PIXELS = 640 * 480
_REACH_S = 1.5 * NEIGHBOUR_S  # how far either side of a frame its neighbour is sought
_MOST_HELD = 64  # frames, should timestamps stand still


class Frame(NamedTuple):
    number: int
    time_s: float
    picture: np.ndarray


def attend_video(
    video: Video, wanted: range, camera: CameraSettings
) -> Iterator[tuple[Frame, Attention]]:
    """Attend to each wanted frame that is not damaged, within the camera's regions."""
    mixture = allowed = None
    for frame, neighbour in with_neighbours(read_frames(video, wanted)):
        if frame.number in wanted:
            if mixture is None:
                allowed = region_mask(camera, *frame.picture.shape[:2])
            seconds_apart = neighbour.time_s - frame.time_s
            result = attend_frame(frame.picture, neighbour.picture, seconds_apart, allowed, mixture)
            mixture = result.mixture
            yield frame, result


def frames_between(times_s: np.ndarray, start_s: float, end_s: float) -> range:
    slack_s = 1e-6  # a frame at 0.3 s may be stored a hair earlier
    return range(*np.searchsorted(times_s, [start_s - slack_s, end_s - slack_s]))


def read_frames(video: Video, wanted: range) -> Iterator[Frame]:
    """The wanted frames, and enough on each side to give them their usual neighbours."""
    times_s = video.index.times_s
    near = frames_between(times_s, times_s[wanted[0]] - _REACH_S, times_s[wanted[-1]] + _REACH_S)
    numbers = range(max(near.start - 1, 0), min(near.stop + 1, len(times_s)))
    for number, picture in video.pictures(numbers, _READ_PIXELS):
        if picture is not None:
            yield Frame(number, float(times_s[number]), picture)


def with_neighbours(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Frame]]:
    """Each frame with the one closest to NEIGHBOUR_S away; a lone frame is its own neighbour."""
    past: deque[Frame] = deque(maxlen=_MOST_HELD)
    coming: deque[Frame] = deque()

    def advance() -> tuple[Frame, Frame]:
        frame = coming.popleft()
        while len(past) > 1 and frame.time_s - past[0].time_s > _REACH_S:
            past.popleft()
        neighbour = min((*past, *coming), key=lambda other: _misfit(frame, other), default=frame)
        past.append(frame)
        return frame, neighbour

    for frame in frames:
        coming.append(frame)
        while frame.time_s - coming[0].time_s > _REACH_S or len(coming) > _MOST_HELD:
            yield advance()
    while coming:
        yield advance()


def _misfit(frame: Frame, other: Frame) -> float:
    """Near-ties go to the earlier frame, so that rounding does not make the box jump about."""
    handicap = NEIGHBOUR_S / 8 if other.number > frame.number else 0
    return abs(abs(other.time_s - frame.time_s) - NEIGHBOUR_S) + handicap
