"""The default planner: ask wherever an answer is worth more than one price per call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dpa.chain.calibration import adapt, calibrate
from dpa.chain.inference import Posterior, smooth
from dpa.chain.kernels import draw_path
from dpa.chain.model import ChainModel, event_samples
from dpa.chain.track import UNASKED, Track
from dpa.planners import anchors
from dpa.planners.batches import BATCH, ask_in_batches
from dpa.planners.choices import is_short_footage
from dpa.planners.interface import Answers, Ask, Bid, Grant
from dpa.planners.shares import meet_demand
from dpa.planners.worth import Belief, best_of_sections
from dpa.settings import Settings

# Prices are in samples of error avoided per call. Bids count the calls wanted at each of these.
PRICES = 2.0 ** np.arange(5, -10.1, -0.25)
_DEFAULT_PRICE = 0.25
_SHORT_FOOTAGE_PRICE = 0.05
# A sample that the survey skipped costs up to this much more, by the frames to decode for it.
_DECODING_SURCHARGE, _HALF_SURCHARGE_FRAMES = 0.3, 25.0
_SWEEPS = 3  # without a budget; each starts from a model adapted to the answers of the last
_REHEARSALS = 2
# A sweep updates its beliefs over one block of samples and its margins, so it takes linear time.
_BLOCK, _MARGIN = 1024, 256


@dataclass(frozen=True)
class PricedPlanner:
    settings: Settings

    def anchor_bid(self, track: Track) -> Bid:
        return anchors.anchor_bid(track, self.settings)

    def share_anchors(self, bids: Sequence[Bid], budget: int) -> list[int]:
        return anchors.share_anchors(bids, budget, self.settings)

    def calls_to_cover(self, bids: Sequence[Bid]) -> int:
        return anchors.calls_to_cover(bids, self.settings)

    def anchors(self, track: Track, allowance: int | None, share: float = 1) -> np.ndarray:
        return anchors.choose_anchors(track, allowance, share, self.settings)

    def calibrate(
        self, tracks: Sequence[Track], answers: Sequence[np.ndarray], carried: ChainModel | None
    ) -> ChainModel:
        return calibrate(tracks, answers, "coupled", self.settings, carried)

    def bid(self, track: Track, answers: Answers, models: Sequence[ChainModel]) -> Bid:
        """The calls expected at each of PRICES, from rehearsals on paths drawn from the model."""
        rng = np.random.default_rng([track.seed, 1])
        outlook = _Outlook(track, answers, models, self.settings)
        paid = np.concatenate([outlook.rehearse(rng) for _ in range(_REHEARSALS)])
        return (np.searchsorted(np.sort(-paid), -PRICES, "right") / _REHEARSALS).astype(np.float32)

    def allocate(self, bids: Sequence[Bid], budget: int) -> list[Grant]:
        calls, step = meet_demand(np.array(bids, float).reshape(-1, len(PRICES)), budget)
        return [Grant(share, float(PRICES[step])) for share in calls.tolist()]

    def inspect(
        self,
        track: Track,
        answers: Answers,
        models: Sequence[ChainModel],
        grant: Grant | None,
        ask: Ask,
    ) -> None:
        left = answers.shape[1] if grant is None else grant.calls
        if grant is not None:
            prices = _falling_prices(grant.price)
        elif is_short_footage(models, self.settings):
            ask_in_batches(np.arange(0, left, event_samples(self.settings)), track, answers, ask)
            prices = [_SHORT_FOOTAGE_PRICE] * _SWEEPS
        else:
            prices = [_DEFAULT_PRICE] * _SWEEPS
        outlook = None
        for price in prices:
            if not left:
                break
            outlook = outlook or _Outlook(track, answers, models, self.settings)
            for batch in outlook.sweep(answers, price):
                batch = batch[:left]
                answers[:, batch] = ask(batch)
                left -= len(batch)
                outlook = None  # stale for the next sweep
                if not left:
                    break


def _falling_prices(price: float) -> list[float]:
    """The dearest calls go first, in case a track holds more than its bid foresaw."""
    prices = [8 * price, 3 * price, 1.5 * price, price]
    while prices[-1] > PRICES[-1]:
        prices.append(prices[-1] * (0.75 if len(prices) < 7 else 0.5))
    return prices


class _Outlook:
    """Every class's posterior over a track, under models adapted to the answers so far."""

    def __init__(
        self, track: Track, answers: Answers, models: Sequence[ChainModel], settings: Settings
    ) -> None:
        if answers.ndim != 2 or len(answers) != len(models):
            raise ValueError(f"answers of shape {answers.shape} do not fit {len(models)} models")
        self.track, self.answers, self.shortest = track, answers.copy(), event_samples(settings)
        self.classes: list[tuple[Posterior, ChainModel]] = []
        for row, camera_model in zip(answers, models, strict=True):
            model = adapt(camera_model, track, row, settings.sample_rate)
            self.classes.append((smooth(track, row, model), model))
        decoding = np.where(np.isnan(track.cheap), track.cost - 1, 0).clip(0, 1e6)
        self.effort = 1 + _DECODING_SURCHARGE * decoding / (decoding + _HALF_SURCHARGE_FRAMES)

    def sweep(self, answers: Answers, price: float) -> Iterator[np.ndarray]:
        """Batches worth `price`, left to right. The caller answers each before taking the next."""
        for first in range(0, answers.shape[1], _BLOCK):
            span = slice(max(first - _MARGIN, 0), first + _BLOCK + _MARGIN)
            beliefs = self._beliefs(span)
            while True:
                worth, variance, asked = self._appraise(beliefs, answers, span)
                batch = span.start + best_of_sections(worth, variance, asked, price)[:BATCH]
                if not len(batch := batch[batch < first + _BLOCK]):
                    break
                yield batch

    def rehearse(self, rng: np.random.Generator) -> np.ndarray:
        """The highest price at which each call would be made, on one imagined video."""
        samples = self.answers.shape[1]
        imagined = np.empty_like(self.answers)
        for row, (posterior, model) in zip(imagined, self.classes, strict=True):
            path = draw_path(posterior.rise, posterior.fall, rng.random(size=(samples,)))
            row[:] = rng.random(samples) < np.take(model.detector[0], path)
        answers, span = self.answers.copy(), slice(0, samples)
        beliefs = self._beliefs(span)
        paid, ceiling = np.zeros(samples), np.inf
        worth, variance, asked = self._appraise(beliefs, answers, span)
        for price in PRICES[::4].tolist():
            while len(batch := best_of_sections(worth, variance, asked, price)):
                # A call that a cheaper one led to is made only at the cheaper price.
                paid[batch] = np.minimum(worth[batch], _cheaper_neighbour(paid, batch, ceiling))
                answers[:, batch] = imagined[:, batch]
                worth, variance, asked = self._appraise(beliefs, answers, span)
            ceiling = price
        return paid[paid > 0]

    def _beliefs(self, span: slice) -> list[Belief]:
        return [
            Belief(posterior, span, row[span], model, self.shortest)
            for row, (posterior, model) in zip(self.answers, self.classes, strict=True)
        ]

    def _appraise(
        self, beliefs: Sequence[Belief], answers: Answers, span: slice
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Worth per unit of effort over all classes, the doubt about each sample, and the asked."""
        readable = self.track.readable[span]
        worth, variance = beliefs[0].appraise(answers[0, span], readable)
        for belief, row in zip(beliefs[1:], answers[1:], strict=True):
            more_worth, more_variance = belief.appraise(row[span], readable)
            worth, variance = worth + more_worth, variance + more_variance
        return worth / self.effort[span], variance, (answers[0, span] != UNASKED) | ~readable


def _cheaper_neighbour(paid: np.ndarray, batch: np.ndarray, ceiling: float) -> np.ndarray:
    """The least of `ceiling` and what the nearest earlier calls on either side were worth."""
    made = np.flatnonzero(paid)
    worth = np.concatenate(([ceiling], paid[made], [ceiling]))
    after = np.searchsorted(made, batch)
    return np.minimum(np.minimum(worth[after], worth[after + 1]), ceiling)
