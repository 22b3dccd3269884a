"""Which views of an event are worth embedding."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from dpa.ask.evidence import Evidence
from dpa.ask.inferring import moving_areas
from dpa.ask.things import Thing, is_at_border, merged, things_in
from dpa.chain.events import Event
from dpa.detectors.interface import Area
from dpa.scene.blobs import Blob

Crop = tuple[int, Area]  # a sample, and what to show of it
Motion = Callable[[int], list[Blob] | None]  # at a sample, which it may have to decode

_SHORT_S, _FEW = 30.0, 3  # a longer event gets a crop of each thing, up to one a second
_CUT = 0.4  # what a view is worth when the picture's edge cuts the thing
_STEP_S = 0.6  # between the frames that are tried for a whole view


def choose_crops(
    part: Evidence, find: str, event: Event, stored_s: Sequence[float], motion: Motion
) -> Iterator[Crop]:
    """Half a minute at a time, passing over the stretches that have crops already."""
    rate, times_s = part.question.settings.sample_rate, part.sheet.times_s
    whole = range(event.first_sample, event.stop_sample)
    windows = _divided(whole, math.ceil(len(whole) / rate / _SHORT_S))
    for window in windows:
        if any(times_s[window[0]] <= own <= times_s[window[-1]] for own in stored_s):
            continue
        tracks = _tracks(part, find, window)
        things = tracks or _things(part, find, window)
        if len(windows) > 1 or len(tracks) > 1:
            best = sorted((max(thing.items(), key=_worth) for thing in things), key=_worth)
            chosen = best[-max(int(len(window) / rate), len(tracks)) :]
            yield from (_whole(part, crop, window, motion) for crop in chosen)
        else:
            yield from _spread(part, things, window, motion)


def _spread(part: Evidence, things: list[Thing], window: range, motion: Motion) -> Iterator[Crop]:
    """The best view in each third, of another thing if there is one that is not much smaller."""
    shown: list[Thing] = []
    for slot in _divided(window, _FEW):
        views = [(thing, crop) for thing in things for crop in thing.items() if crop[0] in slot]
        if views:
            thing, crop = max(views, key=lambda own: _worth(own[1]) / (1 + 2 * (own[0] in shown)))
            shown.append(thing)
            yield _whole(part, crop, slot, motion)


def _whole(part: Evidence, crop: Crop, within: range, motion: Motion) -> Crop:
    """A fast thing is seldom whole in a surveyed picture, so motion tries the frames around it."""
    settings = part.question.settings
    if not (part.question.is_motion and is_at_border(crop[1])):
        return crop
    step = max(round(_STEP_S * settings.sample_rate), 1)
    reach = int(settings.min_event_s * settings.sample_rate - 1) // step * step
    near = (n for n in range(crop[0] - reach, crop[0] + reach + 1, step) if n in within)
    others = ((n, area) for n in near for area in moving_areas(motion(n) or []))
    return max([crop, *(own for own in others if part.touches_watched(own[1]))], key=_worth)


def _worth(crop: Crop) -> float:
    _, area = crop
    return area[2] * area[3] * (_CUT if is_at_border(area) else 1)


def _divided(samples: range, count: int) -> list[range]:
    edges = np.linspace(samples.start, samples.stop, count + 1).round().astype(int).tolist()
    return [range(first, stop) for first, stop in pairwise(edges) if first < stop]


def _tracks(part: Evidence, find: str, samples: range) -> list[Thing]:
    plan = part.plan(find)
    things = (
        {n: box[2:] for n, box in zip(own.samples, own.boxes, strict=True) if n in samples}
        for own in (plan.tracks if plan else ())
    )
    return [thing for thing in things if thing]


def _things(part: Evidence, find: str, samples: range) -> list[Thing]:
    """Motion's come from the index too, which has seen far more pictures than the detector."""
    plan, sheet, areas = part.plan(find), part.sheet, dict[int, list[Area]]()
    for sample in samples:
        boxes = sheet.boxes.get(sample) or (plan.inferred.get(sample, []) if plan else [])
        boxes = sheet.unparked(sample, boxes, plan.parked if plan else [])
        own = [box[2:] for box in boxes if box.label == find]
        if part.question.is_motion:
            blobs = part.index.facts.activity.get(part.packets[sample]) or []
            own = merged(own) or list(filter(part.touches_watched, moving_areas(blobs)))
        if own and sheet.track.readable[sample]:
            areas[sample] = own
    return list({id(each): each for own in things_in(areas).values() for each in own}.values())
