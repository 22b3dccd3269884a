"""--searchable and dpa search, with a model that knows only colours."""

import json
import shutil
from datetime import timedelta

import cv2
import numpy as np
import pytest

from dpa.detectors import search_models
from dpa.errors import UsageError
from dpa.results.compact import compact
from dpa.results.folder import ResultsFolder
from dpa.search.cropping import quantised
from tests.figures import BLUE, GREEN, PEOPLE, RED, car, files, person
from tests.results.sample import run
from tests.rig.archive import results, select

COLOURS = {"red": RED, "green": GREEN, "blue": BLUE}


class Colours:
    """It counts its pictures."""

    shown = 0

    def of_pictures(self, pictures):
        self.shown += len(pictures)
        shares = [
            [
                (np.abs(own - np.array(colour)).max(axis=2) < 50).mean()
                for colour in COLOURS.values()
            ]
            for own in pictures
        ]
        vectors = np.column_stack([shares, np.full(len(pictures), 0.02)]).astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def of_text(self, text):
        return np.array([*(name in text for name in COLOURS), 0], np.float32)


@pytest.fixture
def model(monkeypatch):
    def prepare(name, purpose):
        return search_models.SearchModel(name or "usual", "", f"{name or 'usual'}0")

    monkeypatch.setattr(search_models, "prepare", prepare)
    monkeypatch.setattr(search_models, "load", lambda *_, own=Colours(): own)  # noqa: B008
    return search_models.load()


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    files(folder, 80, 40, person(5, 13), car(25, 31), person(50, 58, shade=GREEN))
    files(folder, 40, 40, person(20, 28, shade=GREEN), camera="<b>yard")
    return folder


@pytest.fixture
def scan(run_scan, videos, tmp_path, model):
    def inline(*options, source=videos, config=""):
        done = run_scan(source, tmp_path / "out", *options, config=config, inline=True)
        assert done.status == 0, done.stderr
        return done.stderr

    return inline


@pytest.fixture
def search(tmp_path):
    def found(*arguments):
        result = run("search", tmp_path / "out", "--format", "json", *arguments)
        return json.loads(result.stdout), result.stderr

    return found


def places(events):
    return [(event["camera"], round(event["start_s"] / 5) * 5) for event in events]


@pytest.mark.parametrize("options", [(), PEOPLE, (*PEOPLE, "--tracks")])
def test_words_pictures_and_events_find_their_like(scan, search, tmp_path, model, options):
    scan("--searchable", *options)
    events, messages = search("somebody in red")
    assert places(events[:1]) == [("gate", 5)] and "all of it searchable" in messages
    assert len(events) <= model.shown <= 3 * len(events)
    assert [e["score"] for e in events] == sorted((e["score"] for e in events), reverse=True)
    cv2.imwrite(str(tmp_path / "green.png"), np.full((9, 9, 3), GREEN, np.uint8))
    greens, _ = search("--like", tmp_path / "green.png", "--top", 2)
    assert sorted(places(greens)) == [("<b>yard", 20), ("gate", 10)]
    assert search("--like", greens[0]["event_id"])[0][0]["event_id"] == greens[1]["event_id"]
    assert places(search("green", "--camera", "gate", "--top", 1)[0]) == [("gate", 10)]


def test_crops_are_added_for_their_own_cost_and_outlive_other_questions(
    scan, search, videos, tmp_path, model
):
    source, out = shutil.copytree(videos, tmp_path / "a"), tmp_path / "out"
    scan(source=source)
    before = results(out)["events"]
    with pytest.raises(UsageError, match=r"none of the chosen footage is searchable \(4 events"):
        search("red")
    assert "only the crops that are missing" in scan("--searchable", source=source / "gate")
    assert "Not searchable: 1 event in 40 s of the 2 min" in search("red")[1]
    scan("--searchable", source=source)
    costs = select(out, "SELECT detector_calls, bytes_read FROM scans ORDER BY started_at")
    assert costs[1]["detector_calls"] == 0 and costs[1]["bytes_read"] < costs[0]["bytes_read"] / 3
    assert results(out)["events"] == before

    shown, ranked, moved = model.shown, places(search("blue")[0]), source.rename(tmp_path / "b")
    scan(source=moved, config="clock_offset_s = 90000")
    compact(ResultsFolder(out), timedelta(0))
    assert places(search("blue")[0]) == ranked
    scan("--searchable", source=moved)
    shutil.rmtree(moved)
    assert places(search("blue")[0]) == ranked and model.shown == shown
    run("dismiss", out, search("blue")[0][0]["event_id"])
    assert places(search("blue")[0]) == ranked[1:]


def test_one_figure_is_found_in_a_long_busy_event(scan, search, tmp_path, model):
    traffic = [car(start_s, start_s + 7) for start_s in range(20, 200, 6)]
    files(tmp_path / "in", 420, 420, *traffic, person(123, 130, shade=GREEN), person(300, 306))
    scan("--searchable", source=tmp_path / "in")
    best, other = search("green")[0]
    assert best["end_s"] - best["start_s"] > 150 and best["score"] > 0.5 > other["score"]
    assert 20 < model.shown < 190


def test_crops_of_another_model_are_not_mixed_in(scan, search, videos, tmp_path):
    scan("--searchable")
    scan("--searchable", source=videos / "<b>yard", config='search_model = "other"')
    (tmp_path / "usual.toml").write_text('search_model = "usual"')
    events, messages = search("green", "--config", tmp_path / "usual.toml")
    assert len(events) == 3 and "Not searchable: 1 event" in messages
    with pytest.raises(UsageError, match="other is not the model that made these crops"):
        search("green", "--config", tmp_path / "settings.toml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "give either a text"),
        (("red", "--like", "a.png"), "give either a text"),
        (("--like", "nowhere.png"), "expected a picture's file"),
        (("--like", __file__), "is not a picture"),
        (("--like", "e0000000000000"), "has no event"),
        (("red", "--to", __file__), "left alone"),
    ],
)
def test_mistakes_are_named(scan, search, arguments, message):
    scan("--searchable")
    with pytest.raises(UsageError, match=message):
        search(*arguments)


def test_a_byte_for_each_number_keeps_the_scores():
    vectors = np.random.default_rng(0).standard_t(4, (200, 768))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = map(quantised, vectors)
    stored = np.array([np.frombuffer(row["embedding"], np.int8) * row["scale"] for row in rows])
    assert np.abs(stored @ vectors[0] - vectors @ vectors[0]).max() < 0.004


@pytest.mark.browser
def test_the_page_shows_the_crops_by_itself(scan, search, tmp_path, show):
    scan("--searchable")
    search("<b>green", "--to", tmp_path / "found.html", "--tz", "Europe/Paris")
    shutil.rmtree(tmp_path / "out")
    page = show(tmp_path / "found.html")
    assert page.inner_text("h1") == "Search: <b>green" and not page.locator("b").count()
    assert "09:00:" in page.locator("figcaption").first.inner_text()
    shots = (np.frombuffer(own.screenshot(), np.uint8) for own in page.locator("img").all())
    scores = Colours().of_pictures([cv2.imdecode(shot, 1)[..., ::-1] for shot in shots])[:, 1]
    assert (scores > 0.5).tolist() == [True, True, False, False]
