"""Dividing videos into waves, and a wave into the pieces and tasks of the pipeline."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain, groupby, pairwise

from dpa.archive.recording import Recording
from dpa.identity import digest
from dpa.pieces import Piece
from dpa.question import unspent
from dpa.results.attempts import Standing
from dpa.results.filing import Filed
from dpa.settings import Settings

TRIAL_VIDEOS = 6

_STRETCHES_A_CORE = 8  # at least, so that the cores finish together
_USUAL_BYTES_A_SECOND = 250e3  # for a video whose length nothing tells
_SMALLEST_TASK = 1 / 200  # of a core's work: a Spark task costs 0.03 s in itself
_LARGEST_TASK = 2e9  # about a gigabyte of video, so that a cluster that grows finds tasks waiting
# A shard becomes one file for each table and date. Resolving this much takes a few seconds.
_SHARD_VIDEOS, _SHARD_BYTES, _SMALLEST_SHARD = 250, 5e9, 50


def into_waves(recordings: Iterable[Recording], settings: Settings) -> list[list[Recording]]:
    """In order of time across all cameras, so that a stopped run leaves a clear edge."""

    def order(each: Recording) -> tuple[float, str, str]:
        return (
            each.recorded_at.timestamp() if each.recorded_at else math.inf,
            each.camera,
            each.entry.uri,
        )

    waves: list[list[Recording]] = []
    size = 0
    for recording in sorted(recordings, key=order):
        size += recording.entry.size
        if not waves or len(waves[-1]) >= settings.wave_videos or size > settings.wave_gb * 1e9:
            waves.append([])
            size = recording.entry.size
        waves[-1].append(recording)
    return waves


def share_calls(waves: list[list[Recording]], looks: Mapping[str, int], budget: int) -> list[int]:
    """A counted budget less the stored looks, divided half by bytes and half by videos.

    Lengths are not known yet. `looks` has the URIs that may make calls.
    """
    sizes = {
        each.entry.uri: each.entry.size
        for wave in waves
        for each in wave
        if each.entry.uri in looks
    }
    mean = 1 + sum(sizes.values()) // max(len(sizes), 1)
    weights = {uri: size + mean for uri, size in sizes.items()}
    reached = [
        0,
        *accumulate(sum(weights.get(each.entry.uri, 0) for each in wave) for wave in waves),
    ]
    total = max(reached[-1], 1)
    left = unspent(
        budget, sum(looks.values()), sum(weights[uri] for uri in looks if looks[uri]) / total
    )
    return [stop - start for start, stop in pairwise(left * weight // total for weight in reached)]


def piece_of(recording: Recording, standings: Sequence[Standing] = ()) -> Piece:
    entry = recording.entry
    attempts = [attempt for both in standings for attempt in both if attempt.video_id]
    same = (attempt.content for attempt in attempts if attempt.content_version == entry.version)
    return Piece(
        entry.uri,
        recording.camera,
        entry.size,
        entry.version,
        entry.unreadable,
        recording.recorded_at.timestamp() if recording.recorded_at else None,
        recording.time_source,
        recording.path_time.timestamp() if recording.path_time else None,
        recording.recorded_at.timestamp() if recording.recorded_at and recording.is_end else None,
        video_id=next((a.video_id for a in attempts), None) or digest(entry.uri, entry.version),
        content=next(same, None) or digest(entry.version)[:10],
        filed=[Filed(shown.find, shown.dt, shown.has_result) for shown, _ in standings],
        is_fresh=True,
        inherited={shown.find: shown.inherited for shown, _ in standings if shown.inherited},
    )


def with_trials(pieces: list[Piece], asking: Sequence[int]) -> list[Piece]:
    """Mark a few from across the wave, of those whose numbers are given."""
    chosen = set(asking[:: len(asking) // TRIAL_VIDEOS]) if len(asking) > TRIAL_VIDEOS else ()
    return [replace(piece, is_trial=number in chosen) for number, piece in enumerate(pieces)]


def into_tasks(pieces: Sequence[Piece], part_s: float, cores: int) -> list[Piece]:
    """Number the stretches, largest first, their tasks, and the shards.

    A stretch is about `part_s` of one camera's consecutive files, or less in a small wave.
    """
    mean = sum(piece.size for piece in pieces) / len(pieces)
    most = 2 * mean * len(pieces) / (cores * _STRETCHES_A_CORE)

    def weight(stretch: Iterable[Piece]) -> float:
        return sum(piece.size + mean for piece in stretch)  # every file has a fixed cost too

    stretches: list[list[Piece]] = []
    for _, own in groupby(sorted(pieces, key=lambda p: p.order), lambda p: p.camera):
        files, length_s, held = list(own), math.inf, 0.0
        for piece, following in pairwise([*files, files[-1]]):
            own_s = (following.recorded_s or 0) - (piece.recorded_s or math.inf)
            own_s = own_s if 0 < own_s <= part_s else piece.size / _USUAL_BYTES_A_SECOND
            length_s, held = length_s + own_s, held + weight([piece])
            if length_s > part_s or held > most:
                stretches.append([])
                length_s, held = own_s, weight([piece])
            stretches[-1].append(piece)
    stretches.sort(key=weight, reverse=True)
    # Bytes say little of the work, so the last few are halved for the cores to finish together.
    halves = ((own[: len(own) // 2], own[len(own) // 2 :]) for own in stretches[-2 * cores :])
    stretches[-2 * cores :] = sorted(filter(None, chain(*halves)), key=weight, reverse=True)
    numbered, task, room = list[Piece](), -1, 0.0
    remaining = total = weight(pieces)
    for number, stretch in enumerate(stretches):
        if room < weight(stretch) / 2:  # tasks shrink towards the end
            task += 1
            room = min(max(remaining / 2.5, total * _SMALLEST_TASK) / cores, _LARGEST_TASK)
        room, remaining = room - weight(stretch), remaining - weight(stretch)
        numbered += [replace(piece, stretch=number, task=task) for piece in stretch]

    numbered.sort(key=lambda piece: (piece.order[1], piece.uri))  # so that a shard has few dates
    shards = max(
        math.ceil(len(pieces) / _SHARD_VIDEOS),
        min(math.ceil(mean * len(pieces) / _SHARD_BYTES), len(pieces)),
        min(cores, len(pieces) // _SMALLEST_SHARD),
    )
    return [replace(piece, shard=n * shards // len(pieces)) for n, piece in enumerate(numbered)]
