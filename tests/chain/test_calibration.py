from dataclasses import replace

import numpy as np
import pytest

from dpa.chain import em
from dpa.chain.calibration import calibrate, fit_labelled
from dpa.chain.contexts import Context
from dpa.chain.inference import Evidence, smooth
from dpa.chain.priors import default_model
from dpa.planners.arrays import track_of
from dpa.settings import Settings
from tests.chain.scenes import blind, presence, surveyed

SETTINGS = Settings()
STRUCTURES = ["coupled", "autoregressive", "dense", "independent"]


def asked(said, where):
    answers = np.full(len(said), -1, np.int8)
    answers[where] = said[where]
    return answers


def markov_path(length, rise, fall, seed):
    lengths = np.random.default_rng(seed).geometric([rise, fall], (length // 2, 2))
    lengths = lengths[: np.searchsorted(lengths.sum(axis=1).cumsum(), length) + 1]
    return np.repeat(np.arange(lengths.size) % 2 == 1, lengths.ravel())[:length]


def test_rates_are_recovered_from_sparse_answers():
    present = markov_path(60_000, 0.01, 0.03, seed=0)
    answers = asked(present, slice(None, None, 15))
    model = calibrate([blind(60_000)], [answers], "coupled", SETTINGS)
    assert model.switch[Context.PLAIN] == pytest.approx((0.01, 0.03), rel=0.15)


def test_anchors_that_follow_the_feature_do_not_inflate_the_occupancy():
    present = presence(30_000, seed=0)
    track = surveyed(0.1 * present)
    answers = asked(present, (track.cheap > 0) | (np.arange(30_000) % 180 == 0))
    assert answers[answers >= 0].mean() > 0.8
    model = calibrate([track], [answers], "coupled", SETTINGS)
    occupancy = smooth(track, np.full_like(answers, -1), model).probability.mean()
    assert occupancy == pytest.approx(present.mean(), rel=0.1)


@pytest.mark.parametrize(("flip", "expected"), [(0, 0.005), (0.1, 0.1), (0.2, 0.2)])
def test_error_rates_are_learned_from_neighbouring_answers(flip, expected):
    present = presence(30_000, seed=1, gap=80)
    said = present ^ (np.random.default_rng(0).random(30_000) < flip)
    answers = asked(said, np.arange(30_000) % 12 < 2)
    false_alarm, hit = calibrate([blind(30_000)], [answers], "coupled", SETTINGS).detector[0]
    assert (false_alarm, 1 - hit) == pytest.approx((expected, expected), abs=0.03)


def test_brief_events_are_not_mistaken_for_errors():
    present = presence(30_000, seed=0, gap=400, event=300) | presence(30_000, 1, gap=30, event=8)
    answers = asked(present, np.arange(30_000) % 120 % 12 == 0)
    answers[1::120] = present[1::120]
    assert calibrate([blind(30_000)], [answers], "coupled", SETTINGS).detector[0][0] < 0.01


def test_the_feature_is_read_as_the_answers_bear_out():
    present, rng = presence(20_000, seed=0, gap=100), np.random.default_rng(0)

    def model(cheap):
        answers = asked(present, slice(None, None, 60))
        return calibrate([surveyed(cheap)], [answers], "coupled", SETTINGS)

    assert model(0.1 * present).edges == (0,)
    assert model(0.1 * ~present).inverted
    assert 0.009 < model(0.1 * present + 0.01 * rng.random(20_000)).edges[0] < 0.1
    assert model(0.1 * np.roll(present, 5000)).edges == ()
    assert model(rng.random(20_000)).edges == ()


def test_a_carried_model_explains_footage_too_short_to_calibrate_on():
    present, ripples = presence(20_900, seed=2), 0.01 * np.random.default_rng(0).random(20_900)
    cheap = 0.1 * present + ripples
    old, new = surveyed(cheap[:20_000]), surveyed(cheap[20_000:])
    carried = calibrate([old], [asked(present[:20_000], slice(0, None, 60))], "coupled", SETTINGS)
    answers = asked(present[20_000:], slice(0, None, 450))

    def error(carried):
        model = calibrate([new], [answers], "coupled", SETTINGS, carried)
        return np.mean((smooth(new, answers, model).probability > 0.5) != present[20_000:])

    assert error(carried) < 0.02 < 0.05 < error(None)
    assert calibrate([new], [answers], "coupled", SETTINGS, carried).samples_seen == 20_900


def test_a_carried_model_gives_way_when_the_camera_changes():
    present = presence(10_000, seed=0)
    answers = asked(present, slice(None, None, 30))
    before = calibrate([surveyed(0.1 * ~present)], [answers], "coupled", SETTINGS)
    after = calibrate([surveyed(0.1 * present)], [answers], "coupled", SETTINGS, before)
    assert before.inverted and after.edges and not after.inverted


@pytest.mark.parametrize("structure", STRUCTURES)
def test_no_round_of_em_lowers_the_objective(structure, monkeypatch):
    present = presence(3000, seed=0, gap=60)
    track = surveyed(0.1 * present * (np.random.default_rng(0).random(3000) < 0.8))
    prior = default_model(structure, 3, (0.0,))
    evidence = Evidence.of(track, asked(present, slice(None, None, 25)), prior)
    objectives = []
    for rounds in range(8):
        monkeypatch.setattr(em, "_MAX_ROUNDS", rounds)
        objectives.append(em.fit_em(evidence, prior, 3).objective)
    assert np.diff(objectives).min() > -1e-9
    assert objectives[-1] > objectives[0] + 1


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("state", [0, 1])
def test_a_camera_that_never_changes(structure, state):
    track, answers = surveyed(np.zeros(5000)), asked(np.full(5000, state), slice(90, None, 180))
    model = calibrate([track], [answers], structure, SETTINGS)
    assert smooth(track, answers, model).probability[90:].round().tolist() == [state] * 4910


@pytest.mark.parametrize("structure", STRUCTURES)
def test_nothing_to_learn_from_leaves_the_prior(structure):
    unreadable = replace(blind(9), readable=np.zeros(9, bool))
    for tracks in ([], [blind(0)], [unreadable]):
        answers = [np.full(len(track.cheap), -1, np.int8) for track in tracks]
        model = calibrate(tracks, answers, structure, SETTINGS)
        np.testing.assert_allclose(model.switch, default_model(structure, 3).switch)


def test_a_large_camera_is_fitted_on_a_spread_of_its_tracks():
    truths = [markov_path(3600, 0.01, 0.03, seed) for seed in range(150)]
    answers = [asked(present, slice(None, None, 15)) for present in truths]
    model = calibrate([blind(3600)] * 150, answers, "coupled", SETTINGS)
    assert (model.samples_seen, model.answers_seen) == (150 * 3600, 75 * 240)
    assert model.switch[Context.PLAIN] == pytest.approx((0.01, 0.03), rel=0.1)


def test_labelled_fitting_counts():
    present, rng = markov_path(50_000, 0.02, 0.05, seed=0), np.random.default_rng(0)
    cheap = rng.random(50_000) < np.where(present, 0.7, 0.1)
    said = present ^ (rng.random(50_000) < np.where(present, 0.2, 0.04))
    answers = said.astype(np.int8)
    model = fit_labelled([track_of(cheap)], [present], [answers], "independent", SETTINGS)
    assert model.switch[Context.PLAIN] == pytest.approx((0.02, 0.05), rel=0.1)
    assert model.detector[0] == pytest.approx((0.04, 0.8), abs=0.01)
    np.testing.assert_allclose(model.emission[0], [[0.9, 0.1], [0.3, 0.7]], atol=0.01)
