"""When a camera could not see: its view was blind, frozen or moved. This needs no video."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dpa.chain.events import runs
from dpa.scene.appearance import EDGES, FLOOR, SWAY, inner_rows
from dpa.scene.glance import BLANK
from dpa.scene.scene import Scene
from dpa.scene.view import View

_LOST = 0.25  # of its usual detail or noise: dusk and a change of bit rate leave more
GRAIN = 0.7  # levels of a sensor's noise; an encoder alone makes up to half as much
_LASTING_S = 8.0  # anything briefer may be a lorry, or a hiccup in the network


class Outage(NamedTuple):
    kind: str
    start_s: float
    end_s: float


def outages(scene: Scene, earlier: Sequence[View]) -> tuple[list[Outage], list[View]]:
    """A piece's outages, and the views that stand at its end. `earlier` has the latest last."""
    every, known = [*earlier, *scene.views], list(earlier)
    found = list(_frozen(scene, every))
    stays = [(*stay, view) for view in scene.views for stay in view.stays]
    stays.sort(key=lambda stay: stay[0])
    for start_s, end_s, view in stays:
        # Not at the stay's ends, where a hand may be covering the lens.
        from_s, until_s, *_, odds = scene.sightings.T
        has_visitors = ((start_s < from_s) & (until_s < end_s) & (odds >= 1)).any()
        if _is_blind(view, [v for v in every if not has_visitors or v.glance.is_like(view.glance)]):
            is_lasting = end_s - start_s >= min(_LASTING_S / 2, stays[-1][1])
            found += [Outage("blind", start_s, end_s)] * is_lasting
        elif not any(o.start_s < (start_s + end_s) / 2 and end_s == o.end_s for o in found):
            alike = [other for other in known if other.glance.is_lit_like(view.glance)]
            may_differ = not alike or end_s - start_s < _LASTING_S
            if known and _has_moved((alike or known)[-1], view, may_differ):
                found, known = [*found, Outage("moved", max(start_s - 1, 0), start_s + 1)], []
            known = [*(other for other in known if other is not view), view]
    return sorted(found, key=lambda o: o.start_s), [view for view in known if view in scene.views]


def _is_blind(view: View, others: Sequence[View]) -> bool:
    """In the same light most of the detail must be gone; in another, all. Night leaves some."""
    own = _detail(view)
    sharper = [other for other in others if max(own, _LOST * BLANK) < _LOST * _detail(other)]
    if any(other.glance.is_lit_like(view.glance) for other in sharper):
        return True
    # A bare wall is no outage, if visitors have been seen against it.
    is_wall = any(other.visited.any() and other.glance.is_like(view.glance) for other in others)
    return own < _LOST * BLANK and bool(sharper or not is_wall)


def _detail(view: View) -> float:
    """The share of cells with an edge."""
    energy = view.background.energy[0]
    return float((energy[inner_rows(energy)] > (FLOOR[EDGES] / 2) ** 2).mean())


def _has_moved(before: View, after: View, may_differ: bool) -> bool:
    """The same things lie further off than sway takes them, or there is another scene."""
    if before is after or before.tolerance.shape != after.tolerance.shape:
        return False
    if (drift := after.background.drift_from(before.background)) is not None:
        return bool(np.hypot(*drift) > SWAY)
    return not (may_differ or before.glance.is_like(after.glance))


def _frozen(scene: Scene, others: Sequence[View]) -> Iterator[Outage]:
    """A still room has a sensor's noise from one keyframe to the next. A stuck picture has none."""
    first_s, second_s, noise = scene.pulse.T
    usual, end_s = np.zeros(len(noise)), max((view.span_s[1] for view in scene.views), default=0)
    for view, (from_s, until_s) in ((own, stay) for own in scene.views for stay in own.stays):
        # Night is noisier than day, so only the same light says what is usual.
        alike = (other.noise for other in others if other.glance.is_like(view.glance))
        usual[(from_s <= first_s) & (first_s < until_s)] = max(alike)
    # An encoder takes a while to settle on a stuck picture, so the rest of its run may be louder.
    is_silent = noise < np.minimum(usual / 2, GRAIN)
    for first, stop in runs((noise < usual) & (usual > GRAIN)):
        if is_silent[first:stop].sum() > 1 and second_s[stop - 1] - first_s[first] >= _LASTING_S:
            until_s = second_s[stop - 1] if stop < len(noise) else end_s
            yield Outage("frozen", first_s[first], until_s)
