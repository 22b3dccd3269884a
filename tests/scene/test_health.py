"""When a camera cannot see, and when it only looks that way."""

import cv2
import numpy as np
import pytest

from tests.rig.archive import select
from tests.scene.drawn import (
    COLUMNS,
    ROWS,
    SIZE,
    between,
    dimmed,
    film,
    infrared,
    record,
    spans_in,
    walking,
)


def black_with_a_clock(picture, time_s):
    black = np.zeros(picture.shape, np.uint8)
    return cv2.putText(black, f"08:00:{time_s:02.0f}", (200, 14), 0, 0.5, (255, 255, 255))


def cloth(picture, time_s):
    return (30 + 10 * np.sin(COLUMNS / 40 + ROWS / 70))[..., None] * (1, 0.8, 0.6)


def sprayed(picture, time_s):
    paint = np.minimum(2 * np.exp(-(((COLUMNS - 160) / 150) ** 4)), 1)[..., None]
    return (1 - paint) * picture + paint * (150, 30, 40)


def unfocused(picture, time_s):
    return cv2.GaussianBlur(picture, (0, 0), 6)


def knocked(picture, time_s):
    move = np.array([[1.0, 0, 14], [0, 1, 32]])
    return cv2.warpAffine(picture, move, SIZE, borderMode=cv2.BORDER_REFLECT)


def approx(*spans, within_s=2.1):
    return pytest.approx(np.reshape(spans, (-1, 2)), abs=within_s)


@pytest.fixture
def scan(run_scan, tmp_path):
    def scan(*files, config=""):
        paths = [record(tmp_path / "in", *file) for file in files]
        return paths, run_scan(tmp_path / "in", tmp_path / "out", config=config).stderr

    return scan


@pytest.mark.parametrize("lost", [black_with_a_clock, cloth, sprayed, unfocused])
def test_a_lost_view_is_blind_and_not_covered_until_it_returns(scan, tmp_path, lost):
    out, first = tmp_path / "out", film(40, walking(4, 10), between(20, 40, lost))
    (a,), summary = scan((0, first))
    (b, c), _ = scan((40, film(20, lost)), (60, film(30, between(0, 12, lost), walking(20, 26))))
    for path, span in ((a, (20, 40)), (b, (0, 20)), (c, (0, 12))):
        assert spans_in(out, path, "outages", "blind") == approx(span)
    assert [spans_in(out, path) for path in (a, b, c)] == [approx(4, 10), approx(), approx(20, 26)]
    assert len(select(out, "FROM outages")) == 3
    covered = [row["covered_s"] for row in select(out, "FROM videos ORDER BY uri")]
    assert covered == pytest.approx([20, 0, 18], abs=2)
    assert "camera gate could not see for" in summary


def test_a_stuck_picture_is_frozen_and_whoever_is_in_it_no_event(scan, tmp_path):
    out, first = tmp_path / "out", film(50, walking(16, 24), stuck=(20, 50), noise=1.5)
    (a, b, c), summary = scan(
        (0, first), *((50 + 20 * n, film(20, stuck=(0, 20), noise=1.5)) for n in (0, 1))
    )
    found = [spans_in(out, path, "outages", "frozen") for path in (a, b, c)]
    whole = approx(0, 20, within_s=6)  # the encoder settles over its first keyframes
    assert found == [approx(20, 50), whole, whole]
    assert spans_in(out, a) == approx(16, 20)
    assert "frozen picture" in summary


@pytest.mark.parametrize("knock_s", [15, 30], ids=["within a file", "between files"])
def test_a_knocked_camera_is_moved_once_and_learns_its_new_view(scan, tmp_path, knock_s):
    files = [(0, film(30, between(knock_s, 30, knocked)))]
    files += [(30 * n, film(30, knocked, walking(10, 16), take=n)) for n in (1, 2)]
    paths, summary = scan(*files)
    [outage] = select(tmp_path / "out", "FROM outages")
    assert (outage["kind"], outage["started_at"].second) == ("moved", pytest.approx(knock_s, abs=2))
    found = [spans_in(tmp_path / "out", path) for path in paths]
    assert found == [approx(), approx(10, 16), approx(10, 16)]
    assert "regions may be off" in summary


@pytest.mark.parametrize(
    "later",
    [film(30, dimmed(0.12), noise=2), film(30, between(10, 30, infrared)), film(30, noise=1)],
    ids=["dark night", "infrared switch", "still room"],
)
def test_these_are_no_outage(scan, tmp_path, later):
    _, summary = scan((0, film(30)), (30, later))
    assert not select(tmp_path / "out", "FROM outages")
    assert "Watched 100%" in summary and "could not see" not in summary


def test_a_blind_video_replaces_an_earlier_result_and_is_not_read_again(scan, tmp_path):
    scan((0, film(20, walking(4, 10))))
    (path,), _ = scan((0, film(22, cloth)))
    assert spans_in(tmp_path / "out", path) == approx()
    assert "Nothing to scan" in scan()[1]
    scan(config="merge_gap_s = 3")
    assert select(tmp_path / "out", "FROM scans ORDER BY started_at")[-1]["frames_decoded"] == 0
    assert spans_in(tmp_path / "out", path, "outages", "blind") == approx(0, 22)
