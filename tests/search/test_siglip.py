"""The default search model, on real footage."""

import csv
import tempfile
from dataclasses import replace

import numpy as np
import pytest

import dpa
from dpa.archive.period import Period
from dpa.ask.shipping import received_search_model, ship
from dpa.detectors import search_models
from dpa.detectors.catalog import prepare_detector
from dpa.errors import UsageError
from dpa.question import Question
from dpa.search.searching import search
from dpa.settings import Settings

pytestmark = pytest.mark.objects


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_words_find_their_events_in_hard_clips(footage, tmp_path):
    dpa.scan(footage / "wild/videos", tmp_path, searchable=True)
    ranks = []
    for wanted in csv.DictReader((footage / "wild/queries.csv").read_text().splitlines()):
        events = search(tmp_path, Settings(), Period(), text=wanted["text"]).events.to_pylist()
        is_right = [
            event["uri"].endswith(wanted["uri"])
            and event["start_s"] < float(wanted["end_s"])
            and event["end_s"] > float(wanted["start_s"])
            for event in events
        ]
        ranks.append(is_right.index(True) + 1)
    assert ranks.count(1) >= 8 and max(ranks) <= 3, ranks


def test_a_shipped_copy_tells_colours_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = search_models.prepare(None, "a test")
    question = Question(Settings(), prepare_detector(Settings()), "", search_model=model)
    folder = received_search_model(replace(question, shipped=ship(question, f"{tmp_path}/a")))
    assert folder.startswith(str(tmp_path))
    assert search_models.prepare(folder, "a test").fingerprint == model.fingerprint
    embedder = search_models.load(folder, 2)
    pictures = embedder.of_pictures([np.full((3, 50, 3), 200 * own, "u1") for own in np.eye(3)])
    texts = [embedder.of_text(f"the colour {name}") for name in ("red", "green", "blue")]
    assert (pictures @ np.transpose(texts)).argmax(axis=0).tolist() == [0, 1, 2]


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(UsageError, match="not a model of pictures and text"):
        search_models.prepare("facebook/detr-resnet-50", "a test")
