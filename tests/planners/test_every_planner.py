"""What a scan relies on, whichever planner it runs."""

from dataclasses import replace

import numpy as np
import pytest

from dpa.chain.calibration import fit_labelled
from dpa.evaluation.comparison import PLANNERS
from dpa.planners import planner_for
from dpa.planners.arrays import Subject, run_planner, track_of
from dpa.planners.batches import BATCH
from dpa.settings import Settings
from tests.chain.scenes import presence, scan, spans, surveyed

each_planner = pytest.mark.parametrize("planner", PLANNERS)


def awkward_wave(seed):
    """Two classes on tracks that are tiny, damaged, wholly unreadable or noisy."""
    rng = np.random.default_rng(seed)
    tracks, said = [], []
    for length in (1, 2, 30, 45, 200, 400):
        rows = np.array([presence(length, rng.integers(99), gap=50) for _ in range(2)])
        track = surveyed(rows[0] * 0.1 + (rng.random(length) < 0.1), seed)
        lost = rng.integers(length)
        readable = ~spans(length, (lost, lost + rng.integers(20))) & (length != 45)
        tracks.append(replace(track, readable=readable))
        said.append(rows ^ (rng.random(rows.shape) < 0.05))
    return tracks, said


@each_planner
@pytest.mark.parametrize("budget", [0, 1, 5, 60, 5000, None])
def test_the_cap_is_hard_and_no_sample_is_asked_twice(planner, budget):
    tracks, said = awkward_wave(budget or 0)
    scanned = scan(tracks, said, budget, planner=planner)
    assert budget is None or sum(each.calls for each in scanned) <= budget
    for each, rows in zip(scanned, said, strict=True):
        asked = sorted(sample for batch in each.batches for sample in batch)
        assert asked == np.flatnonzero(each.answers[0] >= 0).tolist()
        assert (each.answers[:, asked] == rows[:, asked]).all()
        assert all(len(batch) <= BATCH for batch in each.batches[1:])
        assert np.isfinite(each.resolution.expected_missed_events)


@each_planner
def test_a_budget_that_is_needed_is_used_and_a_retry_asks_the_same(planner):
    present = presence(2000, seed=0, gap=40)
    tracks = [surveyed(0.1 * present)]
    first, again = (scan(tracks, [present], 200, planner=planner)[0] for _ in range(2))
    assert first.calls >= 190
    assert first.batches == again.batches


@each_planner
def test_without_a_budget_plain_events_are_found(planner):
    present = spans(1500, (100, 130), (500, 560), (1000, 1025))
    (scanned,) = scan([track_of(0.1 * present)], [present], planner=planner)
    np.testing.assert_allclose(scanned.events, [(100, 130), (500, 560), (1000, 1025)], atol=3)


@each_planner
@pytest.mark.parametrize("budget", [150, None])
def test_frames_that_fail_to_decode_are_asked_once(planner, budget):
    present, broken = presence(900, seed=1, gap=60), presence(900, seed=2, gap=60)
    track, asked = surveyed(0.1 * present), []

    def ask(samples):
        asked.extend(samples.tolist())
        track.readable[samples[broken[samples]]] = False
        return np.where(broken[samples], -1, present[samples])[None].astype(np.int8)

    run_planner(planner_for(Settings(planner=planner)), [Subject(track, ask)], budget)
    assert len(set(asked)) == len(asked) <= (budget or 900)
    assert not track.readable.all()


@each_planner
@pytest.mark.parametrize(("rate", "shortest_s"), [(0.1, 0.1), (30.0, 2.0), (3.0, 600.0)])
def test_extreme_grids(planner, rate, shortest_s):
    present = spans(600, (200, 400))
    settings = {"planner": planner, "sample_rate": rate, "min_event_s": shortest_s}
    (scanned,) = scan([surveyed(0.1 * present)], [present], 90, **settings)
    assert scanned.calls <= 90
    assert any(first < 400 and stop > 200 for first, stop in scanned.events)


@pytest.mark.parametrize("size", [2, 7, 45])
def test_dpa_takes_any_section_size_and_either_allocation(size):
    present = presence(450, seed=0, gap=60)
    batch, incremental = (
        scan([surveyed(0.1 * present)], [present], 250, **settings)[0]
        for name in ("batch", "incremental")
        for settings in [{"planner": "dpa", "section_size": size, "allocation": name}]
    )
    assert set(np.diff(batch.batches[0])) <= {size - 1, size, size + 1}
    assert batch.batches == incremental.batches


def test_the_ranking_baselines_rank_as_named():
    rng = np.random.default_rng(0)
    level = np.repeat(rng.choice(3, 300, p=[0.6, 0.2, 0.2]), 10)
    present = np.repeat(rng.random(300), 10) < np.take([0, 0.5, 1], level)
    track, unasked = track_of(level), np.full(3000, -1, np.int8)
    model = fit_labelled([track], [present], [unasked], "autoregressive", Settings())
    for planner, expected in (("most-relevant", 2), ("most-uncertain", 1)):
        (scanned,) = scan([track], [present], 200, fitted=[model], planner=planner, chain="fitted")
        assert np.mean(level[scanned.answers[0] >= 0] == expected) > 0.9
