"""The stage functions that workers run. Each takes a job and adds its costs to a tally."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from dpa import heartbeat
from dpa.chain.model import ChainModel
from dpa.chain.track import UNASKED
from dpa.detectors.stationary import find_parked
from dpa.engine.compiling import take_turns
from dpa.planners import planner_for
from dpa.planners.interface import Bid
from dpa.scene.lending import backdrop_of, find_lenders
from dpa.stages import work
from dpa.stages.footage import Footage
from dpa.stages.notes import Notes
from dpa.stages.records import (
    Calibration,
    CameraJob,
    Inspected,
    Job,
    Part,
    Split,
    Surveyed,
    Tally,
    timed,
)
from dpa.stages.resolve import resolve_part
from dpa.stages.survey import survey_part
from dpa.storage.stores import store_for
from dpa.video.reader import RangeReader
from dpa.video.sweep import NoKeyframe, TooLong

take_turns()


def survey(job: Job, tally: Tally) -> Surveyed | Split | None:
    """Index a part and measure its cheap feature. None if it holds no GOP of its own."""
    scan, part, settings = job.scan, job.part, job.scan.settings
    with open_reader(job, tally) as reader:
        try:
            longest_s = math.inf if part.span else 1.5 * settings.part_s
            lent = work.load_survey(scan, Part(part.lender)).scene if part.lender else None
            found, track, pictures = survey_part(scan, part, reader, tally, longest_s, lent)
        except TooLong as long:
            return Split(round(long.estimated_s / settings.part_s))
        except NoKeyframe:
            return None
        is_short = not part.span and found.index.header.duration_s <= settings.stationary_s / 2
        backdrop = backdrop_of(found.scene) if is_short else None
        notes = Notes(track, found.index.times_s[found.frames], backdrop)
        keeps_scene = is_short or scan.detector.name == "motion"
        # With no budget to share and no offset to learn, anchor while the pictures are at hand.
        is_anchored = not settings.budget and not part.span
        with (
            work.saving_survey(scan, part, found, keeps_scene) as saved,
            closing(Footage(scan, part, saved, notes, reader, tally, pictures)) as footage,
        ):
            if is_anchored:
                _ask_anchors(footage, None)
            else:
                work.save_notes(scan, part, "track", notes)
    with timed(tally, "planning_cpu_s"):
        bid = planner_for(settings).anchor_bid(track) if settings.budget else None
    header = found.index.header
    return Surveyed(
        header.duration_s,
        len(track.cheap),
        header.creation_time,
        is_anchored,
        backdrop is not None,
        bid,
    )


def match(job: CameraJob, tally: Tally) -> dict[int, int]:
    """Which of a camera's short videos should borrow which one's background."""
    every = _load_notes(job, "track" if job.scan.settings.budget else "anchors")
    backdrops = [notes.backdrop for notes in every if notes.backdrop is not None]
    times_s = [part.clock_s for part in job.parts]
    with heartbeat.doing(heartbeat.PLANNER):
        return find_lenders(backdrops, times_s, job.scan.settings.stationary_s)


def anchor(job: Job, tally: Tally) -> None:
    with _footage(job, "track", tally) as footage:
        _ask_anchors(footage, job.grant)


def calibrate(job: CameraJob, tally: Tally) -> Calibration:
    """One camera's parked objects and its chain model for each class."""
    settings, every = job.scan.settings, _load_notes(job, "anchors")
    with timed(tally, "planning_cpu_s"), heartbeat.doing(heartbeat.PLANNER):
        looks = (
            (part.clock_s + float(notes.times_s[sample]), boxes)
            for part, notes in zip(job.parts, every, strict=True)
            for sample, boxes in notes.boxes.items()
        )
        parked = tuple(find_parked(looks, job.carried.parked, settings.stationary_s))
        if settings.chain:
            return Calibration(job.carried.models, parked)
        answers = [
            notes.answers(settings.find, part.clock_s, parked)
            for part, notes in zip(job.parts, every, strict=True)
        ]
        tracks = [notes.track for notes in every]
        carried = _models(job.carried) or [None] * len(settings.find)
        models = (
            planner_for(settings).calibrate(tracks, [said[row] for said in answers], model)
            for row, model in enumerate(carried)
        )
        return Calibration(tuple(model.to_json() for model in models), parked)


def plan(job: Job, tally: Tally) -> Bid:
    """What further calls are worth in a part's sections."""
    settings = job.scan.settings
    notes = work.load_notes(job.scan, job.part, "anchors")
    with timed(tally, "planning_cpu_s"), heartbeat.doing(heartbeat.PLANNER):
        answers = notes.answers(settings.find, job.part.clock_s, job.calibration.parked)
        return planner_for(settings).bid(notes.track, answers, _models(job.calibration))


def inspect(job: Job, tally: Tally) -> Inspected:
    """Follow the plan, in which each answer picks the next frame, and form the events."""
    settings, parked, models = job.scan.settings, job.calibration.parked, _models(job.calibration)
    with _footage(job, "anchors", tally) as footage:
        notes, spent = footage.notes, Tally()
        if not settings.budget:
            footage.expect_edges()

        def ask(samples: np.ndarray) -> np.ndarray:
            with timed(spent, "asking"), heartbeat.doing(heartbeat.DECODER):
                footage.look(samples)
                return notes.answers(settings.find, job.part.clock_s, parked, samples)

        with timed(spent, "all"), heartbeat.doing(heartbeat.PLANNER):
            answers = notes.answers(settings.find, job.part.clock_s, parked)
            planner_for(settings).inspect(notes.track, answers, models, job.grant, ask)
        tally["planning_cpu_s"] += spent["all"] - spent["asking"]
        answers[:, ~notes.track.readable] = UNASKED
        return resolve_part(footage, answers, models, parked)


@contextmanager
def open_reader(job: Job, tally: Tally) -> Iterator[RangeReader]:
    entry = job.part.recording.entry
    reader = RangeReader(store_for(entry.uri, job.scan.settings.s3), entry)
    yield reader
    tally["bytes_read"] += reader.bytes_read


@contextmanager
def _footage(job: Job, notes_name: str, tally: Tally) -> Iterator[Footage]:
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(work.load_notes, job.scan, job.part, notes_name)
        found, notes = work.load_survey(job.scan, job.part), loading.result()
    found.index.packets["damaged"][sorted(notes.damaged)] = True
    with (
        open_reader(job, tally) as reader,
        closing(Footage(job.scan, job.part, found, notes, reader, tally)) as footage,
    ):
        yield footage


def _load_notes(job: CameraJob, name: str) -> list[Notes]:
    every = []
    with ThreadPoolExecutor(16) as pool:
        for notes in pool.map(lambda part: work.load_notes(job.scan, part, name), job.parts):
            heartbeat.beat()
            every.append(notes)
    return every


def _ask_anchors(footage: Footage, allowance: int | None) -> None:
    scan = footage.scan
    with timed(footage.tally, "planning_cpu_s"):
        samples = planner_for(scan.settings).anchors(footage.notes.track, allowance)
    footage.look(samples)
    footage.notes.damaged.update(np.flatnonzero(footage.survey.index.packets["damaged"]).tolist())
    work.save_notes(scan, footage.part, "anchors", footage.notes)


def _models(calibration: Calibration) -> list[Any]:
    return [ChainModel.from_json(text) for text in calibration.models]
