"""Default scans of real footage, when it is there."""

import csv

import numpy as np
import pytest

from dpa.errors import VideoError
from tests.run.inline import scan_rows


def truth(table, name):
    with table.open() as file:
        rows = [row for row in csv.DictReader(file) if row["uri"].endswith(f"/{name}")]
    return np.array([(float(row["start_s"]), float(row["end_s"])) for row in rows])


def outcome(path):
    rows = scan_rows(path)
    spans = np.array([(event["start_s"], event["end_s"]) for event in rows["events"]])
    return rows["videos"][0], spans


@pytest.mark.parametrize("folder", ["clips", "variations/same"])
def test_every_event_is_found_within_a_second(footage, folder):
    table = footage / folder.split("/")[0] / "truth.csv"
    for path in sorted(set((footage / folder).iterdir()) - {table}):
        video, spans = outcome(path)
        assert video["status"] == "ok", path.name
        assert spans == pytest.approx(truth(table, path.name), abs=1), path.name


def test_light_noise_and_clocks_make_no_event(footage):
    for path in [*footage.glob("variations/quiet/*"), footage / "awkward/brightness-change.avi"]:
        assert not len(outcome(path)[1]), path.name


def test_awkward_files_scan_and_only_the_damaged_are_partial(footage):
    statuses = {path.name: outcome(path)[0]["status"] for path in footage.glob("awkward/*")}
    partial = {name for name, status in statuses.items() if status != "ok"}
    assert partial == {"annex-b.mp4", "no-initial-keyframe.ts"}


def test_broken_files_give_what_they_hold_or_a_reason(footage):
    broken = footage / "variations/broken"
    video, spans = outcome(broken / "hole.mp4")
    assert video["status"] == "partial"
    assert spans[[0, -1]] == pytest.approx(np.array([(4.32, 8.64), (25.28, 27.84)]), abs=1)
    video, spans = outcome(broken / "power-cut.ts")
    assert (video["status"], len(spans)) == ("ok", 2)
    for name in ("audio-only", "empty", "error-page", "no-index", "playlist"):
        with pytest.raises(VideoError):
            scan_rows(broken / f"{name}.mp4")
