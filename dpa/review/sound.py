"""A clip's sound as AAC, since MP4 and browsers take few of the codecs that cameras use."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from dpa.review.cuts import Cut
from dpa.video.container import seek_before, video_stream
from dpa.video.index import PacketIndex

_SPEECH_RATE, _FULL_RATE = 16_000, 48_000
_INTERLEAVE_S = 2.0  # how far from its pictures a file may store its sound
_JITTER_S = 0.1  # a smaller slip in the timestamps is no gap


def sound_packets(cuts: Sequence[Cut], output: OutputContainer) -> Iterator[av.Packet]:
    """Add a mono track to `output`, if any source has sound. What cannot be read is silent."""
    if not (own_rate := next(filter(None, map(_rate_of, cuts)), 0)):
        return iter(())
    rate = _SPEECH_RATE if own_rate <= _SPEECH_RATE else _FULL_RATE
    stream = output.add_stream("aac", rate, layout="mono")
    stream.cctx.options = {"aac_coder": "fast"}

    def packets() -> Iterator[av.Packet]:
        written = 0
        for samples in (samples for cut in cuts for samples in _samples(cut, rate)):
            frame = av.AudioFrame.from_ndarray(samples[np.newaxis], "fltp", "mono")
            frame.sample_rate, frame.pts, frame.time_base = rate, written, Fraction(1, rate)
            written += len(samples)
            yield from stream.encode(frame)
        yield from stream.encode(None)

    return packets()


def _track(source: InputContainer) -> av.AudioStream | None:
    return next((stream for stream in source.streams.audio if stream.cctx), None)


def _rate_of(cut: Cut) -> int:
    with cut.container() as source:
        return track.cctx.rate or 1 if (track := _track(source)) and cut.end_s > cut.start_s else 0


def _samples(cut: Cut, rate: int) -> Iterator[np.ndarray]:
    span, pieces = (cut.start_s, cut.end_s), iter(list[tuple[float, np.ndarray]]())
    with cut.container() as source:
        if track := _track(source):
            pieces = _decoded(_timed(source, track, cut.video.index, *span), track, rate)
        yield from _continuous(pieces, *span, rate)


def _timed(
    source: InputContainer, track: av.AudioStream, index: PacketIndex, start_s: float, end_s: float
) -> Iterator[tuple[float, av.Packet]]:
    """Sound packets on the index's clock, which each keyframe ties to the file's own."""
    pictures = video_stream(source)
    keyframes = index.packets[index.entries[:-1]]
    keyframe_s = dict(zip(keyframes["position"], keyframes["time_s"], strict=True))
    earlier = keyframes["position"][keyframes["time_s"] <= start_s - _INTERLEAVE_S]
    seek_before(source, pictures, int(earlier[-1]) + 1 if len(earlier) else 0)
    if not len(earlier):
        with suppress(av.FFmpegError):
            source.seek(0)
    shift_s: float | None = None
    waiting: list[tuple[float, av.Packet]] = []
    with suppress(av.FFmpegError, IndexError):
        for packet in source.demux(pictures, track):
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is None or not packet.size:
                continue
            stamp_s = float(stamp * packet.time_base)
            if packet.stream_index == track.index:
                waiting.append((stamp_s, packet))
            elif packet.is_keyframe and packet.pos in keyframe_s:
                shift_s = keyframe_s[packet.pos] - stamp_s
            if shift_s is None:
                continue
            if packet.stream_index != track.index and stamp_s + shift_s > end_s + _INTERLEAVE_S:
                return
            for stamp_s, sound in waiting:
                if start_s - _INTERLEAVE_S <= stamp_s + shift_s < end_s:
                    yield stamp_s + shift_s, sound
            waiting.clear()


def _decoded(
    packets: Iterator[tuple[float, av.Packet]], track: av.AudioStream, rate: int
) -> Iterator[tuple[float, np.ndarray]]:
    resampler = av.AudioResampler("fltp", "mono", rate)
    track.cctx.flush_buffers()
    for time_s, packet in packets:
        with suppress(av.FFmpegError, ValueError):
            for frame in track.decode(packet):
                frame.pts = None
                for resampled in resampler.resample(frame):
                    yield time_s, np.nan_to_num(resampled.to_ndarray()[0])
                    time_s += resampled.samples / rate


def _continuous(
    pieces: Iterator[tuple[float, np.ndarray]], start_s: float, end_s: float, rate: int
) -> Iterator[np.ndarray]:
    """Exactly the span's samples, with silence in the gaps."""

    def silence(count: int) -> Iterator[np.ndarray]:
        for done in range(0, count, rate):
            yield np.zeros(min(rate, count - done), np.float32)

    written, total = 0, round((end_s - start_s) * rate)
    for time_s, samples in pieces:
        ahead = min(round((time_s - start_s) * rate), total) - written
        if written and abs(ahead) < _JITTER_S * rate:
            ahead = 0
        yield from silence(ahead)
        written += max(ahead, 0)
        if len(kept := samples[max(-ahead, 0) :][: total - written]):
            written += len(kept)
            yield kept
    yield from silence(total - written)
