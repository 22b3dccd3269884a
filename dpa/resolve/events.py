"""From a sheet to one class's events and timeline."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dpa.ask.evidence import Evidence
from dpa.ask.looks import Change
from dpa.ask.things import around
from dpa.chain.events import Event
from dpa.chain.model import ChainModel
from dpa.chain.track import UNASKED
from dpa.detectors.interface import Box
from dpa.detectors.stationary import Parked
from dpa.errors import StorageError
from dpa.question import Question
from dpa.results.schema import Row
from dpa.scene.health import Outage
from dpa.scene.scene import STRIDE
from dpa.sheet import Sheet, Sighting

_FAINT_MOTION = 0.75
_FADED_S = 6.0  # for how long a faint figure may be lost against its background
_PROBABILITY_BANDS = (0.1, 0.5, 0.9)


class Resolved(NamedTuple):
    said: np.ndarray  # the detector's answers
    probability: np.ndarray
    edges_s: np.ndarray  # where each sample starts, and the last ends
    events: list[tuple[Event, list[Sighting]]]
    expected_missed_events: float


def resolve_part(part: Evidence, find: str) -> Resolved:
    if part.changes is not None:
        return _resolve_changes(part, part.changes)
    if (plan := part.plan(find)) is None:
        raise StorageError("its stored looks were deleted during the scan")
    # Events are the same with tracks as without.
    asked = {n: part.sheet.boxes[n] for n in part.sheet.boxes.keys() - set(plan.followed)}
    sheet = replace(part.sheet, boxes=asked, inferred=plan.inferred)
    outages = part.index.facts.outages
    return resolve_class(part.question, sheet, find, plan.model, plan.parked, outages)


def _resolve_changes(part: Evidence, changes: Sequence[Change]) -> Resolved:
    """Those that happen together are one event, as a thing that is moved changes two places."""
    events: list[tuple[Event, list[Sighting]]] = []
    for before_s, after_s, box in sorted(changes):
        first, last, score = part.sample_at(before_s), part.sample_at(after_s), box.score
        if events and first < events[-1][0].stop_sample:
            earlier, [(_, other)] = events.pop()
            first, last = earlier.first_sample, max(last, earlier.stop_sample - 1)
            score = max(score, earlier.confidence)
            box = Box(box.label, score, *around([box[2:], other[2:]]))
        events.append((Event(first, last + 1, score), [(last, box)]))
    probability = np.zeros(len(part.frames))
    for (first, stop, score), _ in events:
        probability[first:stop] = score
    edges_s = _edges_s(part.sheet, 1 / part.question.settings.sample_rate)
    return Resolved((probability > 0).astype(np.int8), probability, edges_s, events, 0.0)


def resolve_class(
    question: Question,
    sheet: Sheet,
    find: str,
    model: ChainModel,
    parked: Sequence[Parked],
    outages: Sequence[Outage] = (),
) -> Resolved:
    settings = question.settings
    (said,) = sheet.answers([find], parked)
    for kind, start_s, end_s in outages:
        if kind == "frozen":  # whoever is in the stuck picture has long gone
            said[(start_s < sheet.times_s) & (sheet.times_s < end_s)] = 0
    probability, candidates, missed = sheet.resolve(said, model, settings)
    edges_s = _edges_s(sheet, 1 / settings.sample_rate)
    events: list[tuple[Event, list[Sighting]]] = []
    for event in candidates:
        sightings = sheet.sightings(find, event, parked)
        # The chain says whether the detector would agree; the score, whether it is right.
        event = event._replace(confidence=event.confidence * max(box.score for _, box in sightings))
        if question.is_motion and events:
            before, seen = events[-1]
            if _is_same_visit(sheet, seen[-1], sightings[0]):
                confidence = max(before.confidence, event.confidence)
                event = Event(before.first_sample, event.stop_sample, confidence)
                sightings = events.pop()[1] + sightings
        events.append((event, sightings))
    if question.is_motion:
        # Motion that is both brief and faint is a glint or a ripple. Either alone may be somebody.
        events = [
            (event, sightings)
            for event, sightings in events
            if edges_s[event.stop_sample] - edges_s[event.first_sample] >= settings.min_event_s / 2
            or max(box.score for _, box in sightings) >= _FAINT_MOTION
        ]
    return Resolved(said, probability, edges_s, events, float(missed))


def timeline(
    resolved: Resolved, sheet: Sheet, outages: Sequence[Outage], edges_s: Sequence[float]
) -> list[Row]:
    """Runs of samples that are alike in outage, answer and band of probability."""
    readable = sheet.track.readable
    kinds = np.full(len(readable), None)
    middles_s = (resolved.edges_s[1:] + resolved.edges_s[:-1]) / 2
    for kind, start_s, end_s in outages:
        kinds[(start_s <= middles_s) & (middles_s < end_s)] = kind
    kinds[~readable] = "unreadable"
    is_seen, probability = ~kinds.astype(bool), resolved.probability
    is_looked = is_seen & np.isin(np.arange(len(readable)), list(sheet.boxes))
    said = np.where(is_looked, resolved.said.clip(0), UNASKED)
    band = np.where(is_seen, np.digitize(probability, _PROBABILITY_BANDS), -1)
    differs = (band[1:] != band[:-1]) | (said[1:] != said[:-1]) | (kinds[1:] != kinds[:-1])
    bounds = [0, *(1 + np.flatnonzero(differs)).tolist(), len(band)]
    means = np.add.reduceat(probability, bounds[:-1]) / np.diff(bounds)
    return [
        {
            "start_s": edges_s[first],
            "end_s": edges_s[stop],
            "probability": round(mean, 4) if is_seen[first] else None,
            "looked": bool(said[first] != UNASKED),
            "readable": bool(is_seen[first]),
            "outage": kinds[first],
        }
        for (first, stop), mean in zip(pairwise(bounds), means.tolist(), strict=True)
    ]


def _is_same_visit(sheet: Sheet, earlier: Sighting, later: Sighting) -> bool:
    """Whether a small figure faded away from the picture's edges, and soon showed again nearby."""
    (first, a), (last, b) = earlier, later
    boxes = np.array([a[2:], b[2:]])
    corners, sizes = boxes[:, :2], boxes[:, 2:]
    return bool(
        sheet.times_s[last] - sheet.times_s[first] <= _FADED_S
        and sheet.track.readable[first:last].all()
        and sizes.max() < STRIDE / 2
        and np.abs(corners[0] - corners[1]).max() < STRIDE / 2
        and min(corners.min(), 1 - (corners + sizes).max()) > 0.02  # about a cell
    )


def _edges_s(sheet: Sheet, step_s: float) -> np.ndarray:
    """Half way between the frames that were seen."""
    grid_s = np.arange(len(sheet.times_s)) * step_s
    times_s = sheet.times_s.clip(grid_s - step_s / 2, grid_s + step_s / 2)
    return np.concatenate([[0], (times_s[1:] + times_s[:-1]) / 2, [sheet.duration_s]]).round(3)
