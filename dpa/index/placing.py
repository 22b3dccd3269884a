"""What a camera's pieces learn from one another: their offsets, and from its memory."""

from dataclasses import replace
from itertools import groupby

from dpa.index.remembering import remember
from dpa.pieces import Piece
from dpa.question import Question


def place(question: Question, pieces: list[Piece]) -> list[Piece]:
    placed = []
    for _, video in groupby(sorted(pieces, key=lambda p: (p.uri, p.part)), lambda p: p.uri):
        parts, offset_s = list(video), 0.0
        failure = next((part.failure for part in parts if part.failure), None)
        video_s = sum(part.duration_s for part in parts)
        for part in parts:
            part = replace(part, offset_s=offset_s, is_placed=True)
            placed.append(part.failing(failure) if failure else part.lasting(video_s))
            offset_s += part.duration_s
    placed.sort(key=lambda piece: piece.order)
    due = [piece for piece in placed if piece.is_for_memory and not piece.failure]
    others = [piece for piece in placed if not piece.is_for_memory or piece.failure]
    return others + (remember(question, due) if due else [])
