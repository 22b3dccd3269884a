"""The paper's seven features a pixel: CIE-Lab colour, velocity and position."""

import math

import cv2
import numpy as np

WORKING_PIXELS = 160 * 120
COLOUR, VELOCITY, POSITION = slice(0, 3), slice(3, 5), slice(5, 7)

_SRGB = np.arange(256) / 255
_LINEAR = np.where(_SRGB > 0.04045, ((_SRGB + 0.055) / 1.055) ** 2.4, _SRGB / 12.92)
_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_XYZ_OF_WHITE = _XYZ / _XYZ.sum(axis=1, keepdims=True)


def to_working_level(picture: np.ndarray) -> np.ndarray:
    """Descend a Gaussian pyramid to about 160x120: three levels from the paper's 640x480."""
    while picture.shape[0] * picture.shape[1] >= 3.2 * WORKING_PIXELS:
        picture = cv2.pyrDown(picture)
    height, width = picture.shape[:2]
    scale = math.sqrt(WORKING_PIXELS / (height * width))
    if scale > 0.9:
        return picture
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(cv2.GaussianBlur(picture, (3, 3), 0), size, interpolation=cv2.INTER_AREA)


def to_lab(picture: np.ndarray) -> np.ndarray:
    """sRGB (H, W, 3) as float32 CIE-Lab (3, H, W). OpenCV's own is slow to build its tables."""
    xyz = cv2.transform(cv2.LUT(picture, _LINEAR.astype(np.float32)), _XYZ_OF_WHITE)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).transpose(2, 0, 1)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def stack_features(lab: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """(7, H, W), with velocity and position in pixels, x before y."""
    return np.concatenate([lab, velocity, np.indices(lab.shape[1:], np.float32)[::-1]])
