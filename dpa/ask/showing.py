"""A piece's video, open for questions: fetch a sample's frame and show it to the detector."""

import os
from collections.abc import Iterable
from functools import cached_property

import av
import numpy as np

from dpa import heartbeat
from dpa.ask.evidence import Evidence
from dpa.ask.looks import Look, Round
from dpa.ask.shipping import received
from dpa.detectors.catalog import load_detector
from dpa.detectors.counting import checked_boxes
from dpa.detectors.interface import Box, Frame, UnplacedBox
from dpa.dossier import Dossier
from dpa.errors import DetectorError, DpaError
from dpa.index.keeping import Indexed, open_reader
from dpa.index.product import scene_from_bytes
from dpa.index.survey import scene_pixels
from dpa.pieces import new_tally, timed
from dpa.scene.scene import Scene
from dpa.video.access import Video
from dpa.video.scaler import Scaler
from dpa.video.shelf import Shelf

_BATCH = 8
_FETCH_BATCH = 64
_NEIGHBOUR_S = 0.08
_DEAR = 60  # packets; past this, going back for a neighbour costs more than keeping them all


class Footage:
    """It collects one round: what it adds to the evidence, and what that costs."""

    def __init__(self, evidence: Evidence, indexed: Indexed | None = None) -> None:
        self.evidence, self.round, self.costs = evidence, Round(), new_tally()
        self._question, self._index = evidence.question, evidence.index.packets
        self._surveyed = indexed and indexed.surveyed
        self._reader = (indexed and indexed.reader) or open_reader(self._question, evidence.piece)
        self._before = self._reader.bytes_read, self._index.packets.copy()
        self._video = Video(self._reader, self._index)
        display, is_motion = self._index.header.display, self._question.is_motion
        max_pixels = scene_pixels(display) if is_motion else self._question.detector.max_pixels
        self._scale = Scaler(display, max_pixels)
        # The survey's pictures are not exact, so no other detector gets them.
        self._pictures = self._surveyed.pictures if self._surveyed and is_motion else Shelf()
        self._useful = np.zeros(len(self._index.times_s), bool)
        self._useful[evidence.frames] = True
        if self._question.settings.attention:
            self._useful[self.neighbours(evidence.frames[evidence.sheet.track.cost > _DEAR])] = True

    def close(self) -> Round:
        bytes_before, before = self._before
        self.costs["bytes_read"] = self._reader.bytes_read - bytes_before
        self.costs["frames_decoded"] = self._video.packets_decoded
        self._video.close()
        self._pictures.close()
        for flag in ("damaged", "decoded"):
            changed = np.flatnonzero(self._index.packets[flag] & ~before[flag])
            setattr(self.round, flag, changed.tolist())
        self.round.costs = dict(self.costs)
        return self.round

    def neighbours(self, frames: np.ndarray) -> np.ndarray:
        """A close frame for each, on the side that costs less to decode."""
        index = self._index
        times_s, last = index.times_s[frames], len(index.times_s) - 1
        before = np.minimum(index.nearest(times_s - _NEIGHBOUR_S), frames - 1).clip(0)
        after = np.maximum(index.nearest(times_s + _NEIGHBOUR_S), frames + 1).clip(0, last)
        go_back = (before < frames) & ((index.cost(before) < index.cost(after)) | (after == frames))
        return np.where(go_back, before, after)

    def is_at_hand(self, frame: int) -> bool:
        return self._index.packet_of[frame] in self._pictures

    def pictures(self, frames: Iterable[int]) -> dict[int, np.ndarray]:
        """The frames that can be decoded, at the detector's size."""
        wanted = [int(frame) for frame in frames]
        missing = [frame for frame in wanted if not self.is_at_hand(frame)]
        for number, frame in self._video.frames(missing, self._useful, self._keep):
            if frame is not None:
                self._keep(number, frame)
        return {n: self._pictures[self._index.packet_of[n]] for n in wanted if self.is_at_hand(n)}

    def expect_edges(self) -> None:
        """Start reading where the cheap feature turns on or off around a sighting.

        The planner is all but sure to look there, one answer at a time, and on S3 each would wait.
        """
        sheet = self.evidence.sheet
        surveyed = np.flatnonzero(~np.isnan(sheet.track.cheap))
        edges = np.flatnonzero(
            np.diff(sheet.track.cheap[surveyed] > 0, prepend=False, append=False)
        )
        sighted = np.array(sorted(sample for sample, found in sheet.boxes.items() if found))
        samples: list[int] = []
        for first, stop in edges.reshape(-1, 2).tolist():
            if ((sighted >= surveyed[first]) & (sighted <= surveyed[stop - 1])).any():
                for edge in {first, stop} - {0, len(surveyed)}:
                    window = range(surveyed[edge - 1], surveyed[edge] + 1)
                    between = self.evidence.packets[window.start + 1 : window.stop - 1].tolist()
                    samples += window if self.evidence.looks.keys().isdisjoint(between) else ()
        self._video.prefetch(self.evidence.frames[samples].tolist())

    def look(self, samples: np.ndarray) -> None:
        """Show the detector those of the samples' frames that it has never seen."""
        evidence, packet_of = self.evidence, self._index.packet_of
        frames = sorted(set(evidence.frames[samples].tolist()))
        if self._question.is_motion and not self._question.dense_feature:
            for packet in packet_of[frames].tolist():  # the survey has already asked it of these
                blobs = evidence.index.facts.activity.get(packet)
                if blobs is not None and packet not in evidence.looks:
                    evidence.looks[packet] = self.round.looks[packet] = Look(blobs=blobs)
                    self.costs["detector_calls"] += 1
        unseen = [frame for frame in frames if packet_of[frame] not in evidence.looks]
        for start in range(0, len(unseen), _FETCH_BATCH):
            pictures = list(self.pictures(unseen[start : start + _FETCH_BATCH]).items())
            for first in range(0, len(pictures), _BATCH):
                batch = dict(pictures[first : first + _BATCH])
                looks = dict(zip(packet_of[list(batch)].tolist(), self._detect(batch), strict=True))
                self.round.looks |= looks
                evidence.looks |= looks
        evidence.note(evidence.looks.keys() & packet_of[frames].tolist())

    def _keep(self, number: int, frame: av.VideoFrame) -> None:
        if not self.is_at_hand(number):
            self._pictures[self._index.packet_of[number]] = self._scale(frame)

    def _detect(self, pictures: dict[int, np.ndarray]) -> list[Look]:
        piece, times_s = self.evidence.piece, self._index.times_s[list(pictures)].tolist()
        self.costs["detector_calls"] += len(pictures)
        if self._question.is_motion:  # a scene is timed from its piece's first frame
            motion = self._motion
            with timed(self.costs, "detector_cpu_s"):
                return [
                    Look(blobs=blobs) for blobs in map(motion.blobs, pictures.values(), times_s)
                ]
        frames = [
            Frame(picture.copy(), piece.uri, piece.offset_s + time_s)
            for picture, time_s in zip(pictures.values(), times_s, strict=True)
        ]
        spec = received(self._question)
        try:
            with timed(self.costs, "detector_cpu_s"):
                with heartbeat.doing(heartbeat.LOADING):
                    detector = load_detector(spec, int(os.environ.get("OMP_NUM_THREADS", 1)))
                with heartbeat.doing(heartbeat.DETECTOR):
                    found = list(detector.detect(frames))
            if len(found) != len(frames):
                raise DpaError(f"it gave {len(found)} lists of boxes for {len(frames)} frames")
            return [_look(checked_boxes(boxes)) for boxes in found]
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, DpaError) else f"{type(error).__name__}: {error}"
            raise DetectorError(f"the detector failed: {cause}") from error

    @cached_property
    def _motion(self) -> Scene:
        """From the scene as it is stored, so that every round has the same detector."""
        if self._surveyed:
            return scene_from_bytes(self._surveyed.scene)
        dossier = Dossier(self._question, self.evidence.piece)
        return scene_from_bytes(dossier.read(self.evidence.index.facts.scene))


def _look(boxes: list[Box]) -> Look:
    unplaced = [box.label for box in boxes if isinstance(box, UnplacedBox)]
    return Look(boxes=[box for box in boxes if not isinstance(box, UnplacedBox)], unplaced=unplaced)
