"""Small generated recordings with known events."""

import io
from fractions import Fraction

import av
import cv2
import numpy as np

FPS = 10
# With the macroblock tree on, x264 writes different bytes from run to run on some processors.
X264 = {"preset": "veryfast", "sc_threshold": "0", "mbtree": "0", "threads": "1"}


def backdrop(size=(160, 96), seed=0):
    """Smooth colour with a few hard-edged things in it."""
    rng = np.random.default_rng(seed)
    picture = cv2.resize(rng.uniform(90, 170, (5, 8, 3)), size, interpolation=cv2.INTER_CUBIC)
    for _ in range(6):
        x, y = (rng.random(2) * size * (1, 0.25)).astype(int)
        picture[y : y + size[1] // 10, x : x + size[0] // 12] = rng.uniform(60, 220, 3)
    return picture


def draw_walker(picture, across, height=0.3):
    rows, columns = picture.shape[:2]
    tall = round(height * rows)
    left, top = round(across * (columns - tall / 3)), rows // 2
    picture[top : top + tall, left : left + max(2, tall // 3)] = (30, 25, 45)


def pictures(seconds, events=(), size=(160, 96), fps=FPS, effect=None, height=0.3, seed=0):
    """A walker crosses during each (start_s, end_s). `effect(picture, time_s)` comes after."""
    empty, rng = backdrop(size, seed), np.random.default_rng(seed)
    noise = rng.normal(0, 1.5, (2 * size[1], size[0], 1))
    for number in range(round(seconds * fps)):
        picture, time_s = empty.copy(), number / fps
        for start_s, end_s in events:
            if start_s <= time_s < end_s:
                draw_walker(picture, 0.1 + 0.8 * (time_s - start_s) / (end_s - start_s), height)
        if effect:
            picture = effect(picture, time_s)
        yield (picture + noise[rng.integers(size[1]) :][: size[1]]).clip(0, 255).astype(np.uint8)


def encode(
    frames,
    container="mp4",
    codec="libx264",
    options=None,
    fps=FPS,
    pixel_format="yuv420p",
    stamp=lambda number: number,
    muxer=None,
    prepare=None,
):
    """The bytes of a file. `prepare(output, stream)` may add tags or other streams."""
    file = io.BytesIO()
    with av.open(file, "w", container, options=muxer or {}) as output:
        defaults = {"libx264": X264, "libx265": {}, "libvpx-vp9": {}}.get(
            codec, {"qmin": "3", "qmax": "3"}
        )
        stream = output.add_stream(codec, fps, defaults | {"g": str(2 * fps)} | (options or {}))
        for number, picture in enumerate(frames):
            if not number:
                stream.cctx.height, stream.cctx.width = picture.shape[:2]
                stream.cctx.pix_fmt = pixel_format
                if prepare:
                    prepare(output, stream)
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = stamp(number), Fraction(1, fps)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


def x265(parameters):
    quiet = "scenecut=0:log-level=none:pools=none:frame-threads=1"
    return {"preset": "ultrafast", "x265-params": f"{parameters}:{quiet}"}


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def spans(events):
    return np.array([(event.start_s, event.end_s) for event in events]).reshape(-1, 2)
