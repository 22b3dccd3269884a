"""One piece's tracks of one class: their rows, and what they hand on to the next piece."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter

from dpa.ask.evidence import Evidence
from dpa.ask.looks import Followed
from dpa.identity import digest
from dpa.results.schema import Row
from dpa.tracks import places


class Inherited(NamedTuple):
    """What a track takes over from the one that it continues."""

    track_id: str
    lead_in: list[list[float]]  # timed from this piece's first frame


Inheritance = dict[int, Inherited]  # by the number of a piece's track
INHERITANCE = TypeAdapter(Inheritance)


class Course(NamedTuple):
    track_id: str
    followed: Followed
    path: np.ndarray
    inherited: int  # how many of its moments are of earlier pieces


class Courses:
    def __init__(self, part: Evidence, find: str, inheritance: str | None) -> None:
        self._part, plan = part, part.plan(find)
        height, width = part.index.facts.picture_size
        self._lines, self._zones = (
            {name: places.corners_of(points, width / height) for name, points in table.items()}
            for table in (part.camera.lines, part.camera.zones)
        )
        inherited, self.courses = INHERITANCE.validate_json(inheritance or "{}"), []
        for number, followed in enumerate(plan.tracks if plan else ()):
            own_id = digest(part.piece.video_id, part.piece.part, find, followed.samples[0], number)
            track_id, rows = inherited.get(number) or (own_id[:16], [])
            path = places.path_of(
                part.sheet.times_s[followed.samples],
                np.array([box[2:] for box in followed.boxes]),
                width / height,
                np.reshape(rows, (-1, 4)),
                goes_on=followed.samples[-1] == len(part.frames) - 1,
            )
            self.courses.append(Course(track_id, followed, path, len(rows)))

    def bequest(self, course: Course, later_s: float) -> Inherited:
        """For a piece that starts so long after this one does."""
        rows = places.lead_in(course.path, self._lines.values(), self._zones.values())
        return Inherited(course.track_id, (rows - (later_s, 0, 0, 0)).round(7).tolist())

    def rows(self) -> Iterator[tuple[str, Row]]:
        """Each with its table. The views join what runs on from an earlier piece."""

        def in_video(time_s: float) -> float:
            return round(max(self._part.piece.offset_s + time_s, 0), 3)

        for track_id, followed, path, inherited in self.courses:
            span = {"start_s": in_video(path[0, 0]), "end_s": in_video(path[-1, 0])}
            confidence = round(max(box.score for box in followed.boxes), 4)
            own: Row = {"confidence": confidence, "continues": bool(inherited)}
            yield "tracks", {"track_id": track_id, **span, **own}
            for name, line in self._lines.items():
                for time_s, direction in places.crossings(path, line, inherited):
                    own = {"line": name, "direction": direction, "time_s": in_video(time_s)}
                    yield "crossings", {"track_id": track_id, **own}
            for name, zone in self._zones.items():
                for start_s, end_s, continues in places.visits(path, zone, inherited):
                    span = {"start_s": in_video(start_s), "end_s": in_video(end_s)}
                    own = {"zone": name, "continues": bool(continues)}
                    yield "visits", {"track_id": track_id, **span, **own}
