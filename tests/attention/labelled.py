"""Scoring a focus against the labelled objects of real footage."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import av
import numpy as np

NEAR = 0.05  # of the picture's width
_OBJECT = 255  # CDnet's label; its shadows and unsure edges are not objects
_FIRST_MASKED_FRAME = {"river": 799}
_CAMPUS_SHAPE = (576, 768)


class Score(NamedTuple):
    occupied: int
    near: float  # the share of occupied frames whose focus is centred near an object
    empty: int
    silent: float  # the share of empty frames with no focus
    median_area: float  # in occupied frames


def object_masks(footage: Path, clip: str) -> Iterator[np.ndarray]:
    """One mask a frame. Frames before the labelled part are empty, as clips/truth.csv has it."""
    name = Path(clip).stem
    if name == "campus":
        for frame in ElementTree.parse(footage / "masks/campus-boxes.xml").iter("frame"):
            mask = np.zeros(_CAMPUS_SHAPE, bool)
            for box in frame.iter("box"):
                x, y, w, h = (float(box.attrib[key]) for key in ("xc", "yc", "w", "h"))
                left, top = max(0, round(x - w / 2)), max(0, round(y - h / 2))
                mask[top : round(y + h / 2), left : round(x + w / 2)] = True
            yield mask
        return
    yield from [np.zeros((1, 1), bool)] * _FIRST_MASKED_FRAME.get(name, 0)
    with av.open(footage / "masks" / f"{name}.mkv") as file:
        for frame in file.decode(video=0):
            yield frame.to_ndarray() == _OBJECT


def score(foci: dict, masks: Iterator[np.ndarray]) -> Score:
    """`foci` maps each frame that was tried to its focus or None."""
    near, silent, areas = [], [], []
    for number, mask in enumerate(masks):
        if number not in foci:
            continue
        focus = foci[number]
        if not mask.any():
            silent.append(focus is None)
        elif focus is None:
            near.append(False)
        else:
            (x, y, w, h), (height, width) = focus, mask.shape
            rows, columns = np.nonzero(mask)
            distances = np.hypot(columns - (x + w / 2) * width, rows - (y + h / 2) * height)
            near.append(distances.min() <= NEAR * width)
            areas.append(w * h)
    silence = np.mean(silent) if silent else np.nan
    return Score(len(near), np.mean(near), len(silent), silence, np.median(areas))
