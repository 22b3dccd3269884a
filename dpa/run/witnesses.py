"""The scanned videos around a wave's own, which have a say in it or may be revised by it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from dpa.archive.recording import Recording
from dpa.detectors.stationary import LONGEST_HIDDEN_S, memory_s
from dpa.pieces import Piece
from dpa.question import Question
from dpa.results.manifest import DAY_S, Listing, any_between
from dpa.run.history import History, Known, by_uri
from dpa.run.pending import Comparison
from dpa.run.waves import piece_of
from dpa.storage.store import Entry


def witnesses_for(
    question: Question, history: History, wave: Sequence[Piece], asking: Sequence[int]
) -> list[Piece]:
    """Those within reach of the pieces whose numbers are given, on either side."""
    reach_s = memory_s(question.settings.stationary_s) + LONGEST_HIDDEN_S
    reach_s += 2 * question.settings.min_change_s * question.is_change  # for both of its states
    starts_s: dict[str, list[float]] = defaultdict(list)
    undated = set()
    for piece in (wave[number] for number in asking):
        starts_s[piece.camera] += [] if piece.recorded_s is None else [piece.recorded_s]
        undated |= {piece.camera} if piece.recorded_s is None else set()
    for own in starts_s.values():
        own.sort()

    def is_near(each: Listing) -> bool:
        if each.first_path_s is None:
            return each.camera in undated
        first_s, last_s = (each.first_s or 0) - DAY_S - reach_s, (each.last_s or 0) + reach_s
        return any_between(starts_s.get(each.camera, []), first_s, last_s)

    in_wave = {piece.uri for piece in wave}
    found = (s for s in history.standings(is_near) if s.shown.camera in starts_s)
    stored = list(_witnesses(question, by_uri(s for s in found if s.shown.uri not in in_wave)))

    line = sorted([*stored, *(wave[number] for number in asking)], key=lambda piece: piece.order)
    near = {}
    for direction in (line, line[::-1]):
        camera, left_s = "", 0.0
        for piece in direction:
            if not piece.is_witness:
                camera, left_s = piece.camera, reach_s
            elif piece.camera == camera and left_s > 0:
                near[piece.uri], left_s = piece, left_s - piece.duration_s
    return list(near.values())


def doubted_among(question: Question, history: History, uris: Collection[str]) -> list[Piece]:
    """The scanned clips that a camera's memory is waiting to hear about."""
    stored = _witnesses(question, history.of(uris))
    return [replace(piece, is_doubted=True) for piece in stored if piece.is_revisable]


def _witnesses(question: Question, known: Known) -> Iterator[Piece]:
    comparison = Comparison(question, question.scan_id)
    for uri, standings in known.items():
        asked = (video for video, _ in standings if video.find in question.settings.find)
        if video := next((video for video in asked if video.has_result and video.video_id), None):
            entry = Entry(uri, video.size_bytes or 0, video.content_version or "", 0.0)
            recorded_at = video.recorded_at if video.path_time else None
            source = video.time_source if video.path_time else None
            recording = Recording(entry, video.camera, recorded_at, source, video.path_time)
            is_revisable = comparison.change(recording, standings) is None
            piece = replace(piece_of(recording, standings), duration_s=video.duration_s or 0)
            yield replace(
                piece, is_witness=True, is_pending=False, is_fresh=False, is_revisable=is_revisable
            )
