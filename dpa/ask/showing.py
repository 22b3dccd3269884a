"""A piece's video, open for questions: fetch a sample's frame and show it to the detector."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, islice

import av
import numpy as np

from dpa import heartbeat
from dpa.ask.calling import Caller, Shown
from dpa.ask.evidence import Evidence
from dpa.ask.looks import Look, Round
from dpa.dossier import Dossier
from dpa.index.keeping import Indexed, open_reader
from dpa.index.product import scene_from_bytes
from dpa.index.survey import scene_pixels
from dpa.pieces import new_tally, timed
from dpa.scene.appearance import Appearance
from dpa.scene.blobs import Blob
from dpa.scene.scene import Scene
from dpa.sheet import Sighting
from dpa.tracks.colours import colours_of
from dpa.video.access import Video
from dpa.video.scaler import Scaler
from dpa.video.shelf import Shelf

_BATCH = 8
_FETCH_BATCH = 64
_PASSED_PIXELS = 64_000_000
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
        self.video = Video(self._reader, self._index)
        display = self._index.header.display
        self._scale = Scaler(display, scene_pixels(display))
        self._pictures = self._surveyed.pictures if self._surveyed else Shelf()
        self._passed: dict[int, av.VideoFrame] = {}  # exact frames that a plan may yet ask for
        self._useful = np.zeros(len(self._index.times_s), bool)
        self._useful[evidence.frames] = True
        if self._question.settings.attention:
            self._useful[self.neighbours(evidence.frames[evidence.sheet.track.cost > _DEAR])] = True

    def close(self) -> Round:
        bytes_before, before = self._before
        self.costs["bytes_read"] = self._reader.bytes_read - bytes_before
        self.costs["frames_decoded"] = self.video.packets_decoded
        self.video.close()
        self._pictures.close()
        self._passed.clear()
        for flag in ("damaged", "decoded"):
            changed = np.flatnonzero(self._index.packets[flag] & ~before[flag])
            setattr(self.round, flag, changed.tolist())
        self.round.costs = dict(self.costs)
        return self.round

    @property
    def calls(self) -> int:
        return int(self.costs.get("detector_calls", 0))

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
        """The frames that can be decoded, at the scene's size."""
        wanted = [int(frame) for frame in frames]
        missing = [frame for frame in wanted if not self.is_at_hand(frame)]
        for number, frame in self.video.frames(missing, self._useful, self._keep):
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
        self.video.prefetch(self.evidence.frames[samples].tolist())

    def look(self, samples: np.ndarray) -> None:
        """Show the detector those of the samples' frames that it has never seen."""
        evidence, packet_of = self.evidence, self._index.packet_of
        frames = sorted(set(evidence.frames[samples].tolist()))
        unseen = [frame for frame in frames if packet_of[frame] not in evidence.looks]
        ask = self._of_motion if self._question.is_motion else self._of_detector
        for start in range(0, len(unseen), _FETCH_BATCH):
            for frame, look in ask(unseen[start : start + _FETCH_BATCH]):
                packet = int(packet_of[frame])
                self.round.looks[packet] = evidence.looks[packet] = look
                # No plan knows its length, so this only nears the end.
                heartbeat.reach(self.calls / (self.calls + 1 + evidence.sheet.duration_s / 60))
        evidence.note(evidence.looks.keys() & packet_of[frames].tolist())

    def motion(self, sample: int) -> list[Blob] | None:
        """What moves at a sample, on another detector's behalf. None if its frame is damaged."""
        packet, known = int(self.evidence.packets[sample]), self.evidence.motion
        if packet not in known and (blobs := self._blobs(self.evidence.frames[sample])) is not None:
            known[packet] = self.round.motion[packet] = blobs
        return known.get(packet)

    def colours(self, sightings: Sequence[Sighting]) -> dict[Sighting, str]:
        """Of those whose frames can be decoded."""
        evidence = self.evidence
        keys = {(n, box): (int(evidence.packets[n]), box[2:]) for n, box in sightings}
        missing = sorted(each for each, key in keys.items() if key not in evidence.colours)
        for sample, own in groupby(missing, lambda each: each[0]):
            for picture in self.pictures(evidence.frames[[sample]]).values():
                seen = Appearance(picture)
                view = self._scene.view_of(seen, evidence.sheet.times_s[sample])
                empty = view.background.picture if view else seen.picture
                for key in map(keys.__getitem__, own):
                    evidence.colours[key] = colours_of(seen.picture, empty, key[1])
                    self.round.colours.append((*key, evidence.colours[key]))
        return {
            each: evidence.colours[key] for each, key in keys.items() if key in evidence.colours
        }

    def _keep(self, number: int, frame: av.VideoFrame) -> None:
        if not self.is_at_hand(number):
            self._pictures[self._index.packet_of[number]] = self._scale(frame)

    def _surveyed_blobs(self, frame: int) -> list[Blob] | None:
        activity = {} if self._question.dense_feature else self.evidence.index.facts.activity
        return activity.get(self._index.packet_of[frame])

    def _blobs(self, frame: int) -> list[Blob] | None:
        if (blobs := self._surveyed_blobs(frame)) is None:
            for picture in self.pictures([frame]).values():
                blobs = self._scene.blobs(picture, float(self._index.times_s[frame]))
        return blobs

    def _of_motion(self, frames: list[int]) -> Iterator[tuple[int, Look]]:
        self.pictures(frame for frame in frames if self._surveyed_blobs(frame) is None)
        for frame in frames:
            with timed(self.costs, "detector_cpu_s"):
                blobs = self._blobs(frame)
            if blobs is not None:
                self.costs["detector_calls"] += 1
                yield frame, Look(blobs=blobs)

    def _of_detector(self, frames: list[int]) -> Iterator[tuple[int, Look]]:
        showing = self._shown(frames)
        while batch := dict(islice(showing, _BATCH)):
            self.costs["detector_calls"] += len(batch)
            times_s = self._index.times_s[list(batch)].tolist()
            with timed(self.costs, "detector_cpu_s"):
                looks = self._caller.looks(list(batch.values()), times_s)
            yield from zip(batch, looks, strict=True)

    def _shown(self, frames: list[int]) -> Iterator[tuple[int, Shown]]:
        """Never the survey's pictures, which are not exact."""

        def passing(number: int, frame: av.VideoFrame) -> None:
            self._keep(number, frame)
            self._passed[number] = frame
            if len(self._passed) * frame.width * frame.height > _PASSED_PIXELS:
                del self._passed[next(iter(self._passed))]

        at_hand = {n: self._passed.pop(n) for n in frames if n in self._passed}
        decoded = self.video.frames(set(frames) - at_hand.keys(), self._useful, passing)
        for number, frame in chain(at_hand.items(), decoded):
            if frame is not None:
                self._keep(number, frame)
                yield number, self._caller.shown(frame, self._index.times_s[number])

    @cached_property
    def _caller(self) -> Caller:
        return Caller(self._question, self.evidence.piece, self.evidence.index)

    @cached_property
    def _scene(self) -> Scene:
        """As it is stored, so that every round has the same motion detector."""
        if self._surveyed:
            return scene_from_bytes(self._surveyed.scene)
        dossier = Dossier(self._question, self.evidence.piece)
        return scene_from_bytes(dossier.read(self.evidence.index.facts.scene))
