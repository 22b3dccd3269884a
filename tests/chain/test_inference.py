from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from dpa.chain.contexts import Context, coupled_steps
from dpa.chain.inference import Tables, smooth
from dpa.chain.priors import default_model
from dpa.planners.arrays import track_of
from tests.chain.scenes import spans, surveyed

EDGES = (0.3, 0.6)


def random_model(structure, rng):
    emission = rng.dirichlet(np.ones(3), (4, 2))
    tables = Tables(
        rng.uniform(0.1, 0.9, (len(Context), 2)), rng.uniform(0.1, 0.9, (3, 2)), emission
    )
    return tables.model(structure=structure, edges=EDGES)


def joint_probability(model, path, cheap, answers):
    """Figure 3 of Chen et al., written out factor by factor."""
    total, last_level = 1.0, -1
    for t, state in enumerate(path):
        before = path[t - 1] if t else 0
        switch = model.switch[Context.PLAIN if t else Context.START][before]
        total *= switch if state != before else 1 - switch
        if not np.isnan(cheap[t]):
            level = sum(cheap[t] > edge for edge in EDGES)
            total *= model.emission[last_level + 1][state][level]
            last_level = -1 if model.structure == "independent" else level
        if answers[t] >= 0:
            last_answer = answers[t - 1] if t and model.structure == "dense" else -1
            yes = model.detector[last_answer + 1][state]
            total *= yes if answers[t] else 1 - yes
    return total


@pytest.mark.parametrize("structure", ["autoregressive", "dense", "independent"])
@pytest.mark.parametrize("seed", range(3))
def test_the_papers_models_sum_over_every_path(structure, seed):
    rng = np.random.default_rng(seed)
    model, answers = random_model(structure, rng), rng.integers(-1, 2, 7).astype(np.int8)
    cheap = np.where(rng.random(7) < 0.25, np.nan, rng.random(7))
    paths = list(product((0, 1), repeat=7))
    joint = np.array([joint_probability(model, path, cheap, answers) for path in paths])

    posterior = smooth(track_of(cheap), answers, model)

    assert posterior.log_evidence == pytest.approx(np.log(joint.sum()))
    assert posterior.probability == pytest.approx(joint @ paths / joint.sum())


def test_the_chain_starts_afresh_after_damage():
    rng = np.random.default_rng(0)
    cheap, answers = rng.random(21), rng.integers(-1, 2, 21).astype(np.int8)
    damaged = replace(track_of(cheap), readable=~spans(21, (9, 12)))
    for model in (random_model("autoregressive", rng), default_model("coupled", 3, (0.5,))):
        whole = smooth(damaged, answers, model).probability
        left, right = (
            smooth(track_of(cheap[part]), answers[part], model).probability
            for part in (slice(9), slice(12, None))
        )
        assert whole == pytest.approx([*left, 0, 0, 0, *right])


def test_contexts_follow_the_feature_window_by_window():
    cheap = np.full(21, np.nan)
    cheap[::2] = [0, 0.1, 0, 1, 1, 1, 1, 0, 0, 0, np.nan]
    context, _ = coupled_steps(cheap, np.ones(21, bool), threshold=0.5, inverted=False)
    windows = "FAINT BEFORE_RISE RISE AFTER_RISE ACTIVE BEFORE_FALL FALL AFTER_FALL QUIET PLAIN"
    expected = ["START_QUIET", *np.repeat(windows.split(), 2)]
    assert [Context(value).name for value in context] == expected


def test_an_edge_is_about_equally_likely_anywhere_in_its_window():
    track = surveyed(0.1 * spans(90, (33, 63)))
    answers = np.full(90, -1, np.int8)
    answers[[30, 36]] = 0, 1
    probability = smooth(track, answers, default_model("coupled", 3, (0.0,))).probability
    assert probability[30:37] == pytest.approx(np.linspace(0, 1, 7), abs=0.02)


@pytest.mark.parametrize(
    ("cheap", "answers", "message"),
    [
        ([0, 0], [0, 2], "not 2"),
        ([0, 0], [0], r"answers has the shape \(1,\)"),
        ([0, 0], [0.0, 1.0], "float64"),
        ([0, -3], [0, 1], "not -3"),
        ([0, np.inf], [0, 1], "not inf"),
    ],
)
def test_bad_input_is_named(cheap, answers, message):
    with pytest.raises(ValueError, match=message):
        smooth(track_of(cheap), np.array(answers), default_model("coupled", 3))
