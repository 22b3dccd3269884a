"""The first calls on a piece, which need no model of its camera."""

from dataclasses import replace

import numpy as np

from dpa.ask.evidence import Evidence, detector_key
from dpa.ask.inquiry import Inquiry, OnVideo, inquiry_for
from dpa.index.keeping import Indexed, index_piece
from dpa.pieces import Need, Piece
from dpa.planners import planner_for
from dpa.question import Question
from dpa.sheet import Sheet


def open_piece(question: Question, piece: Piece) -> list[Piece]:
    """Index a piece or find its index, gather its looks, and see what is left to do."""
    if piece.uri in question.replays:
        return [_awaiting_anchors(question, piece, question.replays[piece.uri].sheet)]
    indexed = index_piece(question, piece)
    if not isinstance(indexed, Indexed):
        return indexed
    evidence = Evidence(question, _with_rounds(question, indexed), indexed.index)
    piece = evidence.piece
    if piece.is_witness or question.is_change or all(map(evidence.plan, question.settings.find)):
        return [replace(piece, needs=Need.RESOLVE)]
    # With no budget to share and no offset to learn, anchor while the bytes are at hand.
    if not question.settings.budget and not piece.span:
        return [_anchored(question, piece, OnVideo(evidence, indexed))]
    return [
        replace(
            _awaiting_anchors(question, piece, evidence.sheet), stored_looks=len(evidence.looks)
        )
    ]


def anchor_piece(question: Question, piece: Piece) -> list[Piece]:
    return [_anchored(question, piece, inquiry_for(question, piece))]


def _with_rounds(question: Question, indexed: Indexed) -> Piece:
    """This wave's own rounds are left for the stages that make them to find."""
    piece, key = indexed.piece, detector_key(question, indexed.index)
    rounds, stale = [], list(piece.stale)
    for name in indexed.files:
        is_motion = question.is_motion and name.key.startswith("motion-")
        if question.redo and not name.wave_id.startswith(question.scan_id):
            stale += [str(name)] if name.key == key or is_motion else []
        elif name.key == key:
            is_own = name.wave_id == question.wave_id and name.kind != "unfinished"
            rounds += [] if is_own and str(name) not in piece.rounds else [str(name)]
    crops = [str(name) for name in indexed.files if name.kind == "crops"]
    return replace(piece, rounds=rounds, stale=stale, crops=crops)


def _awaiting_anchors(question: Question, piece: Piece, sheet: Sheet) -> Piece:
    bid = planner_for(question.settings).anchor_bid(sheet.track).tolist()
    return replace(piece, needs=Need.ANCHORS, samples=len(sheet.times_s), bid=bid)


def _anchored(question: Question, piece: Piece, inquiry: Inquiry) -> Piece:
    planner, sheet = planner_for(question.settings), inquiry.sheet
    if question.settings.budget:  # the allowance is for new frames
        unseen = sheet.track.readable & ~np.isin(np.arange(len(sheet.times_s)), list(sheet.boxes))
        samples = planner.anchors(replace(sheet.track, readable=unseen), piece.grant, piece.share)
    else:
        samples = planner.anchors(sheet.track, None)
    if (done := inquiry.anchor(samples)).failure:
        return done
    calls = done.costs.get("detector_calls", 0) - piece.costs.get("detector_calls", 0)
    return replace(done, needs=Need.FIT, purse=max(0, piece.purse - int(calls)), grant=0, bid=[])
