"""One round of calls on a piece: on its video, or in an evaluation on recorded answers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from secrets import token_hex
from typing import Protocol

import numpy as np

from dpa.ask.evidence import Evidence, detector_key
from dpa.ask.focus import attend
from dpa.ask.guiding import Guide, can_guide
from dpa.ask.looks import Plan, Round
from dpa.ask.showing import Footage
from dpa.chain.events import Event
from dpa.chain.model import ChainModel
from dpa.dossier import Dossier, Kind
from dpa.engine.guard import failure_of
from dpa.errors import Blame
from dpa.index.keeping import Indexed
from dpa.pieces import Piece
from dpa.planners.choices import is_short_footage
from dpa.question import Question
from dpa.sheet import Replay, Sheet

# Makes its calls through the function that it is given, knowing how many have been made for it.
Follow = Callable[[Callable[[np.ndarray], None], int], None]

_FOCUS_GAP_S = 1.0  # in place of merge_gap_s, which must be free to change without a frame read


class Inquiry(Protocol):
    sheet: Sheet

    def anchor(self, samples: np.ndarray) -> Piece:
        """Look at these samples. The piece comes back with the round and its costs."""

    def inspect(self, follow: Follow, models: Sequence[ChainModel]) -> Piece:
        """Likewise for a plan, in which each answer picks the next frame."""


def inquiry_for(question: Question, piece: Piece) -> Inquiry:
    if piece.uri in question.replays:
        return _Replayed(piece, question.replays[piece.uri])
    return OnVideo(Evidence(question, piece))


class OnVideo:
    def __init__(self, evidence: Evidence, indexed: Indexed | None = None) -> None:
        self._evidence, self._indexed, self.sheet = evidence, indexed, evidence.sheet
        if evidence.question.settings.budget:  # which includes every stored look
            evidence.note(evidence.looks)

    def anchor(self, samples: np.ndarray) -> Piece:
        def work(footage: Footage) -> None:
            footage.round.anchors = self._evidence.packets[samples].tolist()
            footage.look(samples)

        return self._round("lent_anchors" if self._evidence.piece.borrows else "anchors", work)

    def inspect(self, follow: Follow, models: Sequence[ChainModel]) -> Piece:
        question, piece, sheet = self._evidence.question, self._evidence.piece, self.sheet
        settings = question.settings.model_copy(update={"merge_gap_s": _FOCUS_GAP_S})

        def work(footage: Footage) -> None:
            # A revised piece has looks for its tracks, which had no say in its events before.
            for plan in filter(None, map(self._evidence.plan, settings.find)):
                for sample in () if settings.budget else plan.followed:
                    sheet.boxes.pop(sample, None)
            self._ask(footage, follow, models)
            events: dict[str, list[Event]] = {}
            for find, model in zip(settings.find, models, strict=True):
                footage.round.plans[find] = Plan(
                    key=question.ask_key(piece.camera, find),
                    budget=settings.budget,
                    model=model,
                    parked=piece.parked,
                    inferred={
                        sample: [box for box in boxes if box.label == find]
                        for sample, boxes in sheet.inferred.items()
                    },
                )
                (said,) = sheet.answers([find], piece.parked)
                is_needed = (settings.attention or settings.tracks) and (said == 1).any()
                events[find] = sheet.resolve(said, model, settings).events if is_needed else []
            if settings.attention:
                each = ((find, event) for find, own in events.items() for event in own)
                attend(footage, [sheet.sightings(*pair, piece.parked) for pair in each])
            if settings.tracks:
                self._track(footage, events)

        return self._round("plan", work)

    def _ask(self, footage: Footage, follow: Follow, models: Sequence[ChainModel]) -> None:
        question, piece, quiet = self._evidence.question, self._evidence.piece, list[int]()
        if not question.settings.budget:
            footage.expect_edges()
        if can_guide(question) and not is_short_footage(models, question.settings):
            guide = Guide(footage, piece.grant if question.settings.budget else math.inf)
            inferred, quiet = guide.infer()
            # The patrols audit these, and the estimate of missed events rests on those alone.
            quiet = [] if piece.is_near_miss else quiet
            self.sheet.inferred.update(inferred | {sample: [] for sample in quiet})
        follow(footage.look, footage.calls)
        for sample in quiet:
            del self.sheet.inferred[sample]

    def _track(self, footage: Footage, events: dict[str, list[Event]]) -> None:
        from dpa.ask.following import Follower  # SciPy is slow to import

        piece, before = self._evidence.piece, set(self.sheet.boxes)
        left = piece.grant + piece.purse - footage.calls
        follower = Follower(
            footage, events, left if self._evidence.question.settings.budget else math.inf
        )
        for find, tracks in follower.follow().items():
            plan = footage.round.plans[find]
            plan.tracks, plan.is_thin = tracks, not follower.is_complete
            plan.followed = sorted(self.sheet.boxes.keys() - before)

    def _round(self, kind: Kind, work: Callable[[Footage], None]) -> Piece:
        """Do the work and store it, unless an earlier try at this task did."""
        question, piece = self._evidence.question, self._evidence.piece
        dossier, key = Dossier(question, piece), detector_key(question, self._evidence.index)
        name = dossier.name(kind, key, "json.gz")
        is_new = self._indexed and self._indexed.surveyed
        if stored := not is_new and dossier.find(name):
            done = Round.from_bytes(stored)
        else:
            footage = Footage(self._evidence, self._indexed)
            try:
                work(footage)
            except Exception as error:
                if (paid := footage.close()).looks:  # so that the next run need not pay again
                    rest = dossier.name("unfinished", key, f"{token_hex(4)}.json.gz")
                    dossier.write(rest, paid.model_copy(update={"plans": {}}).to_bytes())
                if (failure := failure_of(error)).blame == Blame.MACHINE:
                    raise
                return piece.costing(paid.costs).failing(failure)
            done = footage.close()
            done.keys = [question.ask_key(piece.camera, find) for find in question.settings.find]
            done.used = self._evidence.used
            dossier.write(name, done.to_bytes())
        return replace(piece.costing(done.costs), rounds=[*piece.rounds, name])


class _Replayed:
    def __init__(self, piece: Piece, replay: Replay) -> None:
        self._piece, (self.sheet, self._recorded) = piece, replay

    def anchor(self, samples: np.ndarray) -> Piece:
        self.sheet.anchors.update(samples.tolist())
        self._look(samples)
        return self._piece

    def inspect(self, follow: Follow, models: Sequence[ChainModel]) -> Piece:
        follow(self._look, 0)
        return self._piece

    def _look(self, samples: np.ndarray) -> None:
        self.sheet.boxes.update((sample, self._recorded(sample)) for sample in samples.tolist())
        self._piece = self._piece.costing({"detector_calls": len(samples)})
