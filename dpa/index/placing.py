"""What a camera's pieces learn from one another: their offsets, and whose background to use."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from dpa import heartbeat
from dpa.dossier import Dossier
from dpa.index.keeping import load_index
from dpa.pieces import Need, Piece
from dpa.question import Question
from dpa.results.folder import in_threads
from dpa.scene.lending import find_lenders


def place(question: Question, pieces: list[Piece]) -> list[Piece]:
    """Short videos that took a visitor for background are sent back, with a neighbour's."""
    placed = []
    for _, video in groupby(sorted(pieces, key=lambda p: (p.uri, p.part)), lambda p: p.uri):
        parts, offset_s = list(video), 0.0
        failure = next((part.failure for part in parts if part.failure), None)
        for part in parts:
            part = replace(part, offset_s=offset_s, is_placed=True)
            placed.append(part.failing(failure) if failure else part)
            offset_s += part.duration_s
    placed.sort(key=lambda piece: piece.order)
    short = [n for n, piece in enumerate(placed) if piece.parts == 1 and not piece.failure]
    if len(short) < 2:
        return placed

    def background(number: int) -> tuple[np.ndarray, str]:
        index = load_index(question, placed[number])
        assert index.backdrop is not None
        return index.backdrop, Dossier(question, placed[number]).uri(index.facts.scene)

    with heartbeat.doing(heartbeat.PLANNER):
        backdrops, scenes = zip(*in_threads(background, short), strict=True)
        times_s = [placed[number].recorded_s or 0 for number in short]
        lenders = find_lenders(backdrops, times_s, question.settings.stationary_s)
    for borrower, lender in lenders.items():
        piece = placed[short[borrower]]
        placed[short[borrower]] = replace(piece, borrows=scenes[lender], needs=Need.INDEX)
    return placed
