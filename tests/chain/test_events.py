from dataclasses import replace

import numpy as np
import pytest

from dpa.chain.events import resolve
from dpa.chain.priors import default_model
from dpa.settings import Settings
from tests.chain.scenes import blind, spans, surveyed

PLAIN = default_model("autoregressive", 3)


def events(text, track=None, model=PLAIN, **settings):
    """Answers are written 0, 1, or a dot where none was asked."""
    answers = np.array([".01".index(letter) - 1 for letter in text], np.int8)
    resolution = resolve(track or blind(len(text)), answers, model, Settings(**settings))
    return [event[:2] for event in resolution.events]


def test_edges_fall_between_the_answers():
    assert events("0..0..1..1..1..0..0") == [(5, 14)]


def test_gaps_up_to_merge_gap_s_are_bridged():
    assert events("111100011110000111") == [(0, 11), (15, 18)]
    assert events("111100011110000111", merge_gap_s=0.5) == [(0, 4), (7, 11), (15, 18)]


def test_one_answer_with_no_room_neither_splits_nor_invents():
    assert events("1..1..1..0..1..1..1", merge_gap_s=0) == [(0, 19)]
    assert events("0..0..0..1..0..0..0") == []


def test_one_answer_with_room_for_an_event_is_believed():
    assert len(events("0..........1..........0")) == 1


def test_no_event_spans_unreadable_samples():
    track = replace(blind(9), readable=~spans(9, (4, 5)))
    assert events("1111.1111", track) == [(0, 4), (5, 9)]


def test_an_unconfirmed_event_counts_as_missed_and_is_not_reported():
    track, model = surveyed(0.1 * spans(120, (30, 60))), default_model("coupled", 3, (0.0,))
    answers = np.full(120, -1, np.int8)
    unasked = resolve(track, answers, model, Settings())
    answers[42] = 1
    confirmed = resolve(track, answers, model, Settings())
    assert (unasked.events, len(confirmed.events)) == ([], 1)
    assert unasked.expected_missed_events == pytest.approx(1, abs=0.1)
    assert confirmed.expected_missed_events < 0.05
    assert confirmed.events[0].confidence > 0.99
