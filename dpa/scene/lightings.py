"""Grouping a camera's pictures by their light: lamps on and off, colour and infrared."""

import numpy as np

OTHER_LIGHT = 1.25

_MOST_LIGHTINGS = 4
_BRIEF, _LASTING = 3, 8  # pictures
_GREY = 0.5  # mean departure of a colour from the mean of the three
_SAME_VIEW = 0.6  # correlation


def gains(thumbnails: np.ndarray) -> np.ndarray:
    """Each picture's brightness against the typical one, as most of its cells have it."""
    cells = thumbnails[:, ::5, ::5].reshape(len(thumbnails), -1).astype(np.float32) + 4
    unclipped = np.quantile(cells, 0.9, axis=0) < 245
    if unclipped.mean() > 0.05:
        cells = cells[:, unclipped]
    return np.median(cells / np.median(cells, axis=0), axis=1)


def lightings(thumbnails: np.ndarray, sources: np.ndarray) -> list[np.ndarray]:
    """Groups of pictures, largest first. `sources` labels what else sets pictures apart."""
    colours = thumbnails.reshape(len(thumbnails), 3, -1)[:, :, ::7].astype(np.float32)
    greys = colours.mean(axis=1)
    kinds = 2 * sources + (np.abs(colours - greys[:, None]).mean(axis=(1, 2)) < _GREY)
    brightness = gains(thumbnails)
    order = np.lexsort((brightness, kinds))
    steps = brightness[order][1:] > OTHER_LIGHT * brightness[order][:-1]
    cuts = 1 + np.flatnonzero(steps | (np.diff(kinds[order]) != 0))
    main, *others = sorted(map(np.sort, np.split(order, cuts)), key=len, reverse=True)

    def shows_the_view(group: np.ndarray) -> bool:
        """A brief change may be a lorry close to the lens."""
        ours, theirs = (greys[one].mean(axis=0) - greys[one].mean() for one in (group, main))
        return bool(ours @ theirs > _SAME_VIEW * np.sqrt((ours @ ours) * (theirs @ theirs)))

    kept = [g for g in others if len(g) >= _LASTING or (len(g) >= _BRIEF and shows_the_view(g))]
    return [main, *kept][:_MOST_LIGHTINGS]
