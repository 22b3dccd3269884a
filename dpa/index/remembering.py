"""Walking a camera's new pieces past its memory, in order of time.

Each was surveyed by itself, so that all could run at once. The few that memory would change are
sent back with what it lends them. So one file a night gives what one scan of them all does.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

from dpa import heartbeat
from dpa.dossier import Dossier, Name, using_out
from dpa.errors import StorageError
from dpa.index.keeping import load_index
from dpa.index.product import Index, scene_from_bytes, views_from_bytes, views_to_bytes
from dpa.pieces import Need, Piece
from dpa.question import Question
from dpa.results.folder import read_ahead
from dpa.results.memories import Memories, Record
from dpa.scene.appearance import widened
from dpa.scene.background import clear
from dpa.scene.health import outages
from dpa.scene.memory import Kept, recall, take
from dpa.scene.scene import Scene
from dpa.scene.view import View
from dpa.storage.stores import store_for

_RECENT_S = 60 * 86400.0
_TRIES = 3  # later clips with which a doubted one is compared, which bounds a busy lane's cost
_MOST_DOUBTED = 20  # clips; every later scan opens their scenes again


def remember(question: Question, pieces: list[Piece]) -> list[Piece]:
    memories = Memories(store_for(question.out, question.settings.s3), question.out)
    camera, source = pieces[0].camera, next((p.memory for p in pieces if p.memory), None)
    walk = _Walk(question, pieces)
    with heartbeat.doing(heartbeat.LOADING), using_out():
        record = memories.record(camera, source) or Record(camera=camera)
        stored = source and record.until_s and memories.views(camera, source)
    with suppress(StorageError):  # a damaged memory is learned again
        walk.memory = [
            Kept(view, math.nan if until_s is None else until_s, held_s)
            for view, until_s, held_s in zip(
                views_from_bytes(stored) if stored else (),
                record.until_s,
                record.held_s,
                strict=False,
            )
        ]
    for number, (_, (index, scene)) in enumerate(read_ahead(partial(_read, question), pieces)):
        heartbeat.beat()
        walk.take(number, index, scene_from_bytes(scene))

    # Only a scan for motion settles a doubt, since only it would bring those results up to date.
    doubted = {} if question.is_motion else record.doubted
    doubted |= {pieces[number].uri: pieces[number].recorded_s for number, *_ in walk.doubted}
    record = Record(
        camera=camera,
        until_s=[None if math.isnan(each.until_s) else each.until_s for each in walk.memory],
        held_s=[each.held_s for each in walk.memory],
        doubted=dict(list(doubted.items())[-_MOST_DOUBTED:]),
    )
    with heartbeat.doing(heartbeat.LOADING), using_out():
        memories.write(
            record, views_to_bytes([each.view for each in walk.memory]), question.wave_id, source
        )
    return walk.pieces


class _Walk:
    def __init__(self, question: Question, pieces: list[Piece]) -> None:
        self._question, self._stationary_s = question, question.settings.stationary_s
        self.pieces, self.memory = list(pieces), list[Kept]()
        self.doubted: list[tuple[int, View, int]] = []

    def take(self, number: int, index: Index, scene: Scene) -> None:
        piece = self.pieces[number]
        start_s = math.nan if piece.recorded_s is None else piece.recorded_s + piece.offset_s
        views = [view for view in scene.views if view.stays]
        if piece.is_fresh:
            views = self._judge_health(number, index, scene, start_s)
        blobs = [b for own in index.facts.activity.values() for b in own or () if b.score >= 0.5]
        # Memory bears only on a long piece's start, and not at all on the paper's features.
        if piece.duration_s > 2 * self._stationary_s or self._question.dense_feature:
            blobs = []
        for view in views:
            self._settle_doubts(view)
            known = recall([each.view for each in self.memory], view)
            if piece.is_fresh and (
                lent := take(self.memory, view, blobs, start_s, self._stationary_s)
            ):
                self._send_back(number, lent)
            unsettled = view.stirring & (known.stirring if known and piece.is_fresh else True)
            if piece.duration_s <= self._stationary_s / 2 and widened(unsettled, -1).any():
                self.doubted = [*self.doubted, (number, view, _TRIES)][-_MOST_DOUBTED:]

    def _judge_health(self, number: int, index: Index, scene: Scene, start_s: float) -> list[View]:
        """Store the outages that memory adds, and give the views worth learning from."""
        # Files of unknown time in one folder, or months apart, need not be of one camera.
        ages_s = ((start_s - each.until_s, each) for each in self.memory)
        earlier = [each for age_s, each in ages_s if -self._stationary_s <= age_s <= _RECENT_S]
        piece = self.pieces[number]
        found, sound = outages(scene, [each.view for each in earlier])
        if any(outage.kind == "moved" for outage in found):
            self.memory = [
                each for each in self.memory if each.until_s > start_s + piece.duration_s
            ]
        if found != index.facts.outages:
            dossier = Dossier(self._question, piece)
            name = dossier.name("judged_index", Name.parse(piece.index).key, "npz")
            facts = index.facts.model_copy(update={"outages": found})
            dossier.write(name, replace(index, facts=facts).to_bytes())
            self.pieces[number] = replace(piece, index=name)
        return sound

    def _settle_doubts(self, later: View) -> None:
        """A view that is empty where an earlier one stirred shows whether that was a visitor."""
        left = []
        for number, view, tries in self.doubted:
            is_restless = later.stirring & ~later.visited
            if not recall([later], view) or is_restless[view.stirring].mean() > 1 / 2:
                left.append((number, view, tries))
            elif clear(view, later.background, later, view.stirring):
                self._send_back(number, [view])
            elif tries and later.stirring[view.stirring].mean() > 1 / 2:  # with another visitor
                left.append((number, view, tries - 1))
        self.doubted = left

    def _send_back(self, number: int, lent: list[View]) -> None:
        piece = self.pieces[number]
        dossier = Dossier(self._question, piece)
        name = dossier.name("lent", Name.parse(piece.index).key, "npz")
        earlier = views_from_bytes(dossier.read(name)) if piece.borrows else []
        dossier.write(name, views_to_bytes([*lent, *earlier]))
        self.pieces[number] = replace(piece, borrows=name, needs=Need.INDEX, is_witness=False)


def _read(question: Question, piece: Piece) -> tuple[Index, bytes]:
    index = load_index(question, piece)
    return index, Dossier(question, piece).read(index.facts.scene)
