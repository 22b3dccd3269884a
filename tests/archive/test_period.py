import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from dpa.archive.period import Period
from dpa.errors import UsageError


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def test_the_default_lets_everything_through():
    period = Period.parse()
    span = utc("2026-12-01T08:00"), utc("2026-12-01T09:00")
    assert not period.is_timed
    assert period.has_camera("gate")
    assert period.windows(*span) == [span]


def test_dates_are_whole_days_in_the_zone():
    period = Period.parse(["gate"], "2026-10-25", "2026-10-25", tz="Europe/Paris")
    assert (period.since, period.until) == (utc("2026-10-24T22:00"), utc("2026-10-25T23:00"))
    assert not period.has_camera("yard")


@pytest.mark.parametrize(
    "text",
    ["2026-12-01 9:00", "2026-12-01T09:00:00", "20261201T080000Z", "2026-12-01T03:00-05:00"],
)
def test_a_time_is_local_unless_it_says_otherwise(text):
    assert Period.parse(since=text, tz="Europe/Paris").since == utc("2026-12-01T08:00")


def test_an_age_counts_back_from_now():
    before = datetime.now(UTC)
    since = Period.parse(since="36h").since
    assert before <= since + timedelta(hours=36) <= datetime.now(UTC)


def test_spans_are_half_open_and_an_empty_one_is_an_instant():
    period = Period.parse(since="2026-12-01T08:00", until="2026-12-01T09:00")
    assert not period.overlaps(utc("2026-12-01T07:00"), period.since)
    assert period.overlaps(period.since, period.since)
    assert not period.overlaps(period.until, period.until)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"since": "01/02/2026"}, "--since '01/02/2026': expected"),
        ({"since": "2026-12-01 08-30"}, "--since"),
        ({"since": "99999999999d"}, "--since"),
        ({"until": "2026-02-30"}, "--until"),
        ({"until": ""}, "--until"),
        ({"since": "2026-12-02", "until": "2026-12-01"}, "is not before"),
        ({"since": "2026-10-25T02:30", "tz": "Europe/Paris"}, r"twice.*02:30:00\+01:00"),
        ({"hours": "22:00"}, "--hours"),
        ({"hours": "22:00-25:00"}, "--hours"),
        ({"hours": "6-06:00"}, "starts when it ends"),
        ({"tz": "europe/pariss"}, "did you mean Europe/Paris"),
    ],
)
def test_bad_values_are_named(options, words):
    with pytest.raises(UsageError, match=words):
        Period.parse(**options)


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Paris", "2026-03-28"),
        ("Europe/Paris", "2026-10-24"),
        ("America/Santiago", "2026-09-05"),
        ("Australia/Lord_Howe", "2026-04-03"),
    ],
)
def test_windows_agree_with_reading_the_wall_clock(zone, day):
    rng, quarter = random.Random(0), timedelta(minutes=15)
    instants = [utc(day) + index * quarter for index in range(96 * 3)]
    walls = [instant.astimezone(ZoneInfo(zone)).strftime("%H:%M") for instant in instants]
    for opens, closes in [
        ("00:00", "24:00"),
        *(rng.sample(sorted(set(walls)), 2) for _ in range(60)),
    ]:
        period = Period.parse(hours=f"{opens}-{closes}", tz=zone)
        windows = period.windows(instants[0], instants[-1] + quarter)
        expected = [
            opens <= wall < closes if opens < closes else not closes <= wall < opens
            for wall in walls
        ]
        assert [any(a <= instant < b for a, b in windows) for instant in instants] == expected
        assert sum((b - a) / quarter for a, b in windows) == sum(expected)
        assert all(one[1] < two[0] for one, two in pairwise(windows))
