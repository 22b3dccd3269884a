"""Looking for changes through a camera's pieces, and storing each piece's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby, pairwise

import numpy as np

from dpa import heartbeat
from dpa.ask.evidence import Evidence, detector_key
from dpa.ask.looks import Change, Look, Round
from dpa.ask.showing import Footage
from dpa.ask.things import shared
from dpa.change.finding import Finder
from dpa.detectors.counting import keep_boxes, region_mask
from dpa.detectors.interface import Area, Box
from dpa.dossier import Dossier
from dpa.engine.guard import attempt
from dpa.errors import Blame, Failure
from dpa.index.keeping import load_index
from dpa.index.product import Index, scene_from_bytes
from dpa.index.survey import surveyed_frames
from dpa.pieces import Piece, added
from dpa.question import Question
from dpa.results.folder import read_ahead
from dpa.results.views import NAME_JITTER_S
from dpa.scene.appearance import Appearance
from dpa.scene.view import View

_MASK = 120, 160
_SCENES_HELD, _FRAMES_HELD = 12, 32


def compare(question: Question, pieces: list[Piece]) -> list[Piece]:
    """Videos of unknown time are each compared only with themselves."""
    lines = groupby(pieces, lambda piece: piece.uri if piece.recorded_s is None else "")
    runs = (run for _, line in lines for run in _unbroken(list(line)))
    return [piece for run in runs for piece in _compare(question, run)]


def _unbroken(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Between the witnesses of two distant videos lies footage that is not in the wave."""

    def gap_s(number: int) -> float:
        before, after = pieces[number - 1 : number + 1]
        end_s = (before.recorded_s or 0) + before.offset_s + before.duration_s
        return (after.recorded_s or 0) + after.offset_s - end_s

    first, asked = 0, [number for number, piece in enumerate(pieces) if not piece.is_witness]
    for earlier, later in pairwise(asked):
        widest = max(range(earlier + 2, later), key=gap_s, default=None)
        if widest and gap_s(widest) > NAME_JITTER_S:
            yield pieces[first:widest]
            first = widest
    yield pieces[first:]


def _compare(question: Question, pieces: list[Piece]) -> Iterator[Piece]:
    reel, camera = _Reel(question, pieces), question.camera(pieces[0].camera)
    known = reel.stored
    if all(piece.is_witness or known[n] is not None for n, piece in enumerate(pieces)):
        yield from pieces
        return
    region = region_mask(camera, *_MASK)
    finder = Finder(
        reel,
        question.settings.min_change_s,
        np.ones(_MASK, bool) if region is None else region,
        lambda box: bool(keep_boxes([box], ["change"], camera, question.detector.threshold)),
    )
    found = defaultdict(list)
    for (before, after), box in finder.changes():
        number, change = reel.change(before, after, box)
        # What an earlier scan found stands, as it may have seen further back than this one.
        if not any(_is_same(change, other) for other in known[number] or ()):
            found[number].append(change)
    for number, piece in enumerate(pieces):
        own = reel.close(number)
        is_due = bool(found[number]) or (known[number] is None and not piece.is_witness)
        if number in reel.failures and not piece.is_witness:
            piece = piece.failing(reel.failures[number])
        elif is_due and piece.is_revisable:
            own.changes = [*(known[number] or ()), *found[number]]
            own.keys = [question.ask_key(piece.camera, "change")]
            dossier = Dossier(question, piece)
            name = dossier.name("plan", reel.key, "json.gz")
            dossier.write(name, own.to_bytes())
            piece = replace(piece, rounds=[*piece.rounds, name], is_witness=False)
        yield piece.costing(own.costs)


def _is_same(ours: Change, theirs: Change) -> bool:
    is_together = ours.before_s < theirs.after_s and theirs.before_s < ours.after_s
    return is_together and shared(ours.box[2:], theirs.box[2:]) > 0


class _Reel:
    """The moments at which the camera could see. It opens a scene or a video when that is due."""

    def __init__(self, question: Question, pieces: list[Piece]) -> None:
        self._question, self._pieces = question, pieces
        self._views = lru_cache(_SCENES_HELD)(self._load_views)
        self.frame = lru_cache(_FRAMES_HELD)(self._fetch)
        self.areas: dict[int, list[Area]] = {}
        self.moves_s: list[float] = []
        self.stored: list[list[Change] | None] = []
        self.failures: dict[int, Failure] = {}
        self._scenes: list[str] = []
        self._rounds: dict[int, Round] = defaultdict(Round)
        self._open: tuple[int, Footage] | None = None
        self._starts_s = np.array([(piece.recorded_s or 0) + piece.offset_s for piece in pieces])
        columns, count = [], 0
        for number, (_, part) in enumerate(read_ahead(partial(Evidence, question), pieces)):
            heartbeat.beat()
            index, frames = part.index.packets, _clear_frames(part.index)
            for moment, packet in enumerate(index.packet_of[frames].tolist(), count):
                if blobs := part.index.facts.activity[packet]:
                    self.areas[moment] = [blob.box for blob in blobs]
            own = np.full(len(frames), number), frames, index.times_s[frames], index.cost(frames)
            columns.append(own)
            count += len(frames)
            moves = (own for own in part.index.facts.outages if own.kind == "moved")
            self.moves_s += [
                self._starts_s[number] + (own.start_s + own.end_s) / 2 for own in moves
            ]
            self.stored.append(part.changes)
            self._scenes.append(part.index.facts.scene)
            self.key = detector_key(question, part.index)
        self._numbers, self._frames, self._own_s, costs = map(
            np.concatenate, zip(*columns, strict=True)
        )
        self.times_s = np.maximum.accumulate(self._starts_s[self._numbers] + self._own_s)
        self.is_key = costs == 1

    def view(self, moment: int) -> View:
        def away_s(view: View) -> float:
            time_s = self._own_s[moment]
            return min((max(a - time_s, time_s - b) for a, b in view.stays), default=np.inf)

        return min(self._views(int(self._numbers[moment])), key=away_s)

    def change(self, before: int, after: int, box: Box) -> tuple[int, Change]:
        """It belongs to the piece that first shows it done."""
        earlier, number = self._numbers[[before, after]].tolist()
        before_s = self._starts_s[earlier] - self._starts_s[number] + self._own_s[before]
        return number, Change(float(before_s), float(self._own_s[after]), box)

    def close(self, number: int) -> Round:
        self._leave()
        own = self._rounds[number]
        own.used, own.costs["detector_calls"] = sorted(own.looks), len(own.looks)
        return own

    def _load_views(self, number: int) -> list[View]:
        with heartbeat.doing(heartbeat.LOADING):
            data = Dossier(self._question, self._pieces[number]).read(self._scenes[number])
        return scene_from_bytes(data).views

    def _fetch(self, moment: int) -> Appearance | None:
        """If a frame cannot be had, as when its file has expired, the background may stand in."""
        number, frame = int(self._numbers[moment]), int(self._frames[moment])
        picture = None if number in self.failures else attempt(self._picture, number, frame)
        if isinstance(picture, Failure):
            if picture.blame == Blame.MACHINE:
                raise picture.error()
            self.failures[number] = picture
        elif picture is not None:
            return Appearance(picture)
        return None if moment in self.areas else self.view(moment).background

    def _picture(self, number: int, frame: int) -> np.ndarray | None:
        if not self._open or self._open[0] != number:
            self._leave()
            piece = self._pieces[number]
            part = Evidence(self._question, piece, load_index(self._question, piece))
            self._open = number, Footage(part)
        footage = self._open[1]
        self._rounds[number].looks[int(footage.evidence.index.packets.packet_of[frame])] = Look()
        return footage.pictures([frame]).get(frame)

    def _leave(self) -> None:
        if self._open:
            (number, footage), self._open = self._open, None
            own, more = self._rounds[number], footage.close()
            own.costs = added(own.costs, more.costs)
            own.damaged, own.decoded = own.damaged + more.damaged, own.decoded + more.decoded


def _clear_frames(index: Index) -> np.ndarray:
    frames = surveyed_frames(index.packets, list(index.facts.activity))
    for _, start_s, end_s in index.facts.outages:
        times_s = index.packets.times_s[frames]
        frames = frames[(times_s < start_s) | (times_s >= end_s)]
    return frames
