import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from dpa.errors import UsageError
from tests.results.sample import at, commit, failed, rows, run, tracked_video, video


def counts(folder, *options):
    done = run("counts", folder.uri, "--format", "json", *options)
    return json.loads(done.stdout), done.stderr


def column(found, name, measure="tracks"):
    return [row[name] for row in found if row["measure"] == measure]


def test_a_stay_across_midnight_is_one_row_under_its_first_date(filled):
    for view in ("tracks", "visits"):
        sql = f"SELECT uri, start_s, end_s, duration_s, dt FROM {view} WHERE track_id = 'late'"
        assert rows(filled.uri, sql) == [("/archive/gate/1.mp4", 55, 66.25, 11.25, "2026-12-01")]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata", "Europe/Paris", "Australia/Lord_Howe"])
@pytest.mark.parametrize("by", ["hour", "day"])
def test_counts_agree_with_a_plain_tally_in_any_zone(folder, zone, by):
    rng = np.random.default_rng(0)
    # Around the nights on which Lord Howe and then Paris change their clocks.
    first = datetime(2026, 10, 24 if zone == "Europe/Paris" else 3, tzinfo=UTC)
    starts = [
        first + timedelta(minutes=int(n)) for n in np.sort(rng.choice(2880, 60, replace=False))
    ]
    commit(
        folder,
        *(tracked_video(f"gate/{n}", time, (f"t{n}", 10, 40)) for n, time in enumerate(starts)),
    )
    found, _ = counts(folder, "--by", by, "--tz", zone)
    local = [time.astimezone(ZoneInfo(zone)) for time in starts]
    form = "%Y-%m-%d" if by == "day" else "%Y-%m-%dT%H%z"
    tally = Counter(time.strftime(form) for time in local)
    periods = [datetime.fromisoformat(text).strftime(form) for text in column(found, "period")]
    assert len(set(periods)) == len(periods) and set(periods) >= set(tally)
    assert column(found, "count") == column(found, "count", "visits") == [tally[p] for p in periods]
    assert column(found, "seconds", "visits") == [30 * tally[period] for period in periods]
    assert column(found, "count", "crossings") == [n for p in periods for n in (tally[p], 0)]
    assert by == "day" or 0 in column(found, "count")


def test_a_stay_is_counted_once_and_its_time_where_it_was_spent(filled):
    found, _ = counts(filled, "--camera", "gate")
    assert column(found, "count", "visits") == [2, 0]
    assert column(found, "seconds", "visits") == [15, 6.3]


def test_only_what_was_tracked_and_seen_is_watched(folder):
    blind = tracked_video("gate/2", at("01T09:00"), duration_s=3600, covered_s=2700)
    key = {name: blind["videos"][0][name] for name in ("uri", "camera", "find")}
    blind["timeline"] = [key | {"start_s": 0, "end_s": 900, "readable": False, "outage": "blind"}]
    commit(
        folder,
        tracked_video("gate/1", at("01T08:00"), duration_s=1800, covered_s=1800),
        blind,
        video("gate/3", at("01T10:00"), duration_s=3600, covered_s=3600),
        failed("gate/4", at("01T11:00")),
        tracked_video(
            "gate/5", at("01T12:00"), places='{"lines": {}, "zones": {}}', duration_s=3600
        ),
    )
    found, warnings = counts(folder)
    assert column(found, "watched") == [0.5, 0.75, 0, 0, 1]
    assert column(found, "watched", "visits") == [0.5, 0.75, 0, 0, 0]
    assert all(
        words in warnings for words in ("1 video scanned without --tracks", "1 failed video")
    )
    assert column(counts(folder, "--by", "all")[0], "watched") == [0.45]
    assert column(counts(folder, "--hours", "08:15-09:30")[0], "watched") == [0.3333, 0.5]


def test_footage_of_unknown_time_has_a_period_of_its_own(filled):
    for by, period in (("hour", "unknown"), ("all", "all")):
        found, _ = counts(filled, "--camera", "yard", "--by", by)
        assert [column(found, name) for name in ("period", "count", "watched")] == [
            [period],
            [2],
            [1],
        ]


def test_results_without_tracks_give_no_zeros(folder):
    commit(folder, video("gate/1", at("01T08:00"), (1, 2)))
    assert counts(folder) == (
        [],
        "warning: nothing is counted in 1 video scanned without --tracks\n",
    )


def test_a_wild_clock_is_refused_by_the_hour(folder):
    times = datetime(1980, 1, 1, tzinfo=UTC), at("01T08:00")
    commit(folder, *(tracked_video(f"gate/{n}", time) for n, time in enumerate(times)))
    with pytest.raises(UsageError, match="from 1980-01-01 to 2026-12-01"):
        counts(folder)
