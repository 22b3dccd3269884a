"""Surveyed footage for evaluating and fitting, in this process and with nothing stored."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cached_property

import numpy as np

from dpa.archive.discover import discover
from dpa.archive.period import Period
from dpa.archive.recording import Recording
from dpa.chain.track import Track
from dpa.detectors.catalog import prepare_detector
from dpa.errors import StorageError, VideoError
from dpa.planners.choices import cheap_feature_for
from dpa.settings import Settings
from dpa.stages.footage import Footage
from dpa.stages.notes import Notes
from dpa.stages.records import Part, Scan, Tally
from dpa.stages.survey import Surveying, survey_part
from dpa.storage.stores import store_for
from dpa.video.reader import RangeReader


class Clip:
    """One whole video. Its samples stand for the same frames whichever feature is asked for."""

    def __init__(self, scan: Scan, recording: Recording) -> None:
        self.uri, self.camera = recording.entry.uri, recording.camera
        self._scan, self._part = scan, Part(recording)
        self._reader = RangeReader(store_for(self.uri, scan.settings.s3), recording.entry)
        survey, track, pictures = self._survey(cheap_feature_for(scan.settings))
        self.times_s = survey.index.times_s[survey.frames]
        notes = Notes(track, self.times_s)
        self._footage = Footage(scan, self._part, survey, notes, self._reader, Tally(), pictures)

    def track(self, feature: str) -> Track:
        if feature not in self._tracks:
            _, other, pictures = self._survey(feature)
            pictures.close()
            own = self._footage.notes.track
            self._tracks[feature] = Track(other.cheap, own.cost, own.readable, own.seed)
        return self._tracks[feature]

    def ask(self, samples: np.ndarray) -> np.ndarray:
        """The detector's answers, by class. It sees each frame once at most."""
        self._footage.look(samples)
        return self._footage.notes.answers(self._scan.settings.find, 0.0, (), samples)

    def close(self) -> None:
        self._footage.close()

    @cached_property
    def _tracks(self) -> dict[str, Track]:
        return {cheap_feature_for(self._scan.settings): self._footage.notes.track}

    def _survey(self, feature: str) -> Surveying:
        settings = self._scan.settings.model_copy(update={"cheap_feature": feature})
        return survey_part(
            self._scan._replace(settings=settings), self._part, self._reader, Tally()
        )


def replay(
    sources: list[str],
    settings: Settings,
    keep: Callable[[list[Recording]], list[Recording]] = list,
    on_unreadable: Callable[[str, str], None] | None = None,
) -> Iterator[Clip]:
    """Each video in turn, usable until the next. An unreadable one is reported, or else raises."""
    recordings = discover(sources, None, settings, Period.parse()).recordings
    scan = Scan(settings, prepare_detector(settings, [each.entry.uri for each in recordings]), "")
    for recording in keep(recordings):
        try:
            clip = Clip(scan, recording)
        except (VideoError, StorageError) as error:
            if on_unreadable is None:
                raise VideoError(f"{recording.entry.uri}: {error}") from None
            on_unreadable(recording.entry.uri, str(error))
            continue
        with closing(clip):
            yield clip
