"""A second question pays only for the difference, and ends as a fresh scan would."""

import shutil

import pytest

from tests.rig.archive import EVENTS, assert_true_events, results, select, write_video

BLOCKS = "--detector", "tests.logging_detector:Blocks"
PERSON, CAR = ("--find", "person", *BLOCKS), ("--find", "car", *BLOCKS)
SPANS = "SELECT uri, find, start_s, end_s, started_at, confidence FROM events ORDER BY ALL"


@pytest.fixture
def scan(run_scan, videos, out, shown_frames):
    def scanned(*options, config="", into=out):
        run = run_scan(videos, into, *options, config=config, inline=True)
        assert run.status == 0, run.stderr
        return run

    return scanned


def last_scan(out):
    return select(out, "FROM scans ORDER BY started_at DESC LIMIT 1")[0]


@pytest.mark.parametrize("options", [(), PERSON, ("--budget", "20%")], ids=str)
@pytest.mark.parametrize(
    "setting", ["clock_offset_s = -86400", "timezone = 'Asia/Tokyo'", "merge_gap_s = 12"]
)
def test_clocks_and_the_merge_gap_read_no_video(
    scan, videos, out, tmp_path, video_reads, shown_frames, options, setting
):
    scan(*options)
    before, frames = results(out), shown_frames()
    video_reads.clear()
    for run in (scan(*options, "--dry-run", config=setting), scan(*options, config=setting)):
        assert f"{setting.split()[0]} changed: only the resolve step" in run.stderr
    assert (video_reads, shown_frames()) == ([], frames)
    assert [last_scan(out)[name] for name in ("bytes_read", "detector_calls", "videos")] == [
        0,
        0,
        6,
    ]
    scan(*options, config=setting, into=tmp_path / "fresh")
    assert results(out) == results(tmp_path / "fresh") != before


@pytest.mark.parametrize("options", [(), PERSON], ids=["motion", "person"])
@pytest.mark.parametrize(
    "setting",
    ["exclude = [[[0, 0], [0.3, 0], [0.2, 1], [0, 1]]]", "max_size = 0.01", "threshold = 1"],
)
def test_limits_ask_only_new_frames_and_give_a_fresh_scans_events(
    scan, out, tmp_path, shown_frames, options, setting
):
    scan(*options)
    first = select(out, SPANS)
    assert f"{setting.split()[0]} changed: the ask step" in scan(*options, config=setting).stderr
    assert len(shown_frames()) == len(set(shown_frames()))
    scan(*options, config=setting, into=tmp_path / "fresh")
    assert select(out, SPANS) == select(tmp_path / "fresh", SPANS) != first
    assert last_scan(out)["detector_calls"] < last_scan(tmp_path / "fresh")["detector_calls"]
    scan(*options)
    assert (select(out, SPANS), last_scan(out)["bytes_read"]) == (first, 0)


def test_a_new_detector_uses_the_index_and_another_class_its_looks(
    scan, out, tmp_path, shown_frames
):
    scan()
    indexes = set(out.rglob("*.index.npz"))
    assert "detector, find changed: the ask step" in scan(*PERSON).stderr
    assert " find changed: the ask step" in scan(*CAR).stderr
    assert set(out.rglob("*.index.npz")) == indexes
    assert len(shown_frames()) == len(set(shown_frames()))
    assert sum(
        run["detector_calls"] for run in select(out, "FROM scans ORDER BY started_at")[1:]
    ) == len(shown_frames())
    scan(*CAR, into=tmp_path / "fresh")
    cars = select(tmp_path / "fresh", SPANS)
    assert len(cars) == 5 and [row for row in select(out, SPANS) if row["find"] == "car"] == cars


@pytest.mark.parametrize("setting", ["min_event_s = 1", "sample_rate = 2", "planner = 'dpa'"])
def test_looks_outlive_a_new_index_or_grid(scan, shown_frames, setting):
    scan(*PERSON)
    step = "ask" if "rate" in setting else "index"
    assert f"the {step} step" in scan(*PERSON, config=setting).stderr
    assert len(shown_frames()) == len(set(shown_frames()))


@pytest.mark.parametrize(("small", "large"), [("8%", "20%"), ("43", "108")])
@pytest.mark.parametrize("planner", ["priced", "uniform"])
def test_a_budget_is_topped_up_and_lowering_it_loses_nothing(
    scan, out, shown_frames, small, large, planner
):
    options, waves = (*PERSON, "--planner", planner, "--budget"), "wave_videos = 4"
    scan(*options, small, config=waves)
    assert 30 < len(shown_frames()) <= 43
    assert "budget changed: the ask step" in scan(*options, large, config=waves).stderr
    frames, topped_up = shown_frames(), results(out)
    assert 60 < len(frames) == len(set(frames)) <= 108
    assert sum(video["detector_calls"] for video in topped_up["videos"]) == len(frames)
    assert "budget is lower" in scan(*options, small).stderr
    scan(*options, large)
    assert (shown_frames(), results(out)) == (frames, topped_up)


def test_a_spent_budget_makes_no_calls_and_starves_no_new_video(scan, videos, out, shown_frames):
    scan(*PERSON)
    frames, events = shown_frames(), select(out, SPANS)
    scan(*PERSON, "--budget", "10")
    assert (shown_frames(), len(select(out, SPANS))) == (frames, len(events))
    write_video(videos / "shed/20261201T090000.mp4", (5, 15))
    scan(*PERSON, "--budget", "8%", config="min_size = 0.001")
    assert select(out, "FROM events WHERE camera = 'shed'")


def test_redo_asks_again_and_keeps_other_detectors_looks(
    scan, pending, videos, out, shown_frames, video_reads
):
    scan(*PERSON)
    scan()
    before, frames, files = select(out, SPANS), shown_frames(), len(list(out.glob("_index/*/*/*")))
    assert pending("--redo") == dict.fromkeys(EVENTS, "redo")
    scan("--redo")
    assert last_scan(out)["bytes_read"] >= sum(path.stat().st_size for path in videos.glob("*/*"))
    assert (select(out, SPANS), len(list(out.glob("_index/*/*/*")))) == (before, files)
    scan(*PERSON, config="merge_gap_s = 2")
    assert shown_frames() == frames
    scan(*PERSON, "--redo")
    assert sorted(shown_frames()) == sorted(2 * frames)


def test_a_lost_index_is_made_again(scan, out):
    scan()
    shutil.rmtree(out / "_index")
    scan(config="merge_gap_s = 2")
    assert_true_events(results(out))


def test_a_long_video_is_asked_again_in_its_parts(run_scan, tmp_path, video_reads):
    def scan(out, config):
        assert not run_scan(tmp_path / "in", tmp_path / out, config=config, inline=True).status

    write_video(tmp_path / "in/gate/20261201T080000.mp4", (50, 75), seconds=180)
    scan("out", "part_s = 60")
    assert len(list(tmp_path.rglob("*.index.npz"))) == 3
    video_reads.clear()
    scan("out", "clock_offset_s = 60")
    assert not video_reads
    [event] = select(tmp_path / "out", "FROM events")
    assert (event["start_s"], event["end_s"]) == pytest.approx((50, 75), abs=0.5)
    assert event["started_at"].minute == 1


def test_a_threshold_can_be_a_flag_or_a_table(scan, out):
    def seconds():
        sql = "SELECT find, sum(end_s - start_s) AS s FROM events GROUP BY 1"
        return {row["find"]: row["s"] for row in select(out, sql)}

    both = "--find", "person,car", *BLOCKS
    scan(*both)
    default = seconds()
    scan(*both, config="[threshold]\ncar = 0.85")
    assert seconds()["person"] == pytest.approx(default["person"], abs=1)
    assert seconds()["car"] < default["car"] - 5
    scan(*both, "--threshold", 0.8, config="[threshold]\ncar = 0.99")
    assert seconds().keys() == {"car"}
    assert "did you mean car?" in scan(*both, "--dry-run", config="[threshold]\ncars = 0.9").stderr
