"""Sparse fetches against PyAV decoding the file from the start."""

import av
import numpy as np
import pytest

from dpa.storage.local import LocalStore
from dpa.video.access import Video, open_video
from dpa.video.reader import RangeReader
from dpa.video.shelf import Shelf
from dpa.video.sweep import NoKeyframe, sweep
from tests import clips

CONTAINERS = {
    "libx264": ["mp4", "matroska", "mpegts", "h264", "avi", "flv", "mpeg"],
    "libx265": ["mp4", "matroska", "mpegts", "hevc"],
    "mpeg4": ["mp4", "avi", "matroska"],
    "mpeg2video": ["mpegts", "mpeg", "matroska"],
    "libvpx-vp9": ["webm"],
    "mjpeg": ["avi", "mov"],
    "wmv2": ["asf"],
}
KINDS = [(codec, container) for codec, names in CONTAINERS.items() for container in names]


def random_file(path, codec, container, rng, seconds=8):
    gop, b_frames, is_open = rng.choice([4, 11, 20, 33, 200]), rng.integers(4), rng.integers(2)
    options = {
        "libx264": {"g": gop, "bf": b_frames, "x264-params": f"open-gop={is_open}"},
        "libx265": clips.x265(f"keyint={gop}:bframes={b_frames}:open-gop={is_open}"),
        "libvpx-vp9": {"g": gop, "deadline": "realtime", "cpu-used": 8},
        "mjpeg": {},
        "wmv2": {"g": gop},
    }.get(codec, {"g": gop, "bf": min(b_frames, 2)})
    data = clips.encode(
        clips.pictures(seconds, [(0, seconds)], seed=int(rng.integers(100))),
        container,
        codec,
        {key: str(value) for key, value in options.items()},
        pixel_format="yuvj420p" if codec == "mjpeg" else "yuv420p",
    )
    return clips.save(path, data)


def decode_all(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray().tobytes() for frame in container.decode(video=0)]


def reader_of(path):
    return RangeReader(LocalStore(), LocalStore().stat(str(path)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("codec", "container"), KINDS)
def test_sparse_fetches_equal_sequential_decoding(tmp_path, codec, container, seed):
    rng = np.random.default_rng([seed, KINDS.index((codec, container))])
    path = random_file(tmp_path / "clip", codec, container, rng)
    expected, reader, surveyed = decode_all(path), reader_of(path), {}
    index, losses, _ = sweep(
        reader, 1.5, lambda packet, frame, _: surveyed.update({packet: frame.to_ndarray()})
    )
    assert (len(index.times_s), losses, index.damage_s()) == (len(expected), [], None)
    assert index.header.duration_s == pytest.approx(8, abs=0.25)
    for packet, picture in surveyed.items():
        assert picture.tobytes() == expected[index.frame_of[packet]]
    seen_s = np.sort(index.packets["time_s"][list(surveyed)])
    assert np.diff([0, *seen_s, index.header.duration_s]).max() < 1.9

    video = Video(reader, index)
    for _ in range(15):
        wanted = rng.integers(len(expected), size=rng.integers(1, 5))
        fetched = {n: frame.to_ndarray().tobytes() for n, frame in video.frames(wanted)}
        assert fetched == {n: expected[n] for n in wanted}


@pytest.mark.parametrize(("codec", "container"), KINDS)
def test_parts_add_up_to_the_whole(tmp_path, codec, container):
    rng = np.random.default_rng(KINDS.index((codec, container)))
    path = random_file(tmp_path / "clip", codec, container, rng, seconds=12)
    expected, size, offset_s = decode_all(path), path.stat().st_size, 0.0
    for part in range(3):
        reader = reader_of(path)
        try:
            index, losses, _ = sweep(reader, span=range(size * part // 3, size * (part + 1) // 3))
        except NoKeyframe:
            continue
        assert (losses, index.damage_s()) == ([], None)
        wanted = rng.integers(len(index.times_s), size=3)
        for number, frame in Video(reader, index).frames(wanted):
            shown = expected.index(frame.to_ndarray().tobytes())
            assert shown / clips.FPS == pytest.approx(offset_s + index.times_s[number], abs=0.35)
        offset_s += index.header.duration_s
    assert offset_s == pytest.approx(12, abs=0.35)


def test_intra_refresh_is_decoded_from_the_start(tmp_path):
    options = {"x264-params": "intra-refresh=1", "bf": "0", "g": "10"}
    data = clips.encode(clips.pictures(8, [(0, 8)]), "mpegts", options=options)
    path = clips.save(tmp_path / "clip.ts", data)
    expected = decode_all(path)
    with open_video(path) as video:
        for number in (70, 31, 50):
            [(_, frame)] = video.frames([number])
            assert frame.to_ndarray().tobytes() == expected[number]
        assert video.index.damage_s() is None


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_a_fetch_reads_and_decodes_only_its_gop(tmp_path, container):
    frames = clips.pictures(60, [(0, 60)], size=(320, 192))
    path = clips.save(tmp_path / "clip", clips.encode(frames, container, options={"crf": "12"}))
    index, _, decoded = sweep(reader_of(path), 2.0, lambda *_: None)
    assert decoded == 30
    reader = reader_of(path)
    video = Video(reader, index)
    useful = np.ones(600, bool)
    for number in (405, 412, 418):
        assert next(video.frames([number], useful))[1] is not None
    assert video.packets_decoded <= 20
    assert reader.bytes_read < path.stat().st_size / 30 + 200_000 < path.stat().st_size / 4


def test_pictures_follow_rotation_and_pixel_shape(tmp_path):
    upright = next(clips.pictures(1, [(0, 1)]))
    stored = np.ascontiguousarray(np.rot90(upright, -1)[:, ::2])

    def prepare(_, stream):
        stream.cctx.sample_aspect_ratio = 2
        stream.set_display_rotation(90)

    path = clips.save(tmp_path / "clip.mp4", clips.encode([stored] * 3, prepare=prepare))
    with open_video(path) as video:
        [(_, picture)] = video.pictures([1], 10**6)
    assert picture.shape == upright.shape
    assert np.abs(picture.astype(int) - upright).mean() < 5


def test_a_full_shelf_gives_back_what_it_was_given(monkeypatch):
    monkeypatch.setattr("dpa.video.shelf._IN_MEMORY", 1000)
    pictures = np.random.default_rng(0).integers(256, size=(9, 10, 10, 3), dtype=np.uint8)
    shelf = Shelf()
    for number, picture in enumerate(pictures):
        shelf[number] = picture
    assert all((shelf[number] == pictures[number]).all() for number in (8, 0, 5, 3, 7))
    shelf.close()
