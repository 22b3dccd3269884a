"""A surveyed part, open for questions: fetch a sample's frame and run the detector on it."""

import os
from collections.abc import Iterable
from functools import cached_property

import av
import numpy as np

from dpa import heartbeat
from dpa.detectors.catalog import load_detector
from dpa.detectors.counting import keep_boxes
from dpa.detectors.interface import Box, Detector, Frame
from dpa.detectors.motion import MotionDetector
from dpa.errors import DetectorError, DpaError
from dpa.scene.scene import SCENE_PIXELS
from dpa.stages.notes import Notes
from dpa.stages.records import Part, Scan, Tally, timed
from dpa.stages.shipping import received
from dpa.stages.survey import Survey
from dpa.video.access import Video
from dpa.video.reader import RangeReader
from dpa.video.scaler import Scaler
from dpa.video.shelf import Shelf

_BATCH = 8
_FETCH_BATCH = 64
_NEIGHBOUR_S = 0.08
_DEAR = 60  # packets; past this, going back for a neighbour costs more than keeping them all


class Footage:
    def __init__(
        self,
        scan: Scan,
        part: Part,
        survey: Survey,
        notes: Notes,
        reader: RangeReader,
        tally: Tally,
        surveyed: Shelf | None = None,
    ) -> None:
        self.scan, self.part, self.survey, self.notes, self.tally = scan, part, survey, notes, tally
        self.camera = scan.settings.camera(part.recording.camera)
        self._video = Video(reader, survey.index)
        self._scale = Scaler(survey.index.header.display, scan.detector.max_pixels)
        if surveyed and scan.detector.max_pixels != SCENE_PIXELS:
            surveyed.close()
            surveyed = None
        self._pictures = surveyed or Shelf()  # by packet
        self._by_frame = {
            int(survey.frames[sample]): found for sample, found in notes.boxes.items()
        }
        self._useful = np.zeros(len(survey.index.times_s), bool)
        self._useful[survey.frames] = True
        if scan.settings.attention:
            self._useful[self.neighbours(survey.frames[notes.track.cost > _DEAR])] = True

    def close(self) -> None:
        self.tally["frames_decoded"] += self._video.packets_decoded
        self._video.close()
        self._pictures.close()

    def neighbours(self, frames: np.ndarray) -> np.ndarray:
        """A close frame for each, on the side that costs less to decode."""
        index = self.survey.index
        times_s, last = index.times_s[frames], len(index.times_s) - 1
        before = np.minimum(index.nearest(times_s - _NEIGHBOUR_S), frames - 1).clip(0)
        after = np.maximum(index.nearest(times_s + _NEIGHBOUR_S), frames + 1).clip(0, last)
        go_back = (before < frames) & ((index.cost(before) < index.cost(after)) | (after == frames))
        return np.where(go_back, before, after)

    def is_at_hand(self, frame: int) -> bool:
        return self.survey.index.packet_of[frame] in self._pictures

    def pictures(self, frames: Iterable[int]) -> dict[int, np.ndarray]:
        """The frames that can be decoded, at the detector's size."""
        wanted = [int(frame) for frame in frames]
        missing = [frame for frame in wanted if not self.is_at_hand(frame)]
        for number, frame in self._video.frames(missing, self._useful, self._keep):
            if frame is not None:
                self._keep(number, frame)
        packet_of = self.survey.index.packet_of
        return {n: self._pictures[packet_of[n]] for n in wanted if self.is_at_hand(n)}

    def expect_edges(self) -> None:
        """Start reading where the cheap feature turns on or off around a sighting.

        The planner is all but sure to look there, one answer at a time, and on S3 each would wait.
        """
        cheap = self.notes.track.cheap
        surveyed = np.flatnonzero(~np.isnan(cheap))
        edges = np.flatnonzero(np.diff(cheap[surveyed] > 0, prepend=False, append=False))
        sighted = np.array(sorted(sample for sample, found in self.notes.boxes.items() if found))
        samples: list[int] = []
        for first, stop in edges.reshape(-1, 2).tolist():
            if ((sighted >= surveyed[first]) & (sighted <= surveyed[stop - 1])).any():
                for edge in {first, stop} - {0, len(surveyed)}:
                    samples += range(surveyed[edge - 1], surveyed[edge] + 1)
        self._video.prefetch(self.survey.frames[samples].tolist())

    def look(self, samples: np.ndarray) -> None:
        """Note the detector's boxes for these samples, or that they cannot be read."""
        frames, index = self.survey.frames, self.survey.index
        unseen = sorted(set(frames[samples].tolist()).difference(self._by_frame))
        for start in range(0, len(unseen), _FETCH_BATCH):
            pictures = list(self.pictures(unseen[start : start + _FETCH_BATCH]).items())
            for first in range(0, len(pictures), _BATCH):
                batch = dict(pictures[first : first + _BATCH])
                self._by_frame.update(zip(batch, self._detect(batch), strict=True))
        self.notes.track.readable[:] &= index.is_sound(frames)
        for sample in samples.tolist():
            if self.notes.track.readable[sample]:
                self.notes.boxes[sample] = self._by_frame[frames[sample]]

    def _keep(self, number: int, frame: av.VideoFrame) -> None:
        if not self.is_at_hand(number):
            self._pictures[self.survey.index.packet_of[number]] = self._scale(frame)

    def _detect(self, pictures: dict[int, np.ndarray]) -> list[list[Box]]:
        spec, uri = self.scan.detector, self.part.recording.entry.uri
        # The scene is timed from the part's first frame, and everything else from the video's.
        offset_s = 0.0 if spec.name == "motion" else self.part.offset_s
        times_s = self.survey.index.times_s
        frames = [Frame(p.copy(), uri, offset_s + float(times_s[n])) for n, p in pictures.items()]
        self.tally["detector_calls"] += len(frames)
        try:
            with timed(self.tally, "detector_cpu_s"):
                detector = self._detector
                with heartbeat.doing(heartbeat.DETECTOR):
                    found = list(detector.detect(frames))
            if len(found) != len(frames):
                raise DpaError(f"it gave {len(found)} lists of boxes for {len(frames)} frames")
            find = self.scan.settings.find
            return [keep_boxes(boxes, find, self.camera, spec.threshold) for boxes in found]
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, DpaError) else f"{type(error).__name__}: {error}"
            raise DetectorError(f"the detector failed: {cause}") from error

    @cached_property
    def _detector(self) -> Detector:
        if self.scan.detector.name == "motion":
            return MotionDetector(self.survey.scene)
        with heartbeat.doing(heartbeat.LOADING):
            return load_detector(received(self.scan), int(os.environ.get("OMP_NUM_THREADS", 1)))
