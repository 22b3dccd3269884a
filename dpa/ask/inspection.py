"""What further calls are worth in a piece, and making them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dpa import heartbeat
from dpa.ask.inquiry import inquiry_for
from dpa.chain.inference import smooth
from dpa.chain.model import ChainModel
from dpa.pieces import Need, Piece, new_tally, timed
from dpa.planners import planner_for
from dpa.planners.interface import Grant
from dpa.question import Question


def bid_for(question: Question, piece: Piece) -> list[Piece]:
    settings, sheet, costs = question.settings, inquiry_for(question, piece).sheet, new_tally()
    with timed(costs, "planning_cpu_s"), heartbeat.doing(heartbeat.PLANNER):
        answers = sheet.answers(settings.find, piece.parked)
        bid = planner_for(settings).bid(sheet.track, answers, _models(piece))
        if settings.tracks:
            from dpa.ask.following import step_of

            pairs = zip(answers, _models(piece), strict=True)
            in_view = np.max([smooth(sheet.track, *pair).probability for pair in pairs], axis=0)
            piece = replace(piece, following=float(in_view.sum() / step_of(settings)))
    return [replace(piece.costing(costs), bid=bid.tolist())]


def inspect_piece(question: Question, piece: Piece) -> list[Piece]:
    settings, inquiry, spent = question.settings, inquiry_for(question, piece), new_tally()
    sheet, models = inquiry.sheet, _models(piece)

    def follow(look: Callable[[np.ndarray], None], calls_made: int) -> None:
        grant = Grant(piece.grant - calls_made, piece.price) if settings.budget else None

        def ask(samples: np.ndarray) -> np.ndarray:
            with timed(spent, "asking"), heartbeat.doing(heartbeat.DECODER):
                look(samples)
                return sheet.answers(settings.find, piece.parked, samples)

        with timed(spent, "all"), heartbeat.doing(heartbeat.PLANNER):
            answers = sheet.answers(settings.find, piece.parked)
            planner_for(settings).inspect(sheet.track, answers, models, grant, ask)

    if (done := inquiry.inspect(follow, models)).failure:
        return [done]
    done = done.costing({"planning_cpu_s": spent["all"] - spent["asking"]})
    return [replace(done, needs=Need.RESOLVE, is_witness=False)]


def _models(piece: Piece) -> list[ChainModel]:
    return [ChainModel.from_json(text) for text in piece.models]
