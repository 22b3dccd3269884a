"""Sharing a wave's budget: first among the anchors, then at one price among the plans."""

import math
from dataclasses import replace

import numpy as np

from dpa.pieces import Piece, added
from dpa.planners import planner_for
from dpa.planners.shares import whole_shares
from dpa.question import Question, unspent

_MOST_FOR_TRACKS = 2 / 3  # of what the anchors leave, since the events must be found first


def share(question: Question, pieces: list[Piece]) -> list[Piece]:
    """Give each piece its allowance of anchors, and its share of the rest to keep."""
    planner, cap = planner_for(question.settings), question.settings.cap
    samples = np.array([piece.samples for piece in pieces])
    stored = np.array([piece.stored_looks for piece in pieces])
    left = question.calls or 0
    if question.calls is None and cap and cap.share:
        budget = math.floor(cap.share * samples.sum() + 1e-9)
        left = unspent(budget, int(stored.sum()), samples[stored > 0].sum() / samples.sum())
    bids, whole = [np.array(piece.bid) for piece in pieces], left + int(stored.sum())
    grants = whole_shares((planner.share_anchors(bids, whole) - stored).clip(0), left)
    rest = left - int(grants.sum())
    purses = grants + whole_shares(rest * samples / samples.sum(), rest)
    by_camera = added(*({piece.camera: piece.samples} for piece in pieces))
    first, *others = (
        replace(piece, grant=grant, purse=purse, share=piece.samples / by_camera[piece.camera])
        for piece, grant, purse in zip(pieces, grants.tolist(), purses.tolist(), strict=True)
    )
    return [
        first.costing({"budget": whole, "calls_to_cover": planner.calls_to_cover(bids)}),
        *others,
    ]


def set_price(question: Question, pieces: list[Piece]) -> list[Piece]:
    """Turn the bids into one price, and a hard allowance for each piece."""
    bids, left = [np.array(piece.bid) for piece in pieces], sum(piece.purse for piece in pieces)
    following = np.array([piece.following for piece in pieces])
    reserved = int(min(following.sum(), _MOST_FOR_TRACKS * left))
    grants = planner_for(question.settings).allocate(bids, left - reserved)
    rest = left - sum(grant.calls for grant in grants)
    purses = whole_shares(rest * following / (following.sum() or 1), rest).tolist()
    return [
        replace(piece, grant=calls, price=price, purse=purse, bid=[])
        for piece, (calls, price), purse in zip(pieces, grants, purses, strict=True)
    ]
