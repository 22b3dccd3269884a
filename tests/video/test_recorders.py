"""The ways recorders write files, each with the same two events."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

import dpa
from dpa.video.access import open_video
from tests import clips
from tests.run.inline import scan_rows

EVENTS = [(3, 7), (13, 17)]


def frames(**options):
    return list(clips.pictures(20, EVENTS, **options))


def two_streams(second_size=(160, 96), stamp=lambda number: number, container="mpegts"):
    first = clips.encode(frames()[:100], container)
    return first + clips.encode(frames(size=second_size)[100:], container, stamp=stamp)


def variable_rate():
    kept = [n for n in range(200) if n % 4 == 0 or 25 < n < 75 or n == 199]
    every = frames()
    return clips.encode([every[n] for n in kept], "matroska", stamp=kept.__getitem__)


def with_audio_first():
    source = av.open(clips.io.BytesIO(clips.encode(frames(), "matroska")))
    file = clips.io.BytesIO()
    with source, av.open(file, "w", "matroska") as output:
        audio = output.add_stream("pcm_s16le", 8000, layout="mono")
        video = output.add_stream_from_template(source.streams.video[0])
        for second in range(24):  # the sound outlasts the picture
            sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
            sound.sample_rate, sound.pts, sound.time_base = 8000, second * 8000, Fraction(1, 8000)
            output.mux(audio.encode(sound))
        for packet in source.demux():
            if packet.size:
                packet.stream = video
                output.mux(packet)
    return file.getvalue()


def with_bad_tag():
    data = clips.encode(
        frames(), "avi", "mpeg4", prepare=lambda o, _: o.metadata.update(title="QQQ")
    )
    return data.replace(b"QQQ", b"\xff\xfe\xc3")


def dahua():
    """The layout that FFmpeg's DHAV demuxer reads; not a real recorder's file."""
    raw = clips.encode(frames(), "h264", options={"bf": "0"})
    extension = bytes([0x80, 0, 160 // 8, 96 // 8, 0x81, 0, 0x08, clips.FPS])
    chunks = []
    with av.open(clips.io.BytesIO(raw)) as source:
        for number, packet in enumerate(p for p in source.demux() if p.size):
            kind, length = 0xFD if packet.is_keyframe else 0xFC, 40 + packet.size
            date = 26 << 26 | 12 << 22 | 1 << 17 | 8 << 12 | number // clips.FPS
            head = struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, length, date, number * 100, 8)
            chunks += [head, extension, bytes(packet), b"dhav", struct.pack("<I", length)]
    return b"".join(chunks)


KINDS = {
    "Dahua": dahua,
    "late start": lambda: clips.encode(frames(), "mpegts", stamp=lambda n: n + 6000),
    "late start in Matroska": lambda: clips.encode(frames(), "matroska", stamp=lambda n: n + 600),
    "late start in MP4": lambda: clips.encode(frames(), stamp=lambda n: n + 600),
    "timestamps that wrap": lambda: clips.encode(frames(), "mpegts", stamp=lambda n: n + 954_340),
    "clock reset": two_streams,
    "clock set forward": lambda: two_streams(stamp=lambda n: n + 36_000),
    "program stream set forward": lambda: two_streams(stamp=lambda n: n + 36_000, container="mpeg"),
    "size change": lambda: two_streams((320, 192), lambda n: n + 100),
    "variable rate": variable_rate,
    "packets without timestamps": lambda: clips.encode(frames(), "mpeg", options={"bf": "0"}),
    "raw H.264": lambda: clips.encode(frames(), "h264"),
    "raw H.265": lambda: clips.encode(frames(), "hevc", "libx265", clips.x265("keyint=20")),
    "one keyframe": lambda: clips.encode(frames(), options={"g": "1000"}),
    "open GOPs": lambda: clips.encode(frames(), options={"x264-params": "open-gop=1"}),
    "interlaced": lambda: clips.encode(frames(), "mpegts", options={"flags": "+ildct+ilme"}),
    "ten bits": lambda: clips.encode(frames(), "matroska", pixel_format="yuv420p10le"),
    "fragments": lambda: clips.encode(frames(), muxer={"movflags": "frag_keyframe+empty_moov"}),
    "unfinished Matroska": lambda: clips.encode(frames(), "matroska", muxer={"live": "1"}),
    "motion JPEG": lambda: clips.encode(frames(), "avi", "mjpeg", pixel_format="yuvj420p"),
    "audio first": with_audio_first,
    "bad tag": with_bad_tag,
}


@pytest.mark.filterwarnings("error")  # a partial video warns
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_the_same_events(tmp_path, kind):
    path = clips.save(tmp_path / "门口 é 100%+#.MKV", KINDS[kind]())
    assert clips.spans(dpa.scan_video(path)) == pytest.approx(np.array(EVENTS), abs=0.6)
    with open_video(path) as video:
        assert video.index.header.duration_s == pytest.approx(20, abs=0.35)


def test_a_gop_too_long_to_hold_is_read_in_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("dpa.video.runs._MAX_RUN_PACKETS", 37)
    path = clips.save(tmp_path / "clip.mp4", KINDS["one keyframe"]())
    assert clips.spans(dpa.scan_video(path)) == pytest.approx(np.array(EVENTS), abs=0.6)


def test_a_time_lapse_gives_one_event_and_admits_its_gaps(tmp_path):
    data = clips.encode(clips.pictures(4, [(1, 2)]), stamp=lambda number: 50 * number)
    rows = scan_rows(clips.save(tmp_path / "clip.mp4", data))
    assert [(e["start_s"], e["end_s"]) for e in rows["events"]] == pytest.approx(
        np.array([(48, 97)]), abs=1
    )
    assert rows["videos"][0]["status"] == "ok"
    assert rows["videos"][0]["covered_s"] == pytest.approx(0.8 * 195, abs=5)


def test_b_frames_around_a_long_pause_keep_their_times(tmp_path):
    data = clips.encode(frames(), "matroska", stamp=lambda n: n + 3000 * (n >= 93))
    with open_video(clips.save(tmp_path / "clip.mkv", data)) as video:
        assert video.index.times_s[[92, 93, 199]] == pytest.approx([9.2, 309.3, 319.9])


@pytest.mark.parametrize("size", [(2, 2), (16, 16), (34, 18), (640, 8)])
@pytest.mark.parametrize("count", [1, 2, 30])
def test_tiny_videos_are_scanned(tmp_path, size, count):
    grey = [np.full((size[1], size[0], 3), 90, np.uint8)] * count
    assert dpa.scan_video(clips.save(tmp_path / "clip.mp4", clips.encode(grey))) == []
