"""The survey: one pass over a part, which gives its packets, its scene and what stands out."""

import math
import zlib
from dataclasses import dataclass

import av
import numpy as np

from dpa.dossier import Dossier
from dpa.identity import digest, sample_content
from dpa.index.product import Facts, Index, scene_from_bytes, scene_to_bytes
from dpa.pieces import Piece
from dpa.question import Question
from dpa.scene.blobs import Blob
from dpa.scene.learning import learn_epochs
from dpa.scene.lending import backdrop_of
from dpa.scene.paper import ON_EVERY_SAMPLE
from dpa.scene.scene import SCENE_PIXELS, Epoch, Scene, observe
from dpa.video.decoder import Display
from dpa.video.index import PacketIndex
from dpa.video.reader import RangeReader
from dpa.video.scaler import Scaler
from dpa.video.shelf import Shelf
from dpa.video.sweep import sweep

_LONGEST_WHOLE = 1.5  # times part_s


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
    lent = scene_from_bytes(dossier.read_uri(piece.borrows)).epochs if piece.borrows else []
    scene = viewer.learn(packets, lent)
    stored_scene = scene_to_bytes(scene)
    scene_id = digest(stored_scene.hex())
    sample = sample_content(piece.size, lambda start, stop: reader.read_at(start, stop - start))
    # By name, not by place, so that a copy of the archive elsewhere gives the same rows.
    name = f"{piece.camera}/{piece.uri.rpartition('/')[2]}/{piece.span.start if piece.span else 0}"
    facts = Facts.model_construct(
        header=packets.header,
        losses=losses,
        activity=viewer.activity,
        picture_size=viewer.size,
        scene=dossier.name("scene", scene_id, "npz"),
        scene_id=scene_id,
        seed=zlib.crc32(name.encode()),
        content_sample=sample,
        costs={"frames_decoded": decoded, "bytes_read": reader.bytes_read},
    )
    is_short = not piece.span and packets.header.duration_s <= settings.stationary_s / 2
    backdrop = backdrop_of(scene) if is_short else None
    return Surveyed(Index(facts, packets, backdrop), stored_scene, viewer.pictures)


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
        self._widths: dict[int, int] = {}
        self.feature = ON_EVERY_SAMPLE[name]() if (name := question.dense_feature) else None
        self.pictures = Shelf()
        self.activity: dict[int, list[Blob] | None] = {}
        self.size = 1, 1

    def see(self, packet: int, frame: av.VideoFrame, display: Display) -> None:
        self._scale = self._scale or Scaler(display, SCENE_PIXELS)
        picture = self._scale(frame)
        self.activity[packet] = self.feature(picture) if self.feature else None
        self.pictures[packet], self._widths[packet] = picture, frame.width
        self.size = picture.shape[:2]

    def learn(self, index: PacketIndex, lent: list[Epoch]) -> Scene:
        frames = surveyed_frames(index, list(self.activity))
        if self.feature:  # the scene needs no more pictures than a sparse survey gives
            frames = frames[:: max(1, min(round(2 * self._settings.sample_rate), len(frames) // 5))]
        packets, times_s = index.packet_of[frames].tolist(), index.times_s[frames]

        def picture(position: int) -> np.ndarray:
            return self.pictures[packets[position]]

        epochs = lent
        if not (packets and epochs and epochs[0].watched.shape == self.size):
            sources = np.array([self._widths[packet] for packet in packets])
            epochs = learn_epochs(picture, times_s, sources, self._settings.stationary_s)
        scene, sightings = observe(epochs, picture, times_s)
        if not self.feature:
            self.activity.update(zip(packets, sightings, strict=True))
        return scene
