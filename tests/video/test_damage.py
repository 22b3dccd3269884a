"""Damaged and hostile files end with a truthful status."""

import socket
import struct

import av
import numpy as np
import pytest

from dpa.errors import StorageError, VideoError
from dpa.storage.local import LocalStore
from dpa.video.access import open_video
from dpa.video.reader import RangeReader
from dpa.video.sweep import sweep
from tests import clips
from tests.run.inline import scan_rows

EVENTS = [(3, 7), (13, 17), (23, 27)]
CLAIM_NO_LENGTH = ("mpegts", "fragments")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    frames = list(clips.pictures(30, EVENTS))
    files = {
        name: clips.encode(frames, name, options={"crf": "15"})
        for name in ("mp4", "matroska", "mpegts")
    }
    files["fragments"] = clips.encode(
        frames, options={"crf": "15"}, muxer={"movflags": "frag_keyframe+empty_moov"}
    )
    files["avi"] = clips.encode(frames, "avi", "mpeg4")
    files["h265"] = clips.encode(frames, "mp4", "libx265", clips.x265("keyint=20:crf=15"))
    index_first = tmp_path_factory.mktemp("whole") / "clip.mp4"
    with (
        av.open(clips.io.BytesIO(files["mp4"])) as source,
        av.open(str(index_first), "w", options={"movflags": "faststart"}) as output,
    ):
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return files | {"faststart": index_first.read_bytes()}


def zeroed(data, start, stop):
    start, stop = int(start * len(data)), int(stop * len(data))
    return data[:start] + bytes(stop - start) + data[stop:]


def unread_s(rows):
    return [(row["start_s"], row["end_s"]) for row in rows["timeline"] if not row["readable"]]


@pytest.mark.parametrize("kind", ["mp4", "matroska", "mpegts", "avi", "h265", "fragments"])
def test_a_hole_is_partial_with_events_on_both_sides(tmp_path, whole, kind):
    rows = scan_rows(clips.save(tmp_path / "clip", zeroed(whole[kind], 0.38, 0.62)))
    [video] = rows["videos"]
    assert video["status"] == "partial"
    assert video["duration_s"] == pytest.approx(30, abs=0.3)
    assert 20 < video["covered_s"] < 29
    found = [(event["start_s"], event["end_s"]) for event in rows["events"]]
    assert [found[0], found[-1]] == pytest.approx(np.array([EVENTS[0], EVENTS[-1]]), abs=0.6)
    assert any(start < 14 and end > 16 for start, end in unread_s(rows))


@pytest.mark.parametrize(
    ("kind", "status"),
    [("mpegts", "ok"), ("faststart", "partial"), ("matroska", "partial"), ("avi", "partial")],
)
def test_a_file_cut_short_is_partial_if_its_header_claims_more(tmp_path, whole, kind, status):
    rows = scan_rows(clips.save(tmp_path / "clip", whole[kind][: len(whole[kind]) * 2 // 3]))
    assert rows["videos"][0]["status"] == status
    assert len(rows["events"]) == 2
    assert any(end > 29 for _, end in unread_s(rows)) == (status == "partial")


def test_a_start_in_mid_gop_is_partial(tmp_path, whole):
    with av.open(clips.io.BytesIO(whole["mpegts"])) as container:
        start = [packet.pos for packet in container.demux()][5]
    rows = scan_rows(clips.save(tmp_path / "clip.ts", whole["mpegts"][start:]))
    assert rows["videos"][0]["status"] == "partial"
    assert unread_s(rows)[0][0] == 0
    assert len(rows["events"]) == 3


@pytest.mark.parametrize("seed", range(60))
def test_random_damage_never_passes_for_quiet(tmp_path, whole, seed):
    rng = np.random.default_rng(seed)
    kind = sorted(whole)[seed % len(whole)]
    data, harm = bytearray(whole[kind]), rng.choice(["cut", "zeros", "noise", "flips"])
    start = int(rng.integers(len(data)))
    stop = min(len(data), start + int(len(data) * rng.uniform(0.002, 0.3)))
    if harm == "cut":
        del data[start:]
    elif harm == "flips":
        for position in rng.integers(len(data), size=5):
            data[position] ^= 1 << int(rng.integers(8))
    else:
        data[start:stop] = bytes(stop - start) if harm == "zeros" else rng.bytes(stop - start)
    try:
        rows = scan_rows(clips.save(tmp_path / "clip", bytes(data)))
    except VideoError:
        return  # a failed row, with a reason
    [video] = rows["videos"]
    assert video["covered_s"] <= video["duration_s"]
    assert (video["status"] == "ok") == (video["error"] is None)
    if video["status"] == "ok" and not (harm == "cut" and kind in CLAIM_NO_LENGTH):
        assert video["duration_s"] == pytest.approx(30, abs=3)
    if kind == "mpegts" and start < len(data) / 10:
        return  # offsets count from the first frame that is left
    accounted = unread_s(rows) + [(event["start_s"], event["end_s"]) for event in rows["events"]]
    for start_s, end_s in EVENTS:
        if end_s < video["duration_s"]:
            assert any(a < end_s and b > start_s for a, b in accounted), (kind, harm, start_s)


def audio_only():
    file = clips.io.BytesIO()
    with av.open(file, "w", "mp4") as output:
        stream = output.add_stream("aac", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        output.mux(stream.encode(sound) + stream.encode())
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (lambda whole: b"", "empty"),
        (lambda whole: b"<html>403 Forbidden</html>", "web page"),
        (lambda whole: whole["mp4"][:20000], "never finalised: no MP4 index"),
        (lambda whole: bytes(50000), "zeros"),
        (lambda whole: audio_only(), "only audio"),
    ],
)
def test_unreadable_files_say_why(tmp_path, whole, content, reason):
    with pytest.raises(VideoError, match=reason):
        scan_rows(clips.save(tmp_path / "clip.mp4", content(whole)))


def test_a_playlist_opens_no_other_file_or_address(tmp_path, whole):
    clips.save(tmp_path / "other.ts", whole["mpegts"])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        for name, text in {
            "a.ffconcat": f"ffconcat version 1.0\nfile {tmp_path}/other.ts\n",
            "b.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:30\n#EXTINF:30,\n{url}\n#EXT-X-ENDLIST\n",
        }.items():
            with pytest.raises(VideoError, match="playlist"):
                scan_rows(clips.save(tmp_path / name, text.encode()))
        with pytest.raises(BlockingIOError):
            server.accept()


def huge_jpeg():
    data = clips.encode(clips.pictures(1), "avi", "mjpeg", pixel_format="yuvj420p")
    data = data.replace(struct.pack(">BHH", 8, 96, 160), struct.pack(">BHH", 8, 15000, 15000))
    return data.replace(struct.pack("<II", 160, 96), struct.pack("<II", 15000, 15000))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (huge_jpeg, "8192x8192"),
        (lambda: clips.encode(clips.pictures(0.05, fps=5000), fps=5000), "frame rate"),
        (lambda: clips.encode(clips.pictures(1), "matroska", stamp=lambda n: n * 10**6), "7 days"),
    ],
)
def test_files_past_a_limit_are_refused(tmp_path, content, reason):
    with pytest.raises(VideoError, match=reason):
        scan_rows(clips.save(tmp_path / "clip", content()))


def test_an_outage_is_not_taken_for_the_end_of_the_file(tmp_path, whole, monkeypatch):
    class Failing(LocalStore):
        def read_range(self, entry, start, stop):
            if start > entry.size / 2:
                raise StorageError("connection lost")
            return super().read_range(entry, start, stop)

    monkeypatch.setattr("dpa.video.reader._LARGEST_REQUEST", 8192)
    path = clips.save(tmp_path / "clip.ts", whole["mpegts"])
    with pytest.raises(StorageError, match="connection lost"):
        sweep(RangeReader(Failing(), LocalStore().stat(str(path))))


def test_damage_between_keyframes_is_found_when_it_is_fetched(tmp_path, whole):
    with av.open(clips.io.BytesIO(whole["mp4"])) as container:
        packet = max([p for p in container.demux() if p.size][41:48], key=lambda p: p.size)
    data = bytearray(whole["mp4"])
    data[packet.pos + 5 : packet.pos + 9] = b"\0\0\x10\xff"  # a slice header that cannot be
    with open_video(clips.save(tmp_path / "clip.mp4", bytes(data))) as video:
        assert video.index.damage_s() is None
        assert [frame is None for _, frame in video.frames([40, 58, 60])] == [False, True, False]
        first_s, last_s = video.index.damage_s()
    assert 4 < first_s < 5 < last_s < 6
