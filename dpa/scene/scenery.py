"""Faint things that come and go in one place: a fleck of sun, a sheet of paper that was moved."""

import numpy as np

from dpa.scene.blobs import Blob

_FAINT = 0.9  # a blob's score
_LEAST_SIGHTINGS = 2
_SAME_PLACE = 0.5  # of the smaller box
_STRIDE = 0.2  # of the picture: how far a small figure walks between two pictures
_MOST_SPOTS = 200


def is_scenery(blob: Blob, spots: np.ndarray) -> bool:
    return blob.score < _FAINT and bool(_covers(spots, blob).any())


def find_scenery(sightings: list[list[Blob]]) -> np.ndarray:
    """The (x, y, w, h) of places where a faint blob recurs that nobody was seen walking to.

    `sightings` holds the blobs of successive pictures.
    """
    places = np.empty((0, 4))
    seen_in: list[set[int]] = []
    areas: list[float] = []
    for number, blobs in enumerate(sightings):
        for blob in blobs:
            if blob.score >= _FAINT:
                continue
            if len(matches := np.flatnonzero(_covers(places, blob))):
                seen_in[matches[0]].add(number)
            elif len(places) < _MOST_SPOTS:
                places = np.vstack([places, blob.box])
                seen_in.append({number})
                areas.append(blob.area)
    recurring = np.array([len(numbers) >= _LEAST_SIGHTINGS for numbers in seen_in], bool)
    spots = recurring.copy()
    for place in np.flatnonzero(recurring):
        numbers = seen_in[place]
        before_and_after = {n + step for n in numbers for step in (-1, 1)} - numbers
        neighbours = [sightings[n] for n in before_and_after if 0 <= n < len(sightings)]
        walked = sum(
            any(
                0.4 < blob.area / areas[place] < 2.5
                and np.abs(places[place, :2] - blob.box[:2]).max() < _STRIDE
                and not is_scenery(blob, places[recurring])
                for blob in blobs
            )
            for blobs in neighbours
        )
        spots[place] = 2 * walked < max(len(neighbours), 1)
    return places[spots]


def _covers(places: np.ndarray, blob: Blob) -> np.ndarray:
    corner, size = np.array(blob.box[:2]), np.array(blob.box[2:])
    overlap = np.minimum(places[:, :2] + places[:, 2:], corner + size)
    overlap = (overlap - np.maximum(places[:, :2], corner)).clip(0).prod(axis=1)
    return overlap > _SAME_PLACE * np.minimum(places[:, 2:].prod(axis=1), size.prod())
