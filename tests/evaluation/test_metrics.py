import numpy as np
import pytest

from dpa.evaluation.cases import trace_cases, with_flips
from dpa.evaluation.metrics import average_precision_11, events_found
from dpa.settings import Settings
from tests.chain.scenes import spans


@pytest.mark.parametrize("seed", range(10))
def test_average_precision_matches_trying_every_threshold(seed):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(40) < 2 * seed + 2
    score = (truth + 2 * rng.random(40)).round(1)
    hits = [(truth[score >= cut].sum(), truth[score >= cut].mean()) for cut in score]
    best = [max(p for n, p in hits if 10 * n >= tenth * truth.sum()) for tenth in range(11)]
    assert average_precision_11(score, truth) == pytest.approx(np.mean(best))


def test_precision_is_undefined_with_nothing_to_find():
    assert np.isnan(average_precision_11(np.ones(3), np.zeros(3, bool)))


def test_an_event_is_found_if_any_of_it_is_reported():
    truth = spans(40, (0, 6), (10, 15), (20, 26), (30, 40))
    assert events_found(spans(40, (5, 20), (39, 40)), truth, 6).tolist() == [True, False, True]


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="sample 1 has the score nan"):
        average_precision_11(np.array([0, np.nan]), np.ones(2, bool))
    with pytest.raises(ValueError, match=r"\(2,\) and \(3,\)"):
        events_found(np.ones(2, bool), np.ones(3, bool), 1)


def test_fewer_flips_are_among_more():
    cases = trace_cases(np.zeros(3000, bool), Settings())
    few, many = (with_flips(cases, share)[0].answers for share in (0.1, 0.3))
    assert (few <= many).all()
    assert (few.mean(), many.mean()) == pytest.approx((0.1, 0.3), abs=0.02)
