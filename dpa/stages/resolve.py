"""From a part's answers to its rows: events, detections and the timeline."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dpa.chain.events import Event, Resolution, resolve
from dpa.chain.model import ChainModel
from dpa.chain.track import UNASKED
from dpa.detectors.stationary import Parked
from dpa.planners.interface import Answers
from dpa.stages.focus import Sighting, focus_events
from dpa.stages.footage import Footage
from dpa.stages.records import Inspected, Row, timed

_LONGEST_BRIDGED_PAUSE_S = 30.0
_FAINT_MOTION = 0.75
_PROBABILITY_BANDS = (0.1, 0.5, 0.9)


def resolve_part(
    footage: Footage, answers: Answers, models: Sequence[ChainModel], parked: tuple[Parked, ...]
) -> Inspected:
    settings, notes, part = footage.scan.settings, footage.notes, footage.part
    edges_s = _edges_s(footage)
    counted = {
        sample: notes.counted(sample, part.clock_s, parked) for sample in sorted(notes.boxes)
    }
    rows: dict[str, list[Row]] = {"events": [], "timeline": [], "detections": []}
    sightings: list[list[Sighting]] = []
    missed = []
    for find, said, model in zip(settings.find, answers, models, strict=True):
        with timed(footage.tally, "planning_cpu_s"):
            resolution = resolve(notes.track, said, model, settings)
        missed.append(float(resolution.expected_missed_events))
        rows["timeline"] += _timeline(find, resolution, said, notes.track.readable, edges_s)
        for first, stop, peak in _across_pauses(footage, resolution.events):
            seen = []
            for sample in (first + np.flatnonzero(said[first:stop] == 1)).tolist():
                own = [box for box in counted[sample] if box.label == find]
                seen.append((sample, max(own, key=lambda box: box.w * box.h * box.score)))
            score = max(box.score for _, box in seen)
            if _is_flicker(footage, edges_s[stop] - edges_s[first], score):
                continue
            sightings.append(seen)
            # The chain says whether the detector would agree; the score, whether it is right.
            span = {"start_s": edges_s[first], "end_s": edges_s[stop]}
            rows["events"].append({"find": find, **span, "confidence": round(peak * score, 4)})
    for event, focus in zip(rows["events"], focus_events(footage, sightings), strict=True):
        event.update(focus)
    for sample in {footage.survey.frames[sample]: sample for sample in counted}.values():
        time_s = round(part.offset_s + float(notes.times_s[sample]), 3)
        rows["detections"] += [
            {
                "find": b.label,
                "time_s": time_s,
                **b._asdict(),
                "stationary": b not in counted[sample],
            }
            for b in notes.boxes[sample]
        ]
    index, damage = footage.survey.index, list(footage.survey.losses)
    if extent := index.damage_s():
        start_s, end_s = (part.offset_s + time_s for time_s in extent)
        damage.insert(0, f"frames between {start_s:.1f} s and {end_s:.1f} s cannot be decoded")
    elif not notes.track.readable.any():
        damage.insert(0, "no frame could be decoded cleanly")
    return Inspected(rows, index.covered_s(settings.min_event_s), missed, damage)


def _across_pauses(footage: Footage, events: list[Event]) -> list[Event]:
    """Join events that only a short pause divides: a time-lapse, or still frames left out."""
    survey, joined = footage.survey, events[:1]
    longest = _LONGEST_BRIDGED_PAUSE_S * footage.scan.settings.sample_rate
    for event in events[1:]:
        gap = slice(joined[-1].stop_sample, event.first_sample)
        is_pause = not survey.losses and survey.index.is_sound(survey.frames[gap]).all()
        if (
            is_pause
            and gap.stop - gap.start <= longest
            and not footage.notes.track.readable[gap].any()
        ):
            confidence = max(joined[-1].confidence, event.confidence)
            joined[-1] = Event(joined[-1].first_sample, event.stop_sample, confidence)
        else:
            joined.append(event)
    return joined


def _is_flicker(footage: Footage, length_s: float, score: float) -> bool:
    """Motion that is both brief and faint is a glint or a ripple. Either alone may be somebody."""
    is_brief = length_s < footage.scan.settings.min_event_s / 2
    return footage.scan.detector.name == "motion" and is_brief and score < _FAINT_MOTION


def _edges_s(footage: Footage) -> list[float]:
    """Where each sample starts, and the last ends: half way between the frames that were seen."""
    step_s = 1 / footage.scan.settings.sample_rate
    grid_s = np.arange(len(footage.notes.times_s)) * step_s
    times_s = footage.notes.times_s.clip(grid_s - step_s / 2, grid_s + step_s / 2)
    edges_s = [[0], (times_s[1:] + times_s[:-1]) / 2, [footage.survey.index.header.duration_s]]
    return (footage.part.offset_s + np.concatenate(edges_s)).round(3).tolist()


def _timeline(
    find: str, resolution: Resolution, said: np.ndarray, readable: np.ndarray, edges_s: list[float]
) -> list[Row]:
    """Runs of samples that are alike in readability, answer and band of probability."""
    band = np.where(readable, np.digitize(resolution.probability, _PROBABILITY_BANDS), -1)
    cuts = 1 + np.flatnonzero((band[1:] != band[:-1]) | (said[1:] != said[:-1]))
    bounds = [0, *cuts.tolist(), len(band)]
    means = np.add.reduceat(resolution.probability, bounds[:-1]) / np.diff(bounds)
    return [
        {
            "find": find,
            "start_s": edges_s[first],
            "end_s": edges_s[stop],
            "probability": round(mean, 4) if readable[first] else None,
            "looked": bool(said[first] != UNASKED),
            "readable": bool(readable[first]),
        }
        for (first, stop), mean in zip(pairwise(bounds), means.tolist(), strict=True)
    ]
