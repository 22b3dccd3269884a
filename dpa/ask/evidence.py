"""A piece's stored index and looks, read for one question. This needs no video."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from dpa.ask.looks import Change, Look, Plan, Round
from dpa.chain.track import Track
from dpa.detectors.counting import clipped, keep_boxes, region_mask
from dpa.detectors.interface import Area, Box, UnplacedBox
from dpa.dossier import Dossier
from dpa.index.keeping import load_index
from dpa.index.product import Index
from dpa.index.survey import surveyed_frames
from dpa.pieces import Piece
from dpa.planners.choices import cheap_feature_for
from dpa.question import Question, covers
from dpa.scene.blobs import Blob
from dpa.settings import CameraSettings
from dpa.sheet import Sheet

_BESIDE_LOSS_S = 0.5


def detector_key(question: Question, index: Index) -> str:
    """Looks are shared by all questions with this key. Motion's detector is made from the scene."""
    spec = question.detector
    own = index.facts.scene_id if question.is_motion else spec.fingerprint
    return f"{spec.name}-{own}-{round(spec.floor * 1e6)}"


class Evidence:
    """The sheet holds only the looks that this question has drawn on. The others wait as free
    answers, so that a follow-up takes the path of a fresh scan and ends with its events."""

    def __init__(self, question: Question, piece: Piece, index: Index | None = None) -> None:
        self.question, self.piece = question, piece
        self.index = index or load_index(question, piece)
        self.camera = question.camera(piece.camera)
        self.looks: dict[int, Look] = {}
        self.foci: dict[tuple[int, Area], Area | None] = {}
        self.motion: dict[int, list[Blob]] = {}
        self.colours: dict[tuple[int, Area], str] = {}
        self._region = _region(
            self.camera.include, self.camera.exclude, self.index.facts.picture_size
        )
        dossier = Dossier(question, piece)
        self.rounds = rounds = [Round.from_bytes(dossier.read(name)) for name in piece.rounds]
        keys = {question.ask_key(piece.camera, find) for find in question.settings.find}
        own = [each for each in rounds if not piece.is_revisable or keys.intersection(each.keys)]
        for each in rounds:
            self.looks |= each.looks
            self.foci |= {(packet, box): area for packet, box, area in each.foci}
            self.motion |= each.motion
            self.colours |= {(packet, box): own for packet, box, own in each.colours}
        used = self.looks.keys() & {packet for each in own for packet in each.used}
        self.frames, self.sheet = self._samples(used)
        self.packets = self.index.packets.packet_of[self.frames]  # each sample's
        for each in rounds:
            self.index.packets.packets["damaged"][each.damaged] = True
            self.index.packets.packets["decoded"][each.decoded] = True
        self.note(used)
        anchors = [packet for each in own for packet in each.anchors]
        self.sheet.anchors.update(np.flatnonzero(np.isin(self.packets, anchors)).tolist())
        self.changes: list[Change] | None = own[-1].changes if own else None
        for *times_s, box in self.changes or ():
            for time_s in (own for own in times_s if own >= 0):
                self.sheet.boxes.setdefault(self.sample_at(time_s), []).append(box)

    def sample_at(self, time_s: float) -> int:
        return int(np.abs(self.sheet.times_s - time_s).argmin())

    @property
    def used(self) -> list[int]:
        """The packets whose looks are on the sheet."""
        return sorted(set(self.packets[list(self.sheet.boxes)].tolist()))

    def note(self, packets: Iterable[int]) -> None:
        """Put the looks at these packets on the sheet, and any damage that has been met."""
        self.sheet.track.readable[:] &= self.index.packets.is_sound(self.frames)
        for sample in np.flatnonzero(np.isin(self.packets, list(packets))).tolist():
            self.sheet.boxes[sample] = self._counted(self.looks[self.packets[sample]])

    def plan(self, find: str) -> Plan | None:
        """The newest stored plan that leaves this question nothing to ask."""
        key = self.question.ask_key(self.piece.camera, find)
        plans = (each.plans.get(find) for each in reversed(self.rounds))
        budget = self.question.settings.budget
        return next((p for p in plans if p and p.key == key and covers(p.budget, budget)), None)

    def is_watched(self, area: Area) -> bool:
        """Whether an area's middle is in the camera's regions."""
        if self._region is None:
            return True
        (height, width), (x, y, w, h) = self._region.shape, area
        return bool(self._region[int((y + h / 2) * (height - 1)), int((x + w / 2) * (width - 1))])

    def touches_watched(self, area: Area) -> bool:
        if self._region is None:
            return True
        (height, width), (x, y, w, h) = self._region.shape, area
        rows, columns = slice(int(y * height), int((y + h) * height) + 1), int(x * width)
        return bool(self._region[rows, columns : int((x + w) * width) + 1].any())

    def specks(self, packet: int) -> list[Area]:
        """Those in the camera's regions, if this detector gets close-ups."""
        every = self.index.facts.specks if self.question.detector.is_object_model else {}
        return list(filter(self.touches_watched, every.get(packet, ())))

    def _counted(self, look: Look) -> list[Box]:
        boxes = [
            *look.boxes,
            *(Box("motion", blob.score, *blob.box) for blob in self._watched(look.blobs)),
            *(UnplacedBox(label, 1.0, 0.0, 0.0, 1.0, 1.0) for label in look.unplaced),
        ]
        return keep_boxes(
            boxes, self.question.settings.find, self.camera, self.question.detector.threshold
        )

    def _watched(self, blobs: list[Blob]) -> list[Blob]:
        parts = filter(None, (blob.within(self._region) for blob in blobs))
        return [part._replace(box=clipped(Box("", 0, *part.box))[2:]) for part in parts]

    def _cheap(self, packet: int) -> float:
        """The area of the largest blob that counts."""
        if (blobs := self.index.facts.activity.get(packet)) is None:
            return math.nan
        blobs = self._watched(blobs)
        # Other detectors' size limits are for whole objects; a blob may be a piece.
        if not self.question.is_motion:
            blobs = [blob for blob in blobs if blob.score >= 0.5]
        elif not self.question.dense_feature:
            blobs = [
                blob
                for blob in blobs
                if keep_boxes(
                    [Box("motion", blob.score, *blob.box)],
                    ["motion"],
                    self.camera,
                    self.question.detector.threshold,
                )
            ]
        areas = *(blob.area for blob in blobs), *(w * h for _, _, w, h in self.specks(packet))
        return max(areas, default=0.0)

    def _samples(self, used: Iterable[int]) -> tuple[np.ndarray, Sheet]:
        """Each sample's frame, and an empty sheet.

        A sample takes a surveyed frame or a keyframe if one is within half a step, as they cost
        least, and before those a frame that the detector saw under another sampling.
        """
        settings, index, facts = self.question.settings, self.index.packets, self.index.facts
        rate = settings.sample_rate
        grid_s = np.arange(max(1, math.ceil(index.header.duration_s * rate - 0.5))) / rate

        def slots(chosen: np.ndarray) -> np.ndarray:
            return (index.times_s[chosen] * rate + 0.5).astype(int).clip(0, len(grid_s) - 1)

        frames, every = index.nearest(grid_s), np.arange(len(index.times_s))
        keys = every[(index.cost(every) == 1) & index.is_sound(every)]
        keys = keys[index.cost(frames[slots(keys)]) > 1]
        frames[slots(keys)] = keys
        seen = surveyed_frames(index, list(facts.activity))
        frames[slots(seen)] = seen
        cheap = np.full(len(frames), np.nan, np.float32)
        if cheap_feature_for(settings) != "none":
            cheap[:] = [self._cheap(packet) for packet in index.packet_of[frames].tolist()]
        cheap[1:][frames[1:] == frames[:-1]] = np.nan  # one picture is one piece of evidence
        for known in (index.frame_of[list(used)], index.frame_of[list(self.looks)]):
            others = np.setdiff1d(known[known >= 0], frames)
            others = others[~np.isin(frames[slots(others)], known)]
            frames[slots(others)] = others

        reach_s = max(_BESIDE_LOSS_S if facts.losses else settings.min_event_s, 1.5 / rate)
        is_near, is_sound = (
            np.abs(index.times_s[frames] - grid_s) <= reach_s,
            index.is_sound(frames),
        )
        cheap[~(is_near & is_sound)] = np.nan
        track = Track(cheap, index.cost(frames).astype(np.float32), is_near & is_sound, facts.seed)
        paused = ~is_near & is_sound & (not facts.losses)
        return frames, Sheet(track, index.times_s[frames], paused, index.header.duration_s)


@lru_cache(maxsize=64)
def _region(include: tuple, exclude: tuple, size: tuple[int, int]) -> np.ndarray | None:
    return region_mask(CameraSettings.model_construct(include=include, exclude=exclude), *size)
