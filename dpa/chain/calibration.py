"""Fitting a camera's chain: from the detector's answers alone, or from labelled states."""

from collections.abc import Sequence

import numpy as np

from dpa.chain.em import Fit, fit_em, maximise
from dpa.chain.inference import Evidence, Posterior, Tables, check_track
from dpa.chain.missed import measure_turnover
from dpa.chain.model import ChainModel, Structure
from dpa.chain.priors import default_model, prior_weights
from dpa.chain.track import UNASKED, Track
from dpa.settings import Settings

# Head starts, in nats, of the readings of a cheap feature over the reading that it means nothing.
_AS_IT_IS, _ABOVE_NOISE, _INVERTED, _AS_BEFORE = 2.0, -2.0, -3.0, 3.0
# A feature whose leads mostly come to nothing is about something else, and may well be blind.
_LEADS_TO_REFUTE, _LEAST_CONFIRMED, _REFUTED = 4, 0.2, -3.0
_FINDS_TO_SPLIT = 3  # some threshold always fits fewer
_ENOUGH_SAMPLES = 500_000  # of more, evenly spread tracks are used, to bound the memory
_LEVELS = 6
_ANSWERS_TO_ADAPT = 8


def calibrate(
    tracks: Sequence[Track],
    answers: Sequence[np.ndarray],
    structure: Structure,
    settings: Settings,
    carried: ChainModel | None = None,
) -> ChainModel:
    """One camera's model from one row of answers per track, with no labels.

    Several readings of the cheap feature are fitted, and the one that best predicts the answers
    wins. So a feature that the detector contradicts is dropped rather than believed.
    """
    samples = sum(int(track.readable.sum()) for track in tracks)
    track, row = _joined(tracks, answers, every=1 + samples // _ENOUGH_SAMPLES)
    sample_rate = settings.sample_rate
    if carried is not None and carried.structure != structure:
        carried = None
    readings = [(default_model(structure, sample_rate), 0.0)]
    if structure == "coupled":
        readings += _coupled_readings(track, row, sample_rate)
    elif edges := _level_edges(track):
        readings.append((default_model(structure, sample_rate, edges), _AS_IT_IS))
    if carried is not None:
        readings.append((carried, _AS_BEFORE))

    fits = [(_fit_answers(track, row, prior, sample_rate), lead) for prior, lead in readings]
    best, _ = max(fits, key=lambda entry: entry[0].objective + entry[1])
    earlier = carried.samples_seen if carried else 0
    model = best.model.model_copy(update={"turnover": measure_turnover(best.model, row, settings)})
    return _having_seen(model, earlier + samples, int((row != UNASKED).sum()))


def adapt(model: ChainModel, track: Track, answers: np.ndarray, sample_rate: float) -> ChainModel:
    """The camera's model moved towards one track's own answers. The paper's models stay fixed."""
    check_track(track, answers)
    if model.structure != "coupled" or np.count_nonzero(answers != UNASKED) < _ANSWERS_TO_ADAPT:
        return model
    return fit_em(Evidence.of(track, answers, model), model, sample_rate).model


def fit_labelled(
    tracks: Sequence[Track],
    states: Sequence[np.ndarray],
    answers: Sequence[np.ndarray],
    structure: Structure,
    settings: Settings,
) -> ChainModel:
    """The model that counting gives when every state is known, as in Chen et al.'s section 5.1.

    `answers` teach the detector's error rates, and may be as sparse as is affordable.
    """
    track, row = _joined(tracks, answers)
    _, truth = _joined(tracks, [np.asarray(known, np.int8) for known in states])
    sample_rate = settings.sample_rate
    if structure == "coupled":
        prior = calibrate([track], [truth], structure, settings)
        prior = default_model(structure, sample_rate, prior.edges, prior.inverted)
    else:
        prior = default_model(structure, sample_rate, _level_edges(track))
    present = ((truth == 1) & track.readable).astype(float)
    known = Posterior(present, 1 - present, present, 0.0)
    evidence, weights = Evidence.of(track, row, prior), prior_weights(prior, sample_rate)
    tables = centre = Tables.of(prior)
    for _ in range(20):  # only the chances within a window are still hidden
        tables = maximise(evidence, known, tables, centre, weights)
    samples = int(track.readable.sum())
    return _having_seen(tables.model(**dict(prior)), samples, samples)


def _having_seen(model: ChainModel, samples: int, answers: int) -> ChainModel:
    total = model.answers_seen + answers
    return model.model_copy(update={"samples_seen": samples, "answers_seen": total})


def _joined(
    tracks: Sequence[Track], rows: Sequence[np.ndarray], every: int = 1
) -> tuple[Track, np.ndarray]:
    """The tracks as one, parted by unreadable samples, across which the chain forgets."""
    if len(tracks) != len(rows):
        raise ValueError(f"there are {len(tracks)} tracks but {len(rows)} rows of answers")
    tracks, rows = tracks[::every], rows[::every]
    for track, row in zip(tracks, rows, strict=True):
        check_track(track, row)

    def join(arrays: Sequence[np.ndarray], parting: np.ndarray) -> np.ndarray:
        return np.concatenate([parting, *(part for array in arrays for part in (array, parting))])

    cheap = join([track.cheap for track in tracks], np.full(1, np.nan, np.float32))
    readable = join([track.readable for track in tracks], np.zeros(1, bool))
    joined = Track(cheap, np.ones(len(cheap), np.float32), readable, seed=0)
    return joined, join(rows, np.full(1, UNASKED, np.int8))


def _fit_answers(track: Track, row: np.ndarray, prior: ChainModel, sample_rate: float) -> Fit:
    """A fit, scored by the answers given the cheap features, so that structures compare."""
    model, objective = fit_em(Evidence.of(track, row, prior), prior, sample_rate)
    if model.emission:
        objective = _log_evidence(track, row, model)
        objective -= _log_evidence(track, np.full_like(row, UNASKED), model)
    return Fit(model, objective)


def _log_evidence(track: Track, row: np.ndarray, model: ChainModel) -> float:
    return Evidence.of(track, row, model).posterior(Tables.of(model)).log_evidence


def _coupled_readings(
    track: Track, row: np.ndarray, sample_rate: float
) -> list[tuple[ChainModel, float]]:
    """The feature as it is, and the threshold that best parts the answers if that differs."""
    surveyed = ~np.isnan(track.cheap) & track.readable
    if not surveyed.any():
        return []
    both = surveyed & (row != UNASKED)
    said = row[both & (track.cheap > 0)]
    refuted = len(said) >= _LEADS_TO_REFUTE and said.mean() < _LEAST_CONFIRMED
    readings = [(default_model("coupled", sample_rate, (0.0,)), _REFUTED if refuted else _AS_IT_IS)]
    if np.count_nonzero(row[both]) >= _FINDS_TO_SPLIT:
        threshold, inverted = _best_split(track.cheap[both], row[both] == 1)
        if threshold > 0 or inverted:
            model = default_model("coupled", sample_rate, (threshold,), inverted)
            readings.append((model, _INVERTED if inverted else _ABOVE_NOISE))
    return readings


def _best_split(values: np.ndarray, positive: np.ndarray) -> tuple[float, bool]:
    """The threshold with the most information about the answers, and whether low means yes."""
    distinct, index = np.unique(values, return_inverse=True)
    if len(distinct) < 2 or positive.all() or not positive.any():
        return 0.0, False
    count_below = np.cumsum(np.bincount(index))[:-1]
    yes_below = np.cumsum(np.bincount(index, positive))[:-1]
    counts = np.array([count_below, len(values) - count_below])
    yes = np.array([yes_below, positive.sum() - yes_below])
    share = (yes + 0.5) / (counts + 1)
    best = (yes * np.log(share) + (counts - yes) * np.log1p(-share)).sum(axis=0).argmax()
    threshold = np.sqrt(float(distinct[best]) * float(distinct[best + 1]))
    return float(threshold), bool(share[0, best] > share[1, best])


def _level_edges(track: Track) -> tuple[float, ...]:
    """Quantiles that grow finer towards the top, where the events of a quiet camera are."""
    values = track.cheap[~np.isnan(track.cheap) & track.readable]
    if not len(values):
        return ()
    edges = np.unique(np.quantile(values, 1 - 0.55 ** np.arange(1, _LEVELS), method="lower"))
    edges = edges[edges < values.max()]
    if not len(edges) and values.min() < values.max():
        edges = values.min(keepdims=True)
    return tuple(edges.tolist())
