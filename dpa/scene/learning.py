"""Learning a piece's scene from the survey's pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, permutations

import numpy as np

from dpa.heartbeat import beat
from dpa.scene.appearance import Appearance, middle, spread
from dpa.scene.background import ghosts, median_picture, patch
from dpa.scene.blobs import Blob
from dpa.scene.glance import FEWEST_PICTURES, Glance, groups, typical
from dpa.scene.memory import cleared, recall
from dpa.scene.scene import Scene, Sighting
from dpa.scene.travel import Footage, Trail
from dpa.scene.unrest import BLOCK, Differences, calmest, grow, withhold
from dpa.scene.verdicts import Trials
from dpa.scene.view import View

_SAMPLE = 15  # pictures: the median of more is no cleaner


def learn_scene(
    footage: Footage, keyframes: np.ndarray, stationary_s: float, lent: Sequence[View] = ()
) -> tuple[Scene, list[list[Blob]]]:
    """The scene, and what is in each picture. `keyframes` are positions; `lent` is from memory."""
    times_s, views, sightings = footage.times_s, [], list[Sighting]()
    marked: dict[int, tuple[View, np.ndarray]] = {}
    edges_s = np.concatenate([[-np.inf], times_s, [np.inf]])
    noise = np.array([_noise_between(footage, *pair) for pair in pairwise(keyframes)])
    for span in _spans(times_s, stationary_s):
        for view, positions in _first_views(footage, span):
            judged, differences = _settle(view, positions, footage, recall(lent, view))
            for trail, odds in judged:
                sightings += _sightings(trail, odds, edges_s)
                marked |= {n: (view, differences[n]) for n in trail.marks}
                view.visited = view.visited | (trail.cells & (odds >= 1))
            view.stays = list(_stays(positions, edges_s))
            view.span_s = _halfway(edges_s, span[0]), _halfway(edges_s, span[-1] + 1)
            view.length_s = float(np.ptp(times_s[span]) * (1 + 1 / len(span)))
            own = noise[np.isin(keyframes[1:], positions) & np.isin(keyframes[:-1], positions)]
            view.noise = float(min(sorted(own)[-FEWEST_PICTURES:], default=0))
            views.append(view)
    before = [replace(view, span_s=(-np.inf, -np.inf), stays=[]) for view in lent]
    pulse = np.transpose([times_s[keyframes[:-1]], times_s[keyframes[1:]], noise])
    scene = Scene(views + before, np.reshape(sightings, (-1, len(Sighting._fields))), pulse)
    return scene, [
        scene.blobs_of(footage.picture(n), time_s, *marked[n]) if n in marked else []
        for n, time_s in enumerate(times_s.tolist())
    ]


def _settle(
    view: View, positions: np.ndarray, footage: Footage, known: View | None
) -> tuple[list[tuple[Trail, float]], Differences]:
    """Learn a view's tolerance and threshold, and judge what stands out from it."""
    if known:
        cleared(view, known)
    differences = {}
    for position in positions.tolist():
        beat()
        differences[position] = view.compare(Appearance(footage.picture(position)))
    marks = grow(view, differences)
    if len(positions) < BLOCK:
        withhold(view)
    if known:
        view.tolerance = np.maximum(view.tolerance, known.tolerance)
        view.threshold = known.threshold
    if known or len(positions) < BLOCK:
        marks = {position: view.marks(own) for position, own in differences.items()}
    return Trials(view, differences, marks).hold(footage), differences


def _first_views(footage: Footage, span: np.ndarray) -> list[tuple[View, np.ndarray]]:
    """A background for each light and direction of the camera, with its pictures."""
    glances = [Glance.of(footage.picture(n)) for n in span.tolist()]
    found = [
        (_first_view(footage, span[own], [glances[n] for n in own]), span[own])
        for own in groups(glances)
    ]
    for (view, _), (other, _) in permutations(found, 2):
        if other.glance.shows(view.glance):  # somebody may be there for as long as a light is on
            cleared(view, other, view.stirring)
    return found


def _spans(times_s: np.ndarray, stationary_s: float) -> list[np.ndarray]:
    """Positions, about stationary_s at a time. Pauses in the recording count for little."""
    if not len(times_s):
        return []
    steps_s = np.diff(times_s, prepend=times_s[0])
    length_s = steps_s.clip(0, BLOCK * np.median(steps_s)).sum()
    count = max(1, min(round(length_s / stationary_s), len(times_s) // 4), len(times_s) // 1000)
    return np.array_split(np.arange(len(times_s)), count)


def _first_view(footage: Footage, positions: np.ndarray, glances: Sequence[Glance]) -> View:
    """The median of some pictures, less whatever one of them shows to have been a visitor."""
    sample = spread(np.arange(len(positions)), _SAMPLE)
    pairs = [(n, min(n + 1, len(positions) - 1)) for n in sample[: max(len(sample) - 1, 1)]]
    seen = {n: Appearance(footage.picture(positions[n])) for n in np.union1d(sample, pairs)}
    leader = sample[typical([glances[n] for n in sample])]
    tolerance, stirring = calmest([(seen[a], seen[b]) for a, b in pairs])
    background = median_picture([seen[n] for n in sample], seen[leader])
    view = View(background, tolerance, stirring, visited=np.zeros_like(stirring))
    for number, other in seen.items():
        if glances[number].is_like(glances[leader]) and (cells := ghosts(view, other)).any():
            patch(view, other, cells)
    return view


def _sightings(trail: Trail, odds: float, edges_s: np.ndarray) -> Iterator[Sighting]:
    """Each holds from the picture before to the trail's next mark, so that a gap is vouched for."""
    positions = list(trail.marks)
    for position, following in zip(positions, [*positions[1:], positions[-1] + 1], strict=True):
        cells = trail.marks[position].cells
        y, x = (np.argwhere(cells).mean(axis=0) + 0.5) / cells.shape
        yield Sighting(
            edges_s[position], edges_s[following + 1], x, y, trail.mass, trail.contrast, odds
        )


def _stays(positions: np.ndarray, edges_s: np.ndarray) -> Iterator[tuple[float, float]]:
    for run in np.split(positions, 1 + np.flatnonzero(np.diff(positions) > 1)):
        yield _halfway(edges_s, run[0]), _halfway(edges_s, run[-1] + 1)


def _halfway(edges_s: np.ndarray, position: int) -> float:
    """Between a picture and the one before it; infinite at the piece's ends."""
    return float(edges_s[position] + edges_s[position + 1]) / 2


def _noise_between(footage: Footage, first: int, second: int) -> float:
    """The grain of the change in a typical row, on which neither light nor a visitor has a say."""
    change = footage.picture(first)[::4, :, 1].astype(np.int16) - footage.picture(second)[::4, :, 1]
    return float(middle(np.abs(np.diff(change)).mean(axis=1)))
