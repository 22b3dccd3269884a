"""Learning a piece's scene from the survey's pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, permutations

import numpy as np

from dpa.chain.events import runs
from dpa.heartbeat import beat
from dpa.scene.appearance import Appearance, inner_rows, spread
from dpa.scene.background import clear, median_picture
from dpa.scene.blobs import Blob
from dpa.scene.glance import FEWEST, Glance, groups, middle, typical
from dpa.scene.health import GRAIN
from dpa.scene.memory import recall
from dpa.scene.scene import Scene
from dpa.scene.travel import Footage, Trail
from dpa.scene.unrest import BLOCK, Differences, calmest, grow, withhold
from dpa.scene.verdicts import Trials
from dpa.scene.view import View

_SAMPLE = 15  # pictures: the median of more is no cleaner
_MOST_PICTURES = 1000  # in a span, whose differences are held in memory


def learn_scene(
    footage: Footage, keyframes: np.ndarray, end_s: float, stationary_s: float, lent: Sequence[View]
) -> tuple[Scene, list[list[Blob]]]:
    """The scene, and what is in each picture. `keyframes` are positions; `lent` is from memory."""
    times_s, views, sightings = footage.times_s, [], list[tuple[float, ...]]()
    marked: dict[int, tuple[View, np.ndarray]] = {}
    edges_s = np.concatenate([[0], (times_s[1:] + times_s[:-1]) / 2, [end_s]])
    before_s = np.concatenate([[0], times_s, [end_s]])
    changes = [_noise_between(footage, *pair) for pair in pairwise(keyframes)]
    noise, loudest = np.reshape(changes, (-1, 2)).T
    for span in _spans(times_s, stationary_s):
        for view, positions in _first_views(footage, span):
            judged, differences = _settle(view, positions, footage, recall(lent, view))
            for trail, odds in judged:
                sightings += _sightings(trail, odds, before_s)
                marked |= {n: (view, differences[n]) for n in trail.marks}
                view.visited = view.visited | (trail.cells & (odds >= 1))
            is_own = np.isin(np.arange(len(times_s)), positions)
            view.stays = edges_s[runs(is_own)].tolist()
            view.span_s = edges_s[span[0]], edges_s[span[-1] + 1]
            # A visitor makes an encoder noisy, so quiet pictures speak if there are any.
            busy = [n for trail, odds in judged if odds >= 1 for n in trail.marks]
            is_quiet = is_own & ~np.isin(np.arange(len(times_s)), busy)
            counted = (is_quiet if is_quiet.sum() > FEWEST else is_own)[keyframes]
            live = noise[counted[1:] & counted[:-1] & (noise > GRAIN / 2)]
            view.noise = float(middle(live)) if len(live) >= FEWEST else 0.0
            views.append(view)
    views += [replace(view, span_s=(1, 0), stays=[]) for view in lent]  # they end as this begins
    pulse = np.transpose([times_s[keyframes[:-1]], times_s[keyframes[1:]], loudest])
    scene = Scene(views, np.reshape(sightings, (-1, 7)), pulse)
    blobs: list[list[Blob]] = [[] for _ in times_s]
    for n, (view, own) in marked.items():
        blobs[n] = scene.blobs_of(Appearance(footage.picture(n)), times_s[n], view, own)
    return scene, blobs


def _spans(times_s: np.ndarray, stationary_s: float) -> list[np.ndarray]:
    """Positions, about stationary_s at a time. Pauses in the recording count for nothing."""
    pictures = stationary_s / np.median(np.diff(times_s)) if len(times_s) > 1 else 1
    count = round(len(times_s) / np.clip(pictures, FEWEST + 1, _MOST_PICTURES))
    return np.array_split(np.arange(len(times_s)), max(count, 1))[: len(times_s)]


def _first_views(footage: Footage, span: np.ndarray) -> list[tuple[View, np.ndarray]]:
    """For each light and direction of the camera, its pictures' median less any visitor."""
    glances = {n: Glance.of(footage.picture(n)) for n in span}
    owners, found = groups(list(glances.values())), []
    for positions in (span[owners == owner] for owner in np.unique(owners)):
        beat()
        sample = spread(positions, _SAMPLE)
        pairs = spread(np.array(list(pairwise(positions)) or [(positions[0],) * 2]), _SAMPLE)
        seen = {n: Appearance(footage.picture(n)) for n in np.union1d(sample, pairs)}
        leader = sample[typical([glances[n] for n in sample])]
        tolerance, stirring = calmest((seen[a], seen[b]) for a, b in pairs)
        background = median_picture((seen[n] for n in sample), seen[leader])
        found.append((view := View(background, tolerance, stirring, stirring & False), positions))
        for n, own in seen.items():
            if glances[n].is_like(glances[leader]) and not own.repeats(view.background):
                clear(view, own, view)
    for (view, _), (other, _) in permutations(found, 2):
        if other.glance.shows(view.glance):  # somebody may be there for as long as a light is on
            clear(view, other.background, other, view.stirring)
    return found


def _settle(
    view: View, positions: np.ndarray, footage: Footage, known: View | None
) -> tuple[list[tuple[Trail, float]], Differences]:
    """Learn a view's tolerance and threshold, and judge what stands out from it."""
    if known:
        clear(view, known.background, known)
    differences: Differences = {}
    empty, usual = None, view.tolerance
    for n in positions.tolist():
        seen = Appearance(footage.picture(n))
        differences[n] = usual if empty and seen.repeats(empty) else view.compare(seen)
        if differences[n] is not usual and not view.marks(differences[n]):
            empty, usual = seen, differences[n]
    marks = grow(view, differences)
    if is_brief := len(positions) < BLOCK:
        withhold(view)
    if known:
        view.tolerance = np.maximum(view.tolerance, known.tolerance)
        view.threshold = known.threshold
    if known or is_brief:
        marks = {n: view.marks(own) for n, own in differences.items()}
    return Trials(view, differences, marks).hold(footage), differences


def _sightings(trail: Trail, odds: float, before_s: np.ndarray) -> Iterator[tuple[float, ...]]:
    """Each holds until the trail's next mark, so that a gap in it is vouched for."""
    for n, following in pairwise([*trail.marks, trail.last + 1]):
        y, x = (np.argwhere(trail.marks[n].cells).mean(axis=0) + 0.5) / trail.cells.shape
        yield before_s[n], before_s[following + 1], y, x, trail.mass, trail.contrast, odds


def _noise_between(footage: Footage, first: int, second: int) -> tuple[float, float]:
    """The grain of the change, on which light has no say: in a typical row, and in the loudest."""
    ours, theirs = (footage.picture(n)[::4, :, 1] for n in (first, second))
    rows = np.abs(np.diff(ours.astype(np.int16) - theirs)).mean(axis=1)
    return float(middle(rows)), float(rows[inner_rows(rows)].max(initial=0))
