"""A camera's picture with its regions, lines and zones, and a grid to read coordinates from."""

import cv2
import numpy as np

from dpa.detectors.counting import region_mask
from dpa.review.pictures import BLACK, WHITE, YELLOW, caption, outline
from dpa.review.places import draw_places
from dpa.settings import CameraSettings

LONGEST_SIDE = 1280
MARGIN = 44
_INCLUDE, _EXCLUDE = (110, 220, 255), YELLOW
_HATCH_PIXELS = 14


def draw_regions(picture: np.ndarray, camera: CameraSettings) -> np.ndarray:
    """What is not watched is darkened and hatched; the grid has a line every tenth."""
    scale = LONGEST_SIDE / max(picture.shape[:2])
    height, width = (max(1, round(side * scale)) for side in picture.shape[:2])
    view = cv2.resize(picture, (width, height))
    if (watched := region_mask(camera, height, width)) is not None:
        view[~watched] //= 2
        view[~watched & (np.indices(watched.shape).sum(axis=0) % _HATCH_PIXELS < 2)] = BLACK
    sheet = np.pad(view, ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)), constant_values=255)
    _draw_grid(sheet, width, height)
    for kind, polygons, colour in (
        ("include", camera.include, _INCLUDE),
        ("exclude", camera.exclude, _EXCLUDE),
    ):
        for number, polygon in enumerate(polygons, 1):
            corners = np.rint(np.multiply(polygon, (width, height))) + MARGIN
            outline(sheet, [corners], colour, 2, closed=True)
            left, top = corners[corners.sum(axis=1).argmin()]
            caption(sheet, f"{kind} {number}", left + 4, top + 26, colour)
    draw_places(sheet[MARGIN:-MARGIN, MARGIN:-MARGIN], camera.lines, camera.zones)
    return sheet


def _draw_grid(sheet: np.ndarray, width: int, height: int) -> None:
    view = sheet[MARGIN:-MARGIN, MARGIN:-MARGIN]
    for tenth in range(11):
        x, y = round(tenth / 10 * (width - 1)), round(tenth / 10 * (height - 1))
        for line in (view[:, x], view[y]):  # dashes of both shades show on any scene
            line[:] = np.where(np.arange(len(line))[:, np.newaxis] % 8 < 4, WHITE, BLACK)
        for bottom in (MARGIN - 12, MARGIN + height + 26):
            caption(sheet, f"{tenth / 10:.1f}", MARGIN + x - 16, bottom, WHITE)
        for left in (6, MARGIN + width + 4):
            caption(sheet, f"{tenth / 10:.1f}", left, MARGIN + y + 10, WHITE)
    caption(sheet, "x", MARGIN + width // 20 - 8, MARGIN - 12, WHITE)
    caption(sheet, "y", 14, MARGIN + height // 20 + 10, WHITE)
