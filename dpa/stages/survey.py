"""The survey: one pass that gives the index, the samples, the scene and the cheap feature."""

import math
import zlib
from dataclasses import dataclass
from typing import NamedTuple

import av
import numpy as np

from dpa.chain.track import Track
from dpa.detectors.counting import keep_boxes, region_mask
from dpa.detectors.interface import Box
from dpa.planners.choices import cheap_feature_for
from dpa.scene.learning import learn_epochs
from dpa.scene.paper import ON_EVERY_SAMPLE
from dpa.scene.scene import SCENE_PIXELS, Epoch, Scene, observe
from dpa.stages.records import Part, Scan, Tally
from dpa.video.decoder import Display
from dpa.video.index import PacketIndex
from dpa.video.reader import RangeReader
from dpa.video.scaler import Scaler
from dpa.video.shelf import Shelf
from dpa.video.sweep import sweep

_BESIDE_LOSS_S = 0.5


@dataclass(frozen=True)
class Survey:
    index: PacketIndex
    frames: np.ndarray  # the frame that stands for each sample
    scene: Scene
    losses: list[str]


class Surveying(NamedTuple):
    survey: Survey
    track: Track
    pictures: Shelf  # by packet, at the scene's size


def survey_part(
    scan: Scan,
    part: Part,
    reader: RangeReader,
    tally: Tally,
    longest_s: float = math.inf,
    borrowed: Scene | None = None,
) -> Surveying:
    settings = scan.settings
    feature = cheap_feature_for(settings)
    viewer = _Viewer(scan, part, feature)
    gap_s = 1 / settings.sample_rate / 1.02 if viewer.feature else settings.min_event_s
    index, losses, decoded = sweep(reader, gap_s, viewer.see, part.span, longest_s)
    tally["frames_decoded"] += decoded
    tally["frames_total"] += 0 if borrowed else len(index.times_s)  # counted the first time

    seen = index.frame_of[list(viewer.cheap)]
    seen = np.sort(seen[seen >= 0])
    seen = seen[index.is_sound(seen)]
    scene = Scene([])
    if viewer.needs_scene:
        scene = viewer.learn(index, seen, borrowed.epochs if borrowed else [])

    frames, readable = _samples(index, seen, settings.sample_rate, settings.min_event_s, losses)
    cheap = np.array(
        [viewer.cheap.get(packet, np.nan) for packet in index.packet_of[frames].tolist()]
    )
    cheap[1:][frames[1:] == frames[:-1]] = np.nan  # one picture is one piece of evidence
    cheap[~readable] = np.nan
    # By name, not by place, so that a copy of the archive elsewhere gives the same rows.
    seed = zlib.crc32(
        f"{part.recording.camera}/{part.key[0].rpartition('/')[2]}/{part.key[1]}".encode()
    )
    track = Track(cheap.astype(np.float32), index.cost(frames).astype(np.float32), readable, seed)
    return Surveying(Survey(index, frames, scene, losses), track, viewer.pictures)


class _Viewer:
    """Takes the sweep's pictures as they come."""

    def __init__(self, scan: Scan, part: Part, feature: str) -> None:
        self._scan, self._is_background = scan, feature == "background"
        self._camera = scan.settings.camera(part.recording.camera)
        self._scale: Scaler | None = None
        self._region: np.ndarray | None = None
        self.needs_scene = self._is_background or scan.detector.name == "motion"
        self.feature = ON_EVERY_SAMPLE[feature]() if feature in ON_EVERY_SAMPLE else None
        self._widths: dict[int, int] = {}
        self.pictures = Shelf()
        self.cheap: dict[int, float] = {}  # by packet

    def see(self, packet: int, frame: av.VideoFrame, display: Display) -> None:
        is_first = self._scale is None
        self._scale = self._scale or Scaler(display, SCENE_PIXELS)
        picture = self._scale(frame)
        if is_first:
            self._region = region_mask(self._camera, *picture.shape[:2])
        self.cheap[packet] = self.feature(picture, self._region) if self.feature else np.nan
        if self.needs_scene:
            self.pictures[packet], self._widths[packet] = picture, frame.width

    def learn(self, index: PacketIndex, frames: np.ndarray, borrowed: list[Epoch]) -> Scene:
        settings = self._scan.settings
        if self.feature:  # the scene needs no more pictures than a sparse survey gives
            frames = frames[:: max(1, min(round(2 * settings.sample_rate), len(frames) // 5))]
        packets = index.packet_of[frames].tolist()
        times_s = index.times_s[frames]

        def picture(position: int) -> np.ndarray:
            return self.pictures[packets[position]]

        epochs = borrowed
        if not (packets and epochs and epochs[0].watched.shape == picture(0).shape[:2]):
            sources = np.array([self._widths[packet] for packet in packets])
            epochs = learn_epochs(picture, times_s, sources, self._region, settings.stationary_s)
        scene, sightings = observe(epochs, picture, times_s)
        if self._is_background:
            for packet, blobs in zip(packets, sightings, strict=True):
                # Other detectors' size limits are for whole objects; a blob may be a piece.
                if self._scan.detector.name == "motion":
                    blobs = [
                        blob for blob in blobs if self._counts(Box("motion", blob.score, *blob.box))
                    ]
                self.cheap[packet] = blobs[0].area if blobs else 0.0
        return scene

    def _counts(self, box: Box) -> bool:
        return bool(keep_boxes([box], "motion", self._camera, self._scan.detector.threshold))


def _samples(
    index: PacketIndex, seen: np.ndarray, rate: float, min_event_s: float, losses: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's frame, and whether it can be read.

    A sample takes a surveyed frame or a keyframe if one is within half a step: they cost least.
    """
    grid_s = np.arange(max(1, math.ceil(index.header.duration_s * rate - 0.5))) / rate
    frames = index.nearest(grid_s)
    every = np.arange(len(index.times_s))
    keys = every[(index.cost(every) == 1) & index.is_sound(every)]
    for preferred, only_if_dear in ((keys, True), (seen, False)):
        slots = (index.times_s[preferred] * rate + 0.5).astype(int).clip(0, len(grid_s) - 1)
        take = index.cost(frames[slots]) > 1 if only_if_dear else np.ones(len(slots), bool)
        frames[slots[take]] = preferred[take]
    reach_s = max(_BESIDE_LOSS_S if losses else min_event_s, 1.5 / rate)
    return frames, index.is_sound(frames) & (np.abs(index.times_s[frames] - grid_s) <= reach_s)
