"""MOTChallenge's ground-truth text (Dendorfer et al., 2019), which CVAT reads as MOT 1.1."""

from collections import defaultdict
from itertools import chain, pairwise

import numpy as np

from dpa.errors import UsageError
from dpa.results.text import counted
from dpa.review.formats.source import Detection, Source, Target, Video, Written

_OFFICIAL = (
    *("pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non motorized vehicle"),
    *("static person", "distractor", "occluder", "occluder on the ground", "occluder full"),
    "reflection",
)
_RENAMED = {"person": "pedestrian", "motorcycle": "motorbike"}
_LINE = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.4f,%d,1\n"


def write(source: Source, target: Target) -> Written:
    if not any(video.is_tracked for video in source.videos):
        raise UsageError("no selected video has tracks: scan with --tracks first")
    named = {find: _RENAMED.get(find, find) for find in source.classes}
    labels = list(dict.fromkeys([*_OFFICIAL, *named.values()]))
    classes = {find: labels.index(name) + 1 for find, name in named.items()}
    numbers: dict[str, dict[str, int]] = defaultdict(dict)  # by camera, so that they span its files
    files = 0
    for (video, boxes), (_, following) in pairwise(chain(source.boxes(), [(source.videos[0], [])])):
        if not video.is_tracked:
            continue
        tracks, own, rows = defaultdict(list), numbers[video.camera], []
        for box in boxes:
            if box.track_id:
                tracks[box.track_id].append(box)
        going_on = {box.track_id for box in following}
        for track_id, track in tracks.items():
            first = 0 if track_id in own else track[0].frame
            last = video.frames - 1 if video.frames and track_id in going_on else track[-1].frame
            number = own.setdefault(track_id, len(own) + 1)
            rows += _every_frame(video, track, first, last, number, classes[track[0].find])
        target.write(
            f"{source.names[video.uri]}.txt", "".join(_LINE % r for r in sorted(rows)).encode()
        )
        files += 1
    if len(labels) > len(_OFFICIAL):
        target.write("labels.txt", "".join(f"{name}\n" for name in labels).encode())
    without, thin = len(source.videos) - files, sum(bool(v.is_thin) for v in source.videos)
    warnings = [f"left out {counted(without, 'video')} with no tracks made"] if without else []
    warnings += [f"a budget left the tracks of {counted(thin, 'video')} incomplete"] if thin else []
    total = counted(sum(map(len, numbers.values())), "track")
    return Written(f"Wrote {total} in {counted(files, 'file')} to {target.uri}", warnings)


def _every_frame(
    video: Video, track: list[Detection], first: int, last: int, number: int, kind: int
) -> list[tuple[float, ...]]:
    """Interpolated between the looks. Motion may have several boxes in one, which are joined."""
    seen, starts = np.unique([box.frame for box in track], return_index=True)
    areas = np.array([box.area for box in track]) * ((video.width, video.height) * 2)
    corners = np.minimum.reduceat(areas[:, :2], starts)
    sizes = np.maximum.reduceat(areas[:, :2] + areas[:, 2:], starts) - corners
    scores = np.maximum.reduceat([box.score for box in track], starts).clip(1e-4)  # 0 is "ignore"
    frames = np.arange(first, last + 1)
    columns = (np.interp(frames, seen, own).tolist() for own in (*corners.T, *sizes.T, scores))
    return [(n + 1, number, *box, kind) for n, *box in zip(frames.tolist(), *columns, strict=True)]
