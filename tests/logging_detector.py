"""A detector that writes each frame that it is shown to the file named by FRAME_LOG."""

import os
from pathlib import Path

from dpa.detectors.interface import Box


def log(frames):
    with Path(os.environ["FRAME_LOG"]).open("a") as file:
        file.writelines(f"{'/'.join(f.uri.split('/')[-2:])} {f.time_s:.4f}\n" for f in frames)


class Blocks:
    """In the drawn archive, a white block is a `person` on the left and a `car` on the right."""

    max_pixels = 160 * 120

    def detect(self, frames):
        log(frames)
        return [self.boxes(frame.image) for frame in frames]

    def boxes(self, image):
        columns = (image[62].min(axis=1) > 200).nonzero()[0] / image.shape[1]
        if not len(columns):
            return []
        left, width = columns[0], columns[-1] - columns[0]
        label = "person" if left < 0.4 else "car"
        return [Box(label, 0.6 + 0.4 * left, left, 0.33, width, 0.38)]
