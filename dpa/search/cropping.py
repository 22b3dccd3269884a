"""Cropping a piece's events and embedding the crops."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from dpa import heartbeat
from dpa.ask.crops import CROPS, stored_crops
from dpa.ask.evidence import Evidence
from dpa.ask.shipping import received_search_model
from dpa.ask.showing import Footage
from dpa.detectors import search_models
from dpa.detectors.interface import Area
from dpa.dossier import Dossier
from dpa.pieces import Piece
from dpa.question import Question
from dpa.resolve.events import resolve_part
from dpa.results import parquet
from dpa.results.schema import Row
from dpa.review.pictures import close_crop, encoded, shrunk
from dpa.search.choosing import choose_crops
from dpa.video.access import Video
from dpa.video.limits import MAX_PIXELS

_BATCH = 32
# The model makes every picture square. A little stretching costs less than more background.
_MARGIN, _ASPECT = 1.1, 1.25
_KEPT_PIXELS = 224 * 224

Wanted = dict[int, list[tuple[str, float, Area]]]  # by frame, each crop's class, time and area


def crop_piece(question: Question, piece: Piece) -> list[Piece]:
    assert question.search_model
    dossier = Dossier(question, piece)
    name = dossier.name("crops", question.search_model.fingerprint, "parquet")
    if name in piece.crops:  # an earlier try at this task made them
        return [piece]
    footage = Footage(Evidence(question, piece))
    wanted = _wanted(footage)
    rows = list(_embedded(question, _cropped(footage.video, wanted))) if wanted else []
    piece = piece.costing(footage.close().costs | {"crops": len(rows)})
    if not rows:
        return [piece]
    table = parquet.to_table(rows, CROPS, model=question.search_model.name)
    dossier.write(name, parquet.encode(table))
    return [replace(piece, crops=[*piece.crops, name])]


def quantised(vector: np.ndarray) -> Row:
    """A byte for each number moves a score by a few thousandths at most, and is quick to read."""
    steps = np.rint(vector * 127 / np.abs(vector).max())
    return {"embedding": steps.astype(np.int8).tobytes(), "scale": float(1 / np.linalg.norm(steps))}


def _wanted(footage: Footage) -> Wanted:
    part = footage.evidence
    stored, wanted = list(stored_crops(part.question, part.piece)), defaultdict(list)
    for find in part.question.settings.find:
        stored_s = [crop["time_s"] for crop in stored if crop["find"] == find]
        for event, _ in resolve_part(part, find).events:
            for sample, area in choose_crops(part, find, event, stored_s, footage.motion):
                time_s = float(part.sheet.times_s[sample])
                wanted[int(part.frames[sample])].append((find, time_s, area))
    return wanted


def _cropped(video: Video, wanted: Wanted) -> Iterator[tuple[Row, np.ndarray]]:
    for frame, picture in video.pictures(wanted, MAX_PIXELS):
        if picture is not None:
            for find, time_s, area in wanted[frame]:
                crop = close_crop(picture, area, _MARGIN, _ASPECT).copy()  # which frees the frame
                yield {"find": find, "time_s": time_s}, crop


def _embedded(question: Question, crops: Iterator[tuple[Row, np.ndarray]]) -> Iterator[Row]:
    with heartbeat.doing(heartbeat.LOADING):
        threads = int(os.environ.get("OMP_NUM_THREADS", 1))
        embedder = search_models.load(received_search_model(question), threads)
    while batch := list(islice(crops, _BATCH)):
        with heartbeat.doing(heartbeat.DETECTOR):
            vectors = embedder.of_pictures([picture for _, picture in batch])
        for (row, picture), vector in zip(batch, vectors, strict=True):
            yield row | quantised(vector) | {"picture": encoded(shrunk(picture, _KEPT_PIXELS))}
