from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from dpa.chain.events import runs
from dpa.evaluation.cases import read_trace, trace_cases, with_flips
from dpa.evaluation.trial import run_trial
from dpa.planners import planner_for
from dpa.settings import Settings
from tests.chain.scenes import blind, cases_of, presence, scan, spans, surveyed

HOUR = 10_800


def trial(cases, budget, planner="priced"):
    return run_trial(cases, Settings(budget=budget, planner=planner))


@pytest.mark.parametrize("seed", range(3))
def test_a_good_feature_finds_every_event_with_few_calls(seed):
    present = presence(HOUR, seed)
    (scanned,) = scan([surveyed(0.1 * present, seed)], [present])
    np.testing.assert_allclose(scanned.events, runs(present), atol=3)
    assert scanned.calls < 0.045 * HOUR


@pytest.mark.parametrize("state", [0, 1])
@pytest.mark.parametrize("feature", [0, 0.1, np.nan])
def test_a_camera_that_never_changes_gets_about_a_call_a_minute(state, feature):
    (scanned,) = scan([surveyed(np.full(HOUR, feature))], [np.full(HOUR, state)])
    assert 55 <= scanned.calls <= 90
    assert scanned.events == [(0, HOUR)] * state


def test_short_quiet_files_share_their_patrols():
    tracks = [surveyed(np.zeros(30), seed) for seed in range(360)]
    assert 40 <= sum(each.calls for each in scan(tracks, [np.zeros(30)] * 360)) <= 90


@pytest.mark.parametrize("feature", [0, 0.1])
def test_a_short_clip_is_searched_whatever_its_feature_says(feature):
    present = spans(400, (18, 60), (68, 135), (150, 157), (223, 261), (269, 400))
    (scanned,) = scan([surveyed(np.full(400, feature))], [present])
    np.testing.assert_allclose(scanned.events, runs(present), atol=1)


def test_patrols_discover_that_the_feature_is_blind():
    score = trial(cases_of(presence(HOUR, seed=0), np.zeros(HOUR)), None)
    assert score.event_recall > 0.85


def test_calls_move_from_quiet_and_noisy_cameras_to_a_busy_one():
    present, empty = presence(HOUR, seed=0, gap=80), np.zeros(HOUR)
    flicker = np.random.default_rng(0).random(HOUR) < 0.3
    tracks = [surveyed(0.1 * cheap) for cheap in (present, empty, flicker)]
    busy, quiet, noisy = scan(tracks, [present, empty, empty], 700, cameras="abc")
    assert len(busy.events) == len(runs(present))
    assert busy.calls > 3 * max(quiet.calls, noisy.calls)


def test_the_least_budget_that_covers_finds_the_events():
    present = presence(HOUR, seed=1)
    track, planner = surveyed(0.1 * present), planner_for(Settings())
    needed = planner.calls_to_cover([planner.anchor_bid(track)])
    enough, too_few = (scan([track], [present], calls)[0] for calls in (needed, needed // 6))
    assert len(enough.events) == len(runs(present)) > len(too_few.events)
    missed = len(runs(present)) - len(too_few.events)
    assert missed / 2 < too_few.resolution.expected_missed_events < 2 * missed


@pytest.mark.parametrize("sees", [True, False])
def test_no_single_wrong_answer_splits_or_invents_an_event(sees):
    present = spans(1500, (200, 500), (900, 1150))
    track = surveyed(0.1 * present) if sees else blind(1500)
    (clean,) = scan([track], [present])
    for wrong in np.flatnonzero(clean.answers[0] >= 0):
        (scanned,) = scan([track], [present ^ spans(1500, (wrong, wrong + 1))])
        assert len(scanned.events) == 2, wrong
        # The search for an edge can follow the wrong answer, but no further.
        for found, true in zip(np.ravel(scanned.events), runs(present).ravel(), strict=True):
            assert abs(found - true) <= 3 or abs(found - wrong) <= 3, wrong


def test_classes_share_calls():
    first, second = presence(HOUR, seed=0), presence(HOUR, seed=1)
    track = surveyed(0.1 * (first | second))
    (together,) = scan([track], [[first, second]])
    assert together.calls < sum(scan([track], [alone])[0].calls for alone in (first, second))
    assert len(together.events) >= 0.95 * len(runs(first))


def test_anchors_prefer_keyframes_among_the_surveyed():
    track = replace(surveyed(np.zeros(HOUR)), cost=np.float32(1 + 8 * (np.arange(HOUR) % 12)))
    assert (planner_for(Settings()).anchors(track, None) % 12 == 0).all()


@pytest.mark.parametrize("budget", ["5%", "20%"])
def test_a_useless_or_inverted_feature_does_no_harm(budget):
    present = presence(3 * HOUR, seed=0, gap=120)
    without = trial(cases_of(present), budget)
    noise = np.random.default_rng(0).random(len(present))
    for cheap in (noise, 0.1 * np.roll(present, 7000), 0 * noise, 0.1 * ~present):
        score = trial(cases_of(present, cheap), budget)
        assert score.frame_error < 1.1 * without.frame_error + 0.001
        assert score.event_recall > without.event_recall - 0.03


def test_an_erratic_detector_still_beats_uniform():
    cases = with_flips(cases_of(presence(3 * HOUR, seed=0, gap=120)), 0.1)
    assert trial(cases, "20%").frame_error < 0.5 * trial(cases, "20%", "uniform").frame_error


@pytest.mark.parametrize("budget", ["1%", "2.5%", "5%", "10%"])
def test_the_expected_misses_are_within_a_factor_of_two(budget):
    score = trial(cases_of(presence(5 * HOUR, seed=0, gap=100, event=20)), budget)
    assert score.missed_events / 2 < score.expected_missed_events < 2 * score.missed_events


@pytest.mark.parametrize("name", ["forum-july", "town-square", "taipei"])
def test_real_traces(footage, name):
    cases = trace_cases(read_trace(footage / "traces" / f"{name}.txt"), Settings())
    error = trial(cases, "25%").frame_error
    assert error <= 0.35 * trial(cases, "25%", "uniform").frame_error
    assert error <= 0.7 * trial(cases, "25%", "dpa").frame_error
    assert trial(cases, "15%").event_recall >= trial(cases, "15%", "uniform").event_recall - 0.02


def test_a_flickering_trace(footage):
    cases = trace_cases(read_trace(footage / "traces" / "archie.txt"), Settings())
    assert trial(cases, "25%").frame_error <= trial(cases, "25%", "uniform").frame_error


def flickering(seed, level):
    """Presence as a detector's score shows it: a slow drift and quick noise, over a threshold."""
    noise = np.random.default_rng(seed).normal(size=(2, 3 * HOUR))
    slow, quick = gaussian_filter1d(noise[0], 40), lfilter([1], [1, -0.7], noise[1])
    return slow / slow.std() + 0.55 * quick / quick.std() > level


@pytest.mark.parametrize("flip", [0, 0.1])
@pytest.mark.parametrize("level", [-1.2, 0, 1.3])
def test_flicker_is_not_mistaken_for_errors(level, flip):
    cases = with_flips(trace_cases(flickering(7, level), Settings()), flip)
    for budget, rivals in (("10%", ["uniform"]), ("25%", ["uniform", "dpa"])):
        best = min(trial(cases, budget, rival).frame_error for rival in rivals)
        assert trial(cases, budget).frame_error <= best


@pytest.mark.parametrize("budget", [80, 120, 200])
def test_a_lapse_of_the_feature_splits_no_event_where_nobody_looked(budget):
    events = [(first, first + 120) for first in range(50, 3600, 200)]
    present = spans(3600, *events)
    seen = present & ~spans(3600, *((first + 54, first + 68) for first, _ in events))
    (scanned,) = scan([surveyed(0.1 * seen)], [present], budget)
    assert len(scanned.events) == len(events)
