import av
import numpy as np
import pytest

from dpa.review.media import SourceJob, Subject, render_source
from dpa.review.scanned import Scanned
from dpa.settings import S3Settings
from dpa.storage.local import LocalStore
from tests.review.sources import BEEP_S, FPS, KINDS, SECONDS, number_in, write_source


def clips_of(source, folder, *spans, padding_s=1.0):
    subjects = [Subject(n, start, end, start, None, []) for n, (start, end) in enumerate(spans)]
    (folder / "clips").mkdir()
    file = Scanned(str(source), LocalStore().stat(str(source)).version)
    made = render_source(SourceJob(file, subjects, folder, padding_s, S3Settings())).values()
    return list(zip([media.clip for media in made], sorted(folder.glob("clips/*")), strict=True))


def frames_of(path):
    """Each frame's time and number, as a player would show it."""
    with av.open(str(path)) as file:
        return [
            (
                frame.time,
                number_in(np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)),
            )
            for frame in file.decode(video=0)
        ]


def beep_of(path):
    with av.open(str(path)) as file:
        frames = list(file.decode(audio=0))
        assert file.streams.audio[0].cctx.name == "aac"
    samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    loud = np.flatnonzero(np.abs(samples) > 0.3)
    return frames[0].time + loud[[0, -1]] / frames[0].sample_rate


@pytest.mark.parametrize("name", KINDS)
def test_a_clip_holds_its_event_and_padding(sources, name, tmp_path):
    how, can_copy = KINDS[name]
    spans = [(4.3, 6.5), (0.2, 1.0), (4.9, 5.0), (10.5, SECONDS)]
    expected = [range(33, 75), range(0, 20), range(39, 60), range(95, 120)]
    for (clip, path), frames in zip(
        clips_of(sources[name], tmp_path, *spans), expected, strict=True
    ):
        times_s, numbers = zip(*frames_of(path), strict=True)
        assert numbers[: len(frames)] == tuple(frames)
        assert len(numbers) <= len(frames) + 3  # B-frames need a few later ones
        assert times_s[: len(frames)] == pytest.approx(np.arange(len(frames)) / FPS, abs=2e-3)
        assert clip[:3] == pytest.approx((frames.start / FPS, frames.stop / FPS, can_copy))
        if "sound" in how and BEEP_S[0] * FPS in frames:
            assert beep_of(path) + clip.start_s == pytest.approx(BEEP_S, abs=0.03)


def test_a_copy_keeps_the_pictures_bit_for_bit(sources, tmp_path):
    [(_, path)] = clips_of(sources["b-frames.mp4"], tmp_path, (5, 7))
    with av.open(str(path)) as clip, av.open(str(sources["b-frames.mp4"])) as source:
        copied = [bytes(packet) for packet in clip.demux(video=0) if packet.size]
        assert copied == [bytes(packet) for packet in source.demux(video=0)][40 : 40 + len(copied)]


def test_pictures_and_sound_are_found_after_the_clock_restarts(sources, tmp_path):
    twice = tmp_path / "twice.ts"
    twice.write_bytes(2 * sources["stream.ts"].read_bytes())
    [(clip, path)] = clips_of(twice, tmp_path, (SECONDS + 4, SECONDS + 7), padding_s=0)
    assert [number for _, number in frames_of(path)][:30] == list(range(40, 70))
    assert beep_of(path) + clip.start_s - SECONDS == pytest.approx(BEEP_S, abs=0.03)


def test_a_long_hidden_lead_in_is_encoded_away(tmp_path, monkeypatch):
    monkeypatch.setattr("dpa.review.clips._LONGEST_LEAD_IN_S", 5)
    source = write_source(tmp_path / "one-keyframe.mp4", g="1000")
    (near, _), (far, path) = clips_of(source, tmp_path, (3, 4), (9, 10))
    assert near.is_copy and not far.is_copy
    assert [number for _, number in frames_of(path)] == list(range(80, 110))


def test_damaged_frames_are_left_out_and_counted(sources, tmp_path):
    data = bytearray(sources["b-frames.mp4"].read_bytes())
    with av.open(str(sources["b-frames.mp4"])) as file:
        for packet in list(file.demux(video=0))[40:60]:
            data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    (source := tmp_path / "hole.mp4").write_bytes(data)
    [(clip, path)] = clips_of(source, tmp_path, (3, 7))
    assert clip.damaged_frames == 20
    assert frames_of(path) == [
        (pytest.approx(number / FPS - 2), number) for number in [*range(20, 40), *range(60, 80)]
    ]
