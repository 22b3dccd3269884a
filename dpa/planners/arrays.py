"""Running a planner on plain arrays, in the order that a scan runs it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from dpa.chain.model import ChainModel
from dpa.chain.track import UNASKED, Track
from dpa.planners.interface import Answers, Ask, Grant, Planner


class Subject(NamedTuple):
    """A track, its detector, and the camera whose model it shares."""

    track: Track
    ask: Ask
    camera: Hashable = None


class Outcome(NamedTuple):
    answers: Answers
    models: Sequence[ChainModel]  # one per class


def track_of(cheap: np.ndarray, seed: int = 0) -> Track:
    """A wholly readable track that costs nothing to decode. NaN means no cheap feature."""
    values = np.asarray(cheap, np.float32)
    return Track(values, np.ones_like(values), np.ones(values.shape, bool), seed)


def run_planner(
    planner: Planner,
    subjects: Sequence[Subject],
    budget: int | None = None,
    classes: int = 1,
    fitted: Sequence[ChainModel] | None = None,
) -> list[Outcome]:
    """Anchor, calibrate each camera unless models are `fitted`, allocate, and inspect."""
    tracks = [subject.track for subject in subjects]
    allowances: Sequence[int | None] = [None] * len(tracks)
    if budget is not None:
        allowances = planner.share_anchors([planner.anchor_bid(track) for track in tracks], budget)

    answers, spent, lengths = [], 0, Counter[Hashable]()
    for track, _, camera in subjects:
        lengths[camera] += len(track.cheap)
    cameras: dict[Hashable, list[int]] = {}
    for index, ((track, ask, camera), allowance) in enumerate(
        zip(subjects, allowances, strict=True)
    ):
        answers.append(np.full((classes, len(track.cheap)), UNASKED, np.int8))
        if len(samples := planner.anchors(track, allowance, len(track.cheap) / lengths[camera])):
            answers[index][:, samples] = ask(samples)
        spent += len(samples)
        cameras.setdefault(camera, []).append(index)

    def calibrated(members: list[int]) -> list[ChainModel]:
        own = [tracks[index] for index in members]
        rows = [[answers[index][row] for index in members] for row in range(classes)]
        return [planner.calibrate(own, row, None) for row in rows]

    models = {camera: fitted or calibrated(members) for camera, members in cameras.items()}
    outcomes = [
        Outcome(known, models[subject.camera])
        for subject, known in zip(subjects, answers, strict=True)
    ]
    grants: Sequence[Grant | None] = [None] * len(tracks)
    if budget is not None:
        bids = [planner.bid(track, *known) for track, known in zip(tracks, outcomes, strict=True)]
        grants = planner.allocate(bids, budget - spent)
    for (track, ask, _), outcome, grant in zip(subjects, outcomes, grants, strict=True):
        planner.inspect(track, *outcome, grant, ask)
    return outcomes
