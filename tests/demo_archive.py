"""A small drawn archive with known events: `python -m tests.demo_archive DIR`."""

import csv
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

WIDTH, HEIGHT, FPS, FILE_S = 640, 360, 10, 60
START = datetime(2026, 12, 1, 8, tzinfo=UTC)

GRASS, ASPHALT, PAVING, WHITE = (92, 132, 72), (88, 91, 98), (172, 167, 156), (232, 232, 226)
RED, BLUE, YELLOW, TEAL = (196, 48, 44), (36, 78, 172), (240, 190, 40), (16, 150, 160)
DARK, SKIN = (30, 32, 40), (226, 176, 140)


class Actor(NamedTuple):
    """Enters and leaves at the picture's sides. Times count from the archive's start."""

    label: str
    start_s: float
    end_s: float
    ground_y: int
    heading: int  # 1 goes right, -1 left
    colour: tuple[int, int, int]
    pause_s: float = 0.0  # spent standing half way

    def progress(self, time_s):
        moving_s = self.end_s - self.start_s - self.pause_s
        elapsed_s = time_s - self.start_s
        paused_s = min(max(elapsed_s - moving_s / 2, 0), self.pause_s)
        return (elapsed_s - paused_s) / moving_s


ACTORS = {
    "gate": [
        Actor("person", 14, 23, 268, 1, RED),
        Actor("person", 55, 66, 264, -1, BLUE),  # crosses from one file to the next
        Actor("car", 131, 135.5, 346, 1, YELLOW),
        Actor("person", 196, 214, 266, 1, TEAL, pause_s=9),
    ],
    "yard": [
        Actor("person", 31, 41, 300, -1, YELLOW),
        Actor("car", 88, 94, 318, -1, BLUE),
        Actor("person", 221, 230, 286, 1, RED),
    ],
    "driveway": [
        Actor("car", 5, 9.5, 340, 1, RED),
        Actor("person", 104, 114, 258, 1, BLUE),
        Actor("car", 158, 162, 322, -1, WHITE),
    ],
}
FILE_STARTS_S = {"gate": (0, 60, 120, 180), "yard": (0, 60, 180), "driveway": (0, 60, 120, 180)}


def _box(image, left, top, right, bottom, colour):
    cv2.rectangle(image, (round(left), round(top)), (round(right), round(bottom)), colour, -1)


def _shape(image, corners, colour):
    cv2.fillPoly(image, [np.round(corners).astype(np.int32)], colour, cv2.LINE_AA)


def _disc(image, x, y, radius, colour):
    cv2.circle(image, (round(x), round(y)), round(radius), colour, -1, cv2.LINE_AA)


def _stroke(image, start, end, colour, width):
    cv2.line(image, tuple(map(round, start)), tuple(map(round, end)), colour, width, cv2.LINE_AA)


def _tree(image, x, y, size, rng):
    _box(image, x - size / 10, y - size, x + size / 10, y, (92, 68, 48))
    for shade in np.linspace(0.6, 1.1, 60):
        dx, dy = rng.normal(0, size * 0.27, 2).clip(-size * 0.45, size * 0.45)
        leaves = tuple(shade * channel for channel in (74, 128, 62))
        _disc(image, x + dx, y - size * 1.25 + dy * 0.8, size * rng.uniform(0.12, 0.26), leaves)


def _bricks(image, left, top, right, bottom, rng):
    _box(image, left, top, right, bottom, (196, 184, 168))
    for row, y in enumerate(range(top, bottom, 9)):
        for x in range(left - row % 2 * 11, right, 22):
            brick = tuple(rng.uniform(0.85, 1.1) * np.array([160, 98, 76]))
            _box(image, max(x, left), y, min(x + 19, right), min(y + 6, bottom), brick)


def _window(image, x, y, width, height):
    _box(image, x - 3, y - 3, x + width + 3, y + height + 3, WHITE)
    _box(image, x, y, x + width, y + height, (84, 116, 142))
    _box(image, x + width / 2 - 1, y, x + width / 2 + 1, y + height, WHITE)


def _street(image, top):
    _box(image, 0, top, WIDTH, top + 42, PAVING)
    for x in range(-20, WIDTH + 40, 44):
        _stroke(image, (x, top), (x + (x - WIDTH / 2) * 0.06, top + 42), (148, 143, 134), 1)
    _box(image, 0, top + 42, WIDTH, top + 47, (204, 202, 196))
    _box(image, 0, top + 47, WIDTH, HEIGHT, ASPHALT)
    for x in range(10, WIDTH, 110):
        _box(image, x, 327, x + 52, 330, (214, 212, 200))


def _gate(image, rng):
    for x, size in ((50, 74), (170, 58), (470, 64), (590, 80)):
        _tree(image, x, 178, size, rng)
    _shape(image, [(300, 150), (340, 150), (400, 236), (240, 236)], PAVING)
    _bricks(image, 0, 162, 236, 234, rng)
    _bricks(image, 404, 162, WIDTH, 234, rng)
    for x in range(246, 400, 10):
        _stroke(image, (x, 152 - 18 * math.sin((x - 240) / 160 * math.pi)), (x, 232), DARK, 2)
    for y in (168, 222):
        _stroke(image, (240, y), (400, y), DARK, 2)
    for x in (214, 400):
        _box(image, x, 138, x + 26, 235, (200, 192, 176))
        _box(image, x - 4, 131, x + 30, 139, (170, 162, 148))
    _street(image, 235)


def _yard(image, rng):
    _tree(image, 580, 200, 78, rng)
    _box(image, 0, 204, WIDTH, HEIGHT, (146, 146, 142))
    _shape(image, [(14, 66), (250, 26), (486, 66), (486, 206), (14, 206)], (176, 188, 196))
    for x in range(22, 486, 12):
        _stroke(image, (x, 70), (x, 205), (154, 167, 177), 1)
    for end in ((6, 68), (494, 68)):
        _stroke(image, (250, 25), end, (70, 82, 96), 6)
    for x in (56, 206):
        _box(image, x, 104, x + 112, 206, (72, 104, 132))
        for y in range(112, 206, 10):
            _stroke(image, (x, y), (x + 112, y), (56, 84, 110), 1)
    _window(image, 372, 112, 72, 40)
    for x, y in ((470, 186), (508, 186), (488, 152)):
        _box(image, x, y, x + 35, y + 33, (176, 134, 84))
        cv2.rectangle(image, (x, y), (x + 35, y + 33), (122, 88, 52), 2)
    for x in range(40, WIDTH, 140):
        _stroke(image, (x, 232), (x + (x - WIDTH / 2) * 0.35, HEIGHT), (208, 196, 130), 2)


def _driveway(image, rng):
    _tree(image, 74, 190, 84, rng)
    _tree(image, 596, 184, 56, rng)
    _box(image, 190, 88, 520, 186, (224, 210, 182))
    _shape(image, [(172, 90), (226, 34), (484, 34), (538, 90)], (116, 72, 62))
    _window(image, 214, 112, 50, 40)
    _box(image, 298, 114, 332, 186, (66, 92, 84))
    _box(image, 376, 112, 496, 186, (240, 238, 232))
    for y in range(124, 186, 14):
        _stroke(image, (376, y), (496, y), (196, 194, 188), 1)
    _shape(image, [(376, 187), (496, 187), (560, 228), (366, 228)], (128, 126, 124))
    for x in range(192, 290, 14):
        _disc(image, x, 182, 13, (52, 98 + x % 17, 50))
    _street(image, 226)


def scene(camera):
    """The camera's empty view."""
    rng = np.random.default_rng(list(camera.encode()))
    sky = np.linspace((132, 176, 222), (250, 250, 240), HEIGHT)
    image = np.repeat(sky[:, np.newaxis], WIDTH, axis=1).astype(np.uint8)
    _box(image, 0, 150, WIDTH, HEIGHT, GRASS)
    {"gate": _gate, "yard": _yard, "driveway": _driveway}[camera](image, rng)
    grain = sum(
        cv2.resize(rng.normal(0, 0.022, (HEIGHT // cell, WIDTH // cell)), (WIDTH, HEIGHT))
        for cell in (2, 6, 40)
    )
    grain[:150] *= 0.3
    return (image * (1 + grain[..., np.newaxis])).clip(0, 255).astype(np.uint8)


def _walker(image, actor, progress):
    x, y = WIDTH / 2 + actor.heading * (progress - 0.5) * (WIDTH + 16), actor.ground_y
    swing = 17 * math.sin((progress - 0.5) * 50)
    sleeve = tuple(0.7 * channel for channel in actor.colour)
    for side in (-1, 1):
        _stroke(image, (x + side * 3, y - 44), (x + side * (swing + 3), y - 3), DARK, 8)
    _stroke(image, (x, y - 70), (x - swing * 0.8, y - 44), sleeve, 6)
    _stroke(image, (x, y - 68), (x, y - 48), actor.colour, 19)
    _stroke(image, (x, y - 70), (x + swing * 0.8, y - 44), sleeve, 6)
    _disc(image, x - actor.heading, y - 89, 9, (62, 42, 30))
    _disc(image, x + actor.heading * 2, y - 86, 7, SKIN)


def _car(image, actor, progress):
    x, y = WIDTH / 2 + actor.heading * (progress - 0.5) * (WIDTH + 170), actor.ground_y

    def part(colour, *corners):
        _shape(image, [(x + actor.heading * dx, y - dy) for dx, dy in corners], colour)

    roof = (-66, 44), (-46, 68), (22, 68), (50, 44)
    part(actor.colour, (-92, 12), (-94, 38), *roof, (88, 36), (94, 12))
    part((52, 72, 92), (-56, 44), (-42, 63), (-14, 63), (-14, 44))
    part((52, 72, 92), (-9, 44), (-9, 63), (19, 63), (41, 44))
    part((255, 240, 190), (80, 34), (89, 33), (91, 26), (80, 27))
    for dx in (-56, 56):
        _disc(image, x + dx, y - 14, 15, DARK)
        _disc(image, x + dx, y - 14, 7, (190, 192, 198))


def _write_video(path, camera, first_s):
    rng, view = np.random.default_rng(first_s), scene(camera)
    noise = rng.integers(-2, 3, (7, HEIGHT, WIDTH, 1))
    views = list((view + noise).clip(0, 255).astype(np.uint8))
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, width=WIDTH, height=HEIGHT, thread_count=1)
        stream.cctx.options = {"preset": "ultrafast", "crf": "27", "g": str(2 * FPS)}
        for number in range(FILE_S * FPS):
            time_s, image = first_s + number / FPS, views[number % len(views)].copy()
            for actor in ACTORS[camera]:
                if actor.start_s <= time_s < actor.end_s:
                    draw = _walker if actor.label == "person" else _car
                    draw(image, actor, actor.progress(time_s))
            planes = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode(None))


def make_archive(folder):
    """Write `videos/<camera>/<time>.mp4` and `truth.csv`, whose paths start at the folder."""
    folder, files, truth = Path(folder), [], []
    for camera, starts_s in FILE_STARTS_S.items():
        for first_s in starts_s:
            uri = f"videos/{camera}/{START + timedelta(seconds=first_s):%Y%m%dT%H%M%SZ}.mp4"
            files.append((folder / uri, camera, first_s))
            for actor in ACTORS[camera]:
                span = max(actor.start_s - first_s, 0), min(actor.end_s - first_s, FILE_S)
                if span[0] < span[1]:
                    truth.append((uri, *span, actor.label))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(_write_video, *zip(*files, strict=True)))
    with (folder / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("uri", "start_s", "end_s", "label"), *truth])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m tests.demo_archive DIR")
    make_archive(sys.argv[1])
