"""The outputs of the YOLO families' ONNX exports: telling them apart, and reading their boxes."""

from enum import Enum
from functools import cache

import numpy as np

_STRIDES = ((8, 16, 32), (8, 16, 32, 64))
_MOST_RAW_OFFSET = 32  # cells; a centre that has been decoded to pixels goes further


class Layout(Enum):
    YOLOX = "rows of grid offsets, log sizes, objectness and class scores"
    DECODED_YOLOX = "the same rows in pixels, from --decode_in_inference"
    YOLOV5 = "such rows for three anchors a cell"
    YOLOV8 = "columns of a centre, a size and class scores"
    END_TO_END = "rows of two corners, a score and a class, from YOLOv10, YOLO26 or nms=True"

    @property
    def is_yolox(self) -> bool:
        """It takes BGR from 0 to 255 in the top left; the others RGB up to 1, in the middle."""
        return self in (Layout.YOLOX, Layout.DECODED_YOLOX)


def recognise(
    output: np.ndarray, name: str, size: tuple[int, int], classes: int | None
) -> tuple[Layout, int | None] | None:
    """The layout of the first output for a blank picture, and its number of classes."""
    if output.ndim != 2 or not np.issubdtype(output.dtype, np.floating):
        return None
    (rows, columns), cells = output.shape, [len(_grid(size, own)) for own in _STRIDES]
    found: tuple[Layout, int | None] | None = None
    if columns in cells and rows > 4:
        found = Layout.YOLOV8, rows - 4
    elif rows in cells and columns > 5:
        if np.abs(output[:, :2]).max() < _MOST_RAW_OFFSET:
            found = Layout.YOLOX, columns - 5
        elif name == "output":  # YOLOv6 has this shape too, and takes other colours
            found = Layout.DECODED_YOLOX, columns - 5
    elif rows / 3 in cells and columns > 5:
        found = Layout.YOLOV5, columns - 5
    elif columns == 6:
        found = Layout.END_TO_END, classes
    elif columns == 5 + (classes or 80):
        found = Layout.YOLOV5, columns - 5
    elif rows == 4 + (classes or 80):
        found = Layout.YOLOV8, rows - 4
    if found is None:
        return None
    scores = {Layout.YOLOV8: output[4:], Layout.END_TO_END: output[:, 4]}
    own = scores.get(found[0], output[:, 4:])
    return found if ((own >= -1e-3) & (own <= 1 + 1e-3)).all() else None


def read_boxes(
    output: np.ndarray, layout: Layout, size: tuple[int, int], floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The boxes (x, y, w, h in the input's pixels), scores and classes that reach the floor."""
    if layout == Layout.END_TO_END:
        rows = output[output[:, 4] >= floor]
        return np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]]), rows[:, 4], rows[:, 5]
    if layout == Layout.YOLOV8:
        rows, scores = output.T, output[4:].T
    else:
        rows, scores = output, output[:, 5:] * output[:, 4:5]
    likely = np.flatnonzero(scores.max(axis=1) >= floor)
    centres, extents, scores = rows[likely, :2], rows[likely, 2:4], scores[likely]
    if layout == Layout.YOLOX:
        grid = next(grid for own in _STRIDES if len(grid := _grid(size, own)) == len(rows))
        strides, cells = grid[likely, :1], grid[likely, 1:]
        centres, extents = (centres + cells) * strides, np.exp(extents.clip(max=9)) * strides
    return np.hstack([centres - extents / 2, extents]), scores.max(axis=1), scores.argmax(axis=1)


@cache
def _grid(size: tuple[int, int], strides: tuple[int, ...]) -> np.ndarray:
    """The stride, column and row of each cell of an input (width, height)."""
    shapes = ((stride, -(-size[1] // stride), -(-size[0] // stride)) for stride in strides)
    return np.array([(stride, x, y) for stride, *shape in shapes for y, x in np.ndindex(*shape)])
