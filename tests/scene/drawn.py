"""Drawn scenes with texture, and the things that happen to real cameras."""

from datetime import datetime, timedelta

import cv2
import numpy as np

from tests import clips
from tests.rig.archive import select

SIZE, FPS = (320, 192), 5
ROWS, COLUMNS = np.mgrid[: SIZE[1], : SIZE[0]].astype(np.float32)


def yard(size=SIZE, seed=0):
    """A backdrop with paving, so that there is something to lose."""
    rng, picture = np.random.default_rng(seed), clips.backdrop(size, seed)
    stones = rng.normal(0, 9, (size[1] // 8, size[0] // 8))
    return picture + cv2.resize(stones, size, interpolation=cv2.INTER_NEAREST)[..., None]


def figure(picture, across, time_s, height=0.4, shade=(30, 25, 45)):
    """Somebody with a head, who swings an arm even while standing."""
    rows, columns = picture.shape[:2]
    tall = height * rows
    x, y, half = round(across * columns), round(0.45 * rows), max(1, round(tall / 8))
    cv2.rectangle(picture, (x - half, y), (x + half, round(y + 0.8 * tall)), shade, -1)
    cv2.circle(picture, (x, y - half), half, shade, -1)
    hand = round(x + tall / 3 * np.sin(2.1 * time_s)), round(y + tall / 3)
    cv2.line(picture, (x, y + half), hand, shade, max(1, half // 2))
    return picture


def walking(start_s, end_s, path=(0.1, 0.9), **looks):
    """An effect: the figure passes the points of a path at even times."""

    def draw(picture, time_s):
        if start_s <= time_s < end_s:
            across = np.interp(time_s, np.linspace(start_s, end_s, len(path)), path)
            figure(picture, across, time_s, **looks)
        return picture

    return draw


def between(start_s, end_s, effect):
    return lambda picture, t: effect(picture, t) if start_s <= t < end_s else picture


def film(seconds, *effects, size=SIZE, seed=0, noise=3.0, stuck=(0, 0), take=0):
    """The bytes of a recording. While it is `stuck`, one frame is repeated, noise and all."""
    empty, rng = yard(size, seed), np.random.default_rng([seed, take])
    grain = rng.normal(0, noise, (2 * size[1], size[0], 1))

    def frames():
        frame = None
        for time_s in np.arange(0, seconds, 1 / FPS):
            if frame is None or not stuck[0] < time_s < stuck[1]:
                picture = empty.copy()
                for effect in effects:
                    picture = effect(picture, time_s)
                frame = (picture + grain[rng.integers(size[1]) :][: size[1]]).clip(0, 255)
            yield frame.astype(np.uint8)

    return clips.encode(frames(), fps=FPS)


def record(folder, after_s, data, camera="gate"):
    start = datetime(2026, 12, 1, 8) + timedelta(seconds=after_s)
    return clips.save(folder / camera / f"{start:%Y%m%dT%H%M%S}Z.mp4", data)


def spans_in(out, path, view="events", kind=None):
    where = f"uri = '{path}'" + (f" AND kind = '{kind}'" if kind else "")
    rows = select(out, f"SELECT start_s, end_s FROM {view} WHERE {where} ORDER BY 1")
    return np.array([list(row.values()) for row in rows]).reshape(-1, 2)


def dimmed(gain):
    return lambda picture, time_s: picture * gain


def infrared(picture, time_s):
    return 150 * ((picture @ [0.6, 0.3, 0.1]).clip(0)[..., None] * np.ones(3) / 255) ** 1.3


def parked(picture, time_s, left=200):
    picture[120:160, round(left) : round(left) + 70] = (200, 40, 40)
    return picture


def bush(strength=lambda time_s: 1 + np.sin(time_s / 5) ** 8):
    """Leaves in the top right that sway in gusts, each part by itself."""
    rng = np.random.default_rng(0)
    leaves = cv2.GaussianBlur(rng.normal(0, 8, ROWS.shape), (0, 0), 2)
    leaves = (leaves + 3 * np.exp(-((COLUMNS - 250) ** 2 + (ROWS - 30) ** 2) / 3000) > 1.8) * 1.0
    leaves *= (COLUMNS > 170) & (ROWS < 90)

    def draw(picture, time_s):
        turns = np.random.default_rng(1).uniform(1, 4, (3, 5, 2))
        sway = cv2.resize(3 * strength(time_s) * np.sin(turns * time_s), SIZE).astype(np.float32)
        cover = cv2.remap(leaves, COLUMNS + sway[..., 0], ROWS + sway[..., 1], 1)[..., None]
        return picture * (1 - cover) + cover * (30, 70, 25)

    return draw
