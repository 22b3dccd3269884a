from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

from dpa.chain.events import resolve, runs
from dpa.chain.lengths import count_runs
from dpa.chain.priors import default_model
from dpa.evaluation.trial import run_trial
from dpa.settings import Settings
from tests.chain.scenes import blind, cases_of, spans

PLAIN = default_model("coupled", 3)


@pytest.mark.parametrize(("steps", "length"), [(1, 1), (2, 3), (8, 1), (8, 2), (8, 3)])
def test_counts_match_every_path(steps, length):
    rng = np.random.default_rng(length)
    hazard, likelihood = rng.uniform(0.1, 0.9, (2, 3)), rng.uniform(0.1, 1, (steps, 2))
    known = np.arange(steps) == 4
    total, counts, hidden = 0.0, np.zeros((2, 2, 3)), 0.0
    for path in product((0, 1), repeat=steps):
        weight, age = (0.3, 0) if path[0] else (0.7, 2)
        own = np.zeros_like(counts)
        for state, following in pairwise(path):
            ended = state != following
            own[:, state, age] += ended, 1
            weight *= hazard[state, age] if ended else 1 - hazard[state, age]
            age = 0 if ended else min(age + 1, 2)
        weight *= likelihood[np.arange(steps), path].prod()
        events = runs(np.array(path, bool))
        hidden += weight * sum(b - a >= length and not known[a:b].any() for a, b in events)
        total, counts = total + weight, counts + weight * own
    got_counts, got_hidden = count_runs(hazard, 0.3, likelihood, known, length)
    assert got_counts == pytest.approx(counts / total)
    assert got_hidden == pytest.approx(hidden / total)


def camera(lengths, samples=36_000):
    """Events of these lengths, about a hundred samples apart."""
    rng = np.random.default_rng(0)
    pairs = np.column_stack([4 + rng.geometric(0.01, 1000), rng.choice(lengths, 1000)])
    return np.repeat(np.arange(pairs.size) % 2 == 1, pairs.ravel())[:samples]


@pytest.mark.parametrize("finer", [1, 5])
def test_brief_events_among_long_ones_are_counted(finer):
    present = np.repeat(camera([6, 8, 10, 70, 100, 140]), finer)
    settings = Settings(budget=f"{10 / finer}%", sample_rate=3 * finer)
    score = run_trial(cases_of(present, part=3600 * finer), settings)
    assert score.missed_events / 2 < score.expected_missed_events < 2 * score.missed_events


def test_few_brief_events_are_expected_where_all_are_long():
    present = camera(range(25, 35))
    score = run_trial(cases_of(present), Settings(budget="10%"))
    assert score.missed_events == 0
    assert score.expected_missed_events < 0.01 * len(runs(present))


def test_only_readable_footage_counts():
    def expected(readable):
        track = replace(blind(len(readable)), readable=readable)
        unasked = np.full(len(readable), -1, np.int8)
        return resolve(track, unasked, PLAIN, Settings()).expected_missed_events

    one = expected(np.ones(600, bool))
    assert one > 1
    assert expected(spans(3000, (0, 600), (2000, 2600))) == pytest.approx(2 * one)
    assert expected(np.zeros(600, bool)) == 0


@pytest.mark.parametrize("min_event_s", [0.1, 2, 600])
def test_nothing_is_missed_when_everything_is_asked(min_event_s):
    answers = spans(9000, (2000, 5000)).astype(np.int8)
    resolution = resolve(blind(9000), answers, PLAIN, Settings(min_event_s=min_event_s))
    assert 0 <= resolution.expected_missed_events < 0.1
