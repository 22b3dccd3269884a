"""When a camera could not see: its view was blind, frozen or moved. This needs no video."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dpa.chain.events import runs
from dpa.scene.appearance import EDGES, FLOOR, SWAY, inner_rows
from dpa.scene.glance import BLANK, FEWEST_PICTURES
from dpa.scene.scene import Scene
from dpa.scene.view import View

_LOST = 0.25  # of its usual detail or noise: dusk and a change of bit rate leave more
_GRAIN = 0.7  # levels of noise; an encoder alone makes up to half as much
_LASTING_S = 10.0  # anything briefer may be a lorry, or a hiccup in the network


class Outage(NamedTuple):
    kind: str
    start_s: float
    end_s: float


def outages(
    scene: Scene, earlier: Sequence[View], duration_s: float
) -> tuple[list[Outage], list[View]]:
    """A piece's outages, and the views that stand at its end. `earlier` has the latest last."""
    found, known, sound = list(_frozen(scene, earlier, duration_s)), list(earlier), list[View]()
    stays = [(stay, view) for view in scene.views for stay in view.stays]
    for (start_s, end_s), view in sorted(stays, key=lambda pair: pair[0]):
        start_s, end_s = max(start_s, 0.0), min(end_s, duration_s)
        if _is_blind(view, [*earlier, *scene.views]):
            is_lasting = end_s - start_s >= min(_LASTING_S / 2, duration_s)
            found += [Outage("blind", start_s, end_s)] * is_lasting
            continue
        if any(
            o.end_s - o.start_s > (end_s - start_s) / 2 and o.start_s < end_s <= o.end_s
            for o in found
        ):
            continue  # a stuck picture teaches nothing
        alike = [other for other in known if other.glance.is_lit_like(view.glance)]
        if known and _has_moved((alike or known)[-1], view, bool(alike), end_s - start_s):
            found.append(Outage("moved", max(start_s - 1, 0), start_s + 1))
            known, sound = [], []
        known, sound = ([*(v for v in own if v is not view), view] for own in (known, sound))
    return sorted(found, key=lambda outage: outage.start_s), sound


def _is_blind(view: View, others: Sequence[View]) -> bool:
    """In the same light most of the detail must be gone; in another, all. Night leaves some."""
    own = _detail(view)
    sharper = [other for other in others if own < _LOST * _detail(other) > _LOST * BLANK]
    if any(other.glance.is_lit_like(view.glance) for other in sharper):
        return True
    # A bare wall is no outage, if visitors have been seen against it.
    is_bare = not sharper and any(
        other.visited.any() and other.glance.is_like(view.glance) for other in others
    )
    return own < _LOST * BLANK and not is_bare


def _detail(view: View) -> float:
    """The share of cells with an edge."""
    energy = view.background.energy[0]
    return float((energy[inner_rows(energy)] > (FLOOR[EDGES] / 2) ** 2).mean())


def _has_moved(before: View, after: View, is_lit_alike: bool, stay_s: float) -> bool:
    """The same things lie further off than sway takes them, or there is another scene."""
    if before is after or before.tolerance.shape != after.tolerance.shape:
        return False
    ours, theirs = (view.background.detail[0].clip(-8, 8).astype("f4") for view in (before, after))
    shift, clarity = cv2.phaseCorrelate(cv2.pyrDown(ours), cv2.pyrDown(theirs))
    if clarity > _LOST:
        return bool(2 * math.hypot(*shift) > SWAY)
    is_same = before.glance.shows(after.glance) or after.glance.shows(before.glance)
    return is_lit_alike and not is_same and stay_s >= _LASTING_S


def _frozen(scene: Scene, earlier: Sequence[View], duration_s: float) -> Iterator[Outage]:
    """A still room has a sensor's noise from one keyframe to the next. A stuck picture has none."""
    first_s, second_s, noise = scene.pulse.T
    usual = np.zeros(len(noise))
    for view in scene.views:
        # Night is noisier than day, so only the same light says what is usual.
        alike = [o.noise for o in (*earlier, *scene.views) if o.glance.is_like(view.glance)]
        for start_s, end_s in view.stays:
            usual[(start_s <= first_s) & (first_s < end_s)] = max(alike)
    for first, stop in runs(
        (noise < np.minimum(_LOST * usual, _GRAIN / 2)) & (usual > _GRAIN)
    ).tolist():
        start_s, end_s = float(first_s[first]), float(second_s[stop - 1])
        if end_s - start_s >= _LASTING_S - 2 and stop - first >= FEWEST_PICTURES - 1:
            is_last = stop == len(noise)
            yield Outage("frozen", start_s, duration_s if is_last else end_s)
