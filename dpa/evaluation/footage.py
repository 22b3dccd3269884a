"""Cases from video: each chosen frame is shown to the detector once, and the answer kept."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest
from tempfile import TemporaryDirectory

import numpy as np

from dpa.archive.discover import discover
from dpa.archive.period import Period
from dpa.archive.recording import Recording
from dpa.ask.evidence import Evidence
from dpa.ask.fitting import parked_in
from dpa.ask.inquiry import OnVideo
from dpa.detectors.catalog import prepare_detector
from dpa.detectors.labels import Labels
from dpa.engine.local import LocalEngine
from dpa.errors import Blame
from dpa.evaluation.cases import Case, Seen
from dpa.pieces import Need, Piece
from dpa.pipeline import Pipeline
from dpa.planners.choices import cheap_feature_for
from dpa.question import Question
from dpa.run.waves import piece_of
from dpa.settings import Settings


def record_cases(
    sources: Sequence[str],
    settings: Settings,
    features: Collection[str],
    labels: Labels | None = None,
    minutes: float | None = None,
    on_unreadable: Callable[[str, str], None] | None = None,
    samples_to_ask: Callable[[int], np.ndarray] = np.arange,
) -> Iterator[Case]:
    """Cases until `minutes` of footage are reached. Without labels the answers are the truth.

    An unreadable video is reported, or else raises.
    """
    if labels:
        labels.require_classes(settings.find)
    recordings = discover(sources, None, settings, Period()).recordings
    uris = [recording.entry.uri for recording in recordings]
    detector = prepare_detector(settings, uris)
    if labels:
        labels.require_match(uris)

    with TemporaryDirectory(prefix="dpa-") as out:

        def asking(feature: str) -> Question:
            """Under a budget, indexing makes no calls of its own."""
            own = settings.model_copy(update={"cheap_feature": feature, "budget": "100%"})
            return Question(own, detector, out)

        question, chosen, seconds = asking(cheap_feature_for(settings)), [], 0.0
        for recording in recordings if minutes is None else camera_by_camera(recordings):
            parts = _indexed(question, [piece_of(recording)])
            if failure := next((part.failure for part in parts if part.failure), None):
                if on_unreadable is None or failure.blame > Blame.STORAGE:
                    raise replace(failure, reason=f"{parts[0].uri}: {failure.reason}").error()
                on_unreadable(parts[0].uri, failure.reason)
                continue
            chosen.append(piece_of(recording))
            seconds += sum(part.duration_s for part in parts)
            if minutes is not None and seconds >= 60 * minutes:
                break
        # A camera's videos together, since they lend backgrounds and share what is parked.
        for _, own in groupby(sorted(chosen, key=lambda p: p.camera), lambda p: p.camera):
            questions = {feature: asking(feature) for feature in features}
            yield from _camera_cases(question, questions, list(own), labels, samples_to_ask)


def _indexed(question: Question, videos: list[Piece]) -> list[Piece]:
    pipeline = Pipeline(question, LocalEngine().load(videos))
    pipeline.index()
    return sorted(pipeline.pieces.pieces, key=lambda piece: piece.order)


def _camera_cases(
    question: Question,
    by_feature: dict[str, Question],
    videos: list[Piece],
    labels: Labels | None,
    samples_to_ask: Callable[[int], np.ndarray],
) -> Iterator[Case]:
    """A piece's samples stand for the same frames whichever feature is asked for."""
    settings, pieces, sheets = question.settings, [], []
    for piece in _indexed(question, videos):
        if piece.failure:
            raise piece.failure.error()
        inquiry = OnVideo(Evidence(question, piece))
        samples = samples_to_ask(piece.samples)
        pieces.append(replace(inquiry.anchor(samples), needs=Need.FIT))
        sheets.append(Evidence(question, pieces[-1]).sheet)
    cheap = {
        feature: [
            Evidence(other, replace(p, rounds=[])).sheet.track.cheap
            for p in _indexed(other, videos)
        ]
        for feature, other in by_feature.items()
    }
    parked = parked_in(pieces, sheets, settings.stationary_s) if question.can_park else {}
    for number, (piece, sheet) in enumerate(zip(pieces, sheets, strict=True)):
        own = {feature: values[number] for feature, values in cheap.items()}
        own["none"] = np.full_like(sheet.track.cheap, np.nan)
        tracks = {feature: replace(sheet.track, cheap=values) for feature, values in own.items()}
        answers = sheet.answers(settings.find, parked.get(number, ()))
        truth, times_s = answers == 1, piece.offset_s + sheet.times_s
        if labels:
            truth = np.array(
                [_within(labels.spans(piece.uri, name), times_s) for name in settings.find]
            )
        start_s = None if piece.recorded_s is None else piece.recorded_s + piece.offset_s
        seen = Seen(sheet, answers, start_s, question.detector)
        yield Case(piece.camera, tracks, answers, truth & sheet.track.readable, seen)


def camera_by_camera(recordings: Sequence[Recording]) -> list[Recording]:
    """An order whose every beginning is a fair sample: cameras in turn, each one's files mixed."""
    cameras = defaultdict(list)
    for recording in sorted(recordings, key=_mixed):
        cameras[recording.camera].append(recording)
    return [recording for turn in zip_longest(*cameras.values()) for recording in turn if recording]


def _mixed(recording: Recording) -> int:
    name = recording.entry.uri.rsplit("/", 1)[-1]
    return zlib.crc32(f"{recording.camera}/{name}".encode(errors="replace"))


def _within(spans: Sequence[tuple[float, float]], times_s: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.ravel(spans), times_s, "right") % 2 == 1
