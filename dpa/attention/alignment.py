"""Taking the camera's own changes, of exposure and aim, out of a pair of float32 pictures."""

import cv2
import numpy as np

LEAST_NOISE = 0.5  # in CIE L; compression can leave most pixels exactly alike, hiding the noise
_TILES = (4, 4)
_LEAST_SHAKE = 0.05  # pixels


def match_exposure(picture: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Undo a change of gain and offset, fitted to the pixels that agree with it best."""
    level = picture[::3, ::3].ravel()
    change = reference[::3, ::3].ravel() - level
    gain, offset = 0.0, float(np.median(change))
    for _ in range(3):
        weights = 1 / (np.square(change - gain * level - offset) + LEAST_NOISE**2)
        weights /= weights.sum()
        centre = (weights * level).sum()
        centred = level - centre
        gain = (weights * centred * change).sum() / ((weights * centred * centred).sum() + 1)
        offset = (weights * change).sum() - gain * centre
    return picture * np.float32(1 + gain) + np.float32(offset)


def steady(picture: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, float]:
    """Undo a small shake of the mount; also returns its size in pixels.

    Each tile votes for a shift, and a plain tile for none, so that an object cannot pass for
    shake merely by being the only thing with texture.
    """
    dx, dy = gradient(reference)
    xx, xy, yy = _tile_means(dx * dx) + 0.01, _tile_means(dx * dy), _tile_means(dy * dy) + 0.01
    shift, shifted = np.zeros(2, np.float32), picture
    for _ in range(3):
        dt = shifted - reference
        votes = solve_motion(xx, xy, yy, _tile_means(dx * dt), _tile_means(dy * dt))
        shift += np.median(votes, axis=(1, 2))
        if np.hypot(*shift) < _LEAST_SHAKE:
            return picture, 0.0
        shifted = warp(picture, np.broadcast_to(shift[:, None, None], (2, *picture.shape)))
    improved = _tile_means(np.abs(shifted - reference) - np.abs(picture - reference)) < 0
    return (shifted, float(np.hypot(*shift))) if improved.mean() >= 0.75 else (picture, 0.0)


def solve_motion(
    xx: np.ndarray, xy: np.ndarray, yy: np.ndarray, xt: np.ndarray, yt: np.ndarray
) -> np.ndarray:
    """The v of [[xx, xy], [xy, yy]] v = -[xt, yt], at every place."""
    return np.array([xy * yt - yy * xt, xy * xt - xx * yt]) / (xx * yy - xy * xy)


def warp(picture: np.ndarray, displacement: np.ndarray) -> np.ndarray:
    height, width = picture.shape
    x = displacement[0] + np.arange(width, dtype=np.float32)
    y = displacement[1] + np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def gradient(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (
        cv2.Sobel(picture, cv2.CV_32F, 1, 0, scale=1 / 8, borderType=cv2.BORDER_REPLICATE),
        cv2.Sobel(picture, cv2.CV_32F, 0, 1, scale=1 / 8, borderType=cv2.BORDER_REPLICATE),
    )


def _tile_means(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, _TILES, interpolation=cv2.INTER_AREA).astype(float)
