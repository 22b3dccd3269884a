"""Carrying a camera's tracks on from each piece into the next."""

from dataclasses import replace

import numpy as np

from dpa import heartbeat
from dpa.ask.evidence import Evidence
from dpa.pieces import Piece
from dpa.question import Question
from dpa.resolve.tracks import INHERITANCE, Courses, Inheritance
from dpa.results.folder import read_ahead
from dpa.results.views import NAME_JITTER_S
from dpa.tracks.estimates import TIME
from dpa.tracks.linking import LONGEST_HIDDEN_S, match


def hand_over(question: Question, pieces: list[Piece]) -> list[Piece]:
    """A piece that was resolved before is resolved again if it now inherits something else."""
    done: list[Piece] = []
    earlier: dict[str, Courses] = {}
    for piece, part in read_ahead(lambda piece: Evidence(question, piece), pieces):
        heartbeat.beat()
        later_s = _later_s(done[-1], piece) if done else None
        stored = {f: text for f, text in piece.inherited.items() if f in question.settings.find}
        # What a witness inherited from beyond the wave's reach stands.
        inherited = dict(stored) if piece.is_witness and not piece.part else {}
        for find in question.settings.find if later_s is not None else ():
            own = _inheritance(earlier[find], Courses(part, find, None), later_s or 0)
            inherited[find] = INHERITANCE.dump_json(own).decode()
        inherited = {find: text for find, text in inherited.items() if text != "{}"}
        is_planned = piece.is_revisable and all(map(part.plan, question.settings.find))
        if is_planned and not piece.part and inherited != stored:
            piece = replace(piece, is_witness=False)
        done.append(replace(piece, inherited=inherited))
        earlier = {f: Courses(part, f, inherited.get(f)) for f in question.settings.find}
    return done


def _later_s(before: Piece, piece: Piece) -> float | None:
    """How long after one piece's start the next begins, if it follows on."""
    if before.uri == piece.uri:
        return before.duration_s
    if before.recorded_s is None or piece.recorded_s is None or piece.part:
        return None
    gap_s = piece.recorded_s - (before.recorded_s + before.offset_s + before.duration_s)
    if not -NAME_JITTER_S <= gap_s <= LONGEST_HIDDEN_S:
        return None
    return before.duration_s + (gap_s if gap_s > NAME_JITTER_S else 0)


def _inheritance(earlier: Courses, later: Courses, later_s: float) -> Inheritance:
    ending = [course for course in earlier.courses if course.followed.head]
    starting = {n: each.followed.tail for n, each in enumerate(later.courses) if each.followed.tail}
    if not ending or not starting:
        return {}
    heads = np.array([course.followed.head for course in ending])
    heads[:, TIME] -= later_s
    return {
        list(starting)[column]: earlier.bequest(ending[row], later_s)
        for row, column, _ in match(heads, np.array(list(starting.values())))
    }
