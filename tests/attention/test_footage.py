import pytest

from dpa.attention.focus import NEIGHBOUR_S, find_focus
from dpa.video.access import open_video
from tests.attention.labelled import object_masks, score


@pytest.mark.parametrize("clip", ["park.mp4", "campus.avi"])
def test_the_focus_lies_on_labelled_people(footage, clip):
    """Every eighth frame; tests/benchmarks/attention.py scores them all."""
    with open_video(footage / "clips" / clip) as video:
        times_s = video.index.times_s
        step = round(NEIGHBOUR_S / times_s[1])
        tried = range(step, len(times_s), 8)
        pictures = dict(video.pictures([*tried, *(n - step for n in tried)], 77_000))
    foci = {n: find_focus(pictures[n], pictures[n - step], -times_s[step]) for n in tried}
    result = score(foci, object_masks(footage, clip))
    assert result.near >= 0.9
    assert result.median_area < 0.25
    if clip == "park.mp4":
        assert result.silent >= 0.95
