"""The survey: one pass over a part, which gives its packets, its scene and what stands out."""

import math
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import av
import numpy as np

from dpa.dossier import Dossier
from dpa.heartbeat import beat
from dpa.identity import digest, sample_content
from dpa.index.product import Facts, Index, scene_to_bytes, views_from_bytes
from dpa.index.specks import Specks
from dpa.pieces import Piece
from dpa.question import Question
from dpa.scene.blobs import Blob
from dpa.scene.health import outages
from dpa.scene.learning import learn_scene
from dpa.scene.paper import ON_EVERY_SAMPLE
from dpa.scene.scene import Scene
from dpa.scene.travel import Footage
from dpa.scene.view import View
from dpa.video.access import Video
from dpa.video.decoder import Display
from dpa.video.index import PacketIndex
from dpa.video.reader import RangeReader
from dpa.video.scaler import Scaler
from dpa.video.shelf import Shelf
from dpa.video.sweep import sweep

_LONGEST_WHOLE = 1.5  # times part_s
_SCENE_PIXELS = 320 * 240
_STEP_S, _BESIDE_S = 1 / 6, 2.0  # steps that optical flow can follow, until a sway has turned


@dataclass(frozen=True)
class Surveyed:
    index: Index
    scene: bytes
    pictures: Shelf  # by packet, at the scene's size


def survey(question: Question, piece: Piece, reader: RangeReader) -> Surveyed:
    """It raises TooLong for a video of unknown length that should be indexed in parts."""
    settings, dossier = question.settings, Dossier(question, piece)
    viewer = _Viewer(question)
    gap_s = 1 / settings.sample_rate / 1.02 if viewer.feature else settings.min_event_s
    longest_s = math.inf if piece.parts else _LONGEST_WHOLE * settings.part_s
    packets, losses, decoded = sweep(reader, gap_s, viewer.see, piece.span, longest_s)
    lent = views_from_bytes(dossier.read(piece.borrows)) if piece.borrows else []
    with closing(Video(reader, packets)) as video:
        scene = viewer.learn(video, lent)
    if piece.borrows:  # its health has been judged
        found = Index.from_bytes(dossier.read(piece.index)).facts.outages
    else:
        found, _ = outages(scene, [])
    stored_scene = scene_to_bytes(scene)
    scene_id = digest(stored_scene.hex())
    skip = len(reader.header)
    sample = sample_content(piece.size, lambda low, high: reader.read_at(skip + low, high - low))
    # By name, not by place, so that a copy of the archive elsewhere gives the same rows.
    name = f"{piece.camera}/{piece.uri.rpartition('/')[2]}/{piece.span.start if piece.span else 0}"
    facts = Facts.model_construct(
        header=packets.header,
        losses=losses,
        outages=found,
        activity=viewer.activity,
        specks=viewer.specks.found() if viewer.specks else {},
        picture_size=viewer.size,
        scene=dossier.name("scene", scene_id, "npz"),
        scene_id=scene_id,
        seed=zlib.crc32(name.encode()),
        content_sample=sample,
        costs={"frames_decoded": decoded + video.packets_decoded, "bytes_read": reader.bytes_read},
    )
    return Surveyed(Index(facts, packets), stored_scene, viewer.pictures)


def scene_pixels(display: Display) -> int:
    """A panorama keeps the height of an ordinary picture, so that its walkers keep their size."""
    short, long = sorted((display.width, display.height))
    widened = min(long / short * 9 / 16, 3) if long > 2 * short else 1
    return round(_SCENE_PIXELS * widened)


def surveyed_frames(packets: PacketIndex, seen: list[int]) -> np.ndarray:
    """The sound frames, in order, of the packets that a survey saw."""
    frames = np.sort(packets.frame_of[seen])
    frames = frames[frames >= 0]
    return frames[packets.is_sound(frames)]


class _Viewer:
    """Takes the sweep's pictures as they come."""

    def __init__(self, question: Question) -> None:
        self._settings = question.settings
        self._scale: Scaler | None = None
        self.feature = ON_EVERY_SAMPLE[name]() if (name := question.dense_feature) else None
        self.pictures = Shelf()
        self.activity: dict[int, list[Blob] | None] = {}
        self.specks: Specks | None = None
        self.size = 1, 1

    def see(self, packet: int, frame: av.VideoFrame, display: Display) -> None:
        self._scale = self._scale or Scaler(display, scene_pixels(display))
        picture = self._scale(frame)
        self.activity[packet] = self.feature(picture) if self.feature else None
        self.pictures[packet] = picture
        self.size = picture.shape[:2]
        if not self.feature:
            self.specks = self.specks or Specks(display)
            self.specks.see(packet, frame)

    def learn(self, video: Video, lent: list[View]) -> Scene:
        index = video.index
        frames = surveyed_frames(index, list(self.activity))
        if self.feature:  # the scene needs no more pictures than a sparse survey gives
            frames = frames[:: max(1, min(round(2 * self._settings.sample_rate), len(frames) // 5))]
        packets, times_s = index.packet_of[frames].tolist(), index.times_s[frames]

        # One grid for the whole piece, so that a GOP decoded for one trial serves the next.
        steps = np.unique(index.nearest(np.arange(0, index.header.duration_s, _STEP_S)))
        self._steps = np.isin(np.arange(len(index.times_s)), steps)

        def picture(position: int) -> np.ndarray:
            beat()
            return self.pictures[packets[position]]

        def beside(position: int, way: int) -> Iterator[np.ndarray]:
            after_s = way * (index.times_s[steps] - times_s[position])
            near = steps[(after_s > _STEP_S / 2) & (after_s <= _BESIDE_S)]
            if way < 0:  # frames can only be decoded forwards
                return reversed(list(self._fetched(video, near)))
            return self._fetched(video, near)

        footage = Footage(times_s, picture, beside)
        keyframes = np.flatnonzero(index.cost(frames) == 1)
        scene, blobs = learn_scene(
            footage, keyframes, index.header.duration_s, self._settings.stationary_s, lent
        )
        if not self.feature:
            self.activity.update(zip(packets, blobs, strict=True))
        return scene

    def _fetched(self, video: Video, frames: np.ndarray) -> Iterator[np.ndarray]:
        """Decoded only as far as they are taken, and kept for the detector."""
        packet_of = video.index.packet_of
        missing = (n for n in frames if packet_of[n] not in self.pictures)
        decoded = video.frames(
            missing, self._steps, lambda n, frame: self._keep(packet_of[n], frame)
        )
        for packet in packet_of[frames].tolist():
            if packet not in self.pictures:
                if (frame := next(decoded)[1]) is None:
                    return
                self._keep(packet, frame)
            yield self.pictures[packet]

    def _keep(self, packet: int, frame: av.VideoFrame) -> None:
        if self._scale and packet not in self.pictures:
            self.pictures[packet] = self._scale(frame)
