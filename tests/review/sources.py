"""Videos whose frames show their own number, and results that point at them."""

import json
import re
from fractions import Fraction

import av
import numpy as np

from dpa.archive.period import Period
from dpa.review.build import write_report
from dpa.settings import Settings
from dpa.storage.local import LocalStore
from tests.results import sample

FPS, SECONDS, WIDTH, HEIGHT = 10, 12, 256, 144
BEEP_S = (5.0, 5.5)
_BITS = 8
_SOUND_RATE = 8000


def numbered_picture(number):
    """Bars of the number's bits over a grey floor, with a red patch at the bottom left."""
    picture = np.full((HEIGHT, WIDTH, 3), 110, np.uint8)
    bits = (number >> np.arange(_BITS)) & 1
    picture[: HEIGHT // 2] = np.repeat(bits * 255, WIDTH // _BITS)[:, np.newaxis]
    picture[-HEIGHT // 4 :, : WIDTH // 4] = (220, 0, 0)
    return picture


def number_in(picture):
    """The number of an upright picture of any size."""
    height, width = picture.shape[:2]
    red, green, _ = picture[int(0.88 * height), width // 8]
    assert red > 180 and green < 60, "the picture is not upright"
    columns = ((np.arange(_BITS) + 0.5) * width / _BITS).astype(int)
    return int((picture[height // 4, columns, 1] > 128) @ (1 << np.arange(_BITS)))


def write_source(
    path, codec="libx264", sound=None, turned=False, squeezed=False, first=0, **options
):
    """Keyframes every 2 s. `turned` and `squeezed` store it so that players must restore it."""

    def stored(number):
        picture = numbered_picture(first + number)[:, :: 1 + squeezed]
        return np.ascontiguousarray(np.rot90(picture, -turned))

    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        height, width = stored(0).shape[:2]
        stream = file.add_stream(codec, FPS, width=width, height=height, gop_size=2 * FPS)
        stream.cctx.pix_fmt = options.pop("pix_fmt", "yuv420p")
        stream.cctx.options = ({"sc_threshold": "0"} if codec == "libx264" else {}) | options
        if turned:
            stream.set_display_rotation(90)
        if squeezed:
            stream.cctx.sample_aspect_ratio = Fraction(2)
        track = sound and file.add_stream(sound, _SOUND_RATE, layout="mono")
        for number in range(SECONDS * FPS):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(stored(number), "rgb24")))
            if track:
                file.mux(track.encode(_sound(number)))
        for encoder in filter(None, (stream, track)):
            file.mux(encoder.encode(None))
    return path


def _sound(number):
    count = _SOUND_RATE // FPS
    times_s = (number * count + np.arange(count)) / _SOUND_RATE
    tone = np.sin(2 * np.pi * 440 * times_s) * ((times_s >= BEEP_S[0]) & (times_s < BEEP_S[1]))
    frame = av.AudioFrame.from_ndarray((tone[np.newaxis] * 20_000).astype(np.int16), "s16", "mono")
    frame.sample_rate, frame.pts = _SOUND_RATE, number * count
    return frame


def rows_for(path, recorded_at, *spans, camera="gate", store=None, **columns):
    """A scanned source whose events are best seen 1 s in, with a box and a focus."""
    version = (store or LocalStore()).stat(str(path)).version
    rows = sample.video("", recorded_at, *spans, duration_s=SECONDS, content_version=version)
    rows["videos"][0] |= columns
    for event, box in zip(rows["events"], rows["detections"], strict=True):
        event |= {"focus_x": 0.05, "focus_y": 0.8, "focus_w": 0.15, "focus_h": 0.15}
        event["best_s"] = box["time_s"] = event["start_s"] + 1
        box |= {"score": 0.9, "x": 0.5, "y": 0.6, "w": 0.25, "h": 0.3}
    for row in (row for table in rows.values() for row in table):
        row |= {"uri": str(path), "camera": camera}
    return rows


def report_of(folder, *videos, clips=False, settings=None, **period):
    """Commit these rows to `folder/out`, and report on them in `folder/report`."""
    sample.commit(sample.new_folder(folder / "out"), *videos)
    settings = settings or Settings(workers=1)
    return write_report(
        folder / "out", folder / "report", settings, Period.parse(**period), (), clips
    )


def data_of(page):
    """With its tables as rows, and each event's media as paths."""
    data = json.loads(re.search(r"^const report = (.*);$", page.read_text(), re.MULTILINE)[1])
    for name in ("videos", "events"):
        columns = data[name]["columns"]
        cells = ([own[0][n] for n in own[1]] if own[1:] else own[0] for own in columns.values())
        data[name] = [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
    for number, event in enumerate(data["events"], 1):
        for kind in ("picture", "crop", "before"):
            if event.pop(kind):
                event[kind] = data["mediaNames"][kind].replace("#", f"{number:06}")
    return data


# What recorders write: the file's name, how it is made, and whether its pictures can be copied.
KINDS = {
    "b-frames.mp4": ({}, True),
    "open-gop.mp4": ({"x264-params": "open-gop=1:b-adapt=0:bframes=2"}, False),
    "turned.mp4": ({"turned": True}, True),
    "squeezed.mp4": ({"squeezed": True}, True),
    "aac.mkv": ({"sound": "aac"}, True),
    "g711.mov": ({"sound": "pcm_alaw"}, True),
    "stream.ts": ({"sound": "aac"}, True),
    "no-timestamps.h264": ({}, True),
    "no-display-times.avi": ({}, True),
    "vp9.webm": ({"codec": "libvpx-vp9", "deadline": "realtime", "cpu-used": "8"}, True),
    "ten-bit.mkv": ({"pix_fmt": "yuv420p10le"}, False),
    "turned-mpeg4.mov": ({"codec": "mpeg4", "turned": True, "sound": "pcm_mulaw"}, False),
    "mjpeg.avi": ({"codec": "mjpeg", "pix_fmt": "yuvj420p", "sound": "pcm_alaw"}, False),
}
