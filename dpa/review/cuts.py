"""The frames of one video that go into a clip."""

from contextlib import AbstractContextManager
from copy import copy

import numpy as np
from av.container import InputContainer

from dpa.video.access import Video
from dpa.video.container import open_container


class Cut:
    """The frames on show in [start_s, end_s), and the packets that they need."""

    def __init__(self, video: Video, start_s: float, end_s: float) -> None:
        index = video.index
        first = max(int(np.searchsorted(index.times_s, start_s + 1e-6, "right")) - 1, 0)
        stop = max(int(np.searchsorted(index.times_s, end_s - 1e-6)), first + 1)
        edges_s = np.append(index.times_s, index.header.duration_s)
        self.video, self.frames = video, range(first, stop)
        self.start_s = float(edges_s[first])
        self.end_s = float(max(min(edges_s[stop], end_s), edges_s[first]))
        # From the keyframe before, less an open GOP's frames that precede it.
        shown, times_s = index.packet_of[first:stop], index.packets["time_s"]
        numbers = np.arange(index.entry_of[shown].min(), shown.max() + 1)
        self.packets = numbers[times_s[numbers] >= times_s[numbers[0]]]
        self.packet_times_s = times_s[self.packets]

    def container(self) -> AbstractContextManager[InputContainer]:
        """A demuxer with a position of its own, which shares the bytes that have been fetched."""
        return open_container(copy(self.video.reader))

    def leave(self, is_last: bool) -> None:
        """Free a file's memory, so that an incident may run through any number of them."""
        if not is_last:
            self.video.close()
            self.video.reader.empty_cache()
