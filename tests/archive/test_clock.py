from datetime import UTC, datetime

import pytest

from dpa.archive.clock import from_metadata
from dpa.settings import CameraSettings

PARIS_FAST_CLOCK = CameraSettings(timezone="Europe/Paris", clock_offset_s=-60)


@pytest.mark.parametrize(
    "tag", ["2026-12-01T08:01:00.000000Z", "2026-12-01 09:01:00", "2026-12-01T10:01:00+0200"]
)
def test_the_zone_applies_only_to_tags_without_one(tag):
    assert from_metadata(tag, PARIS_FAST_CLOCK) == datetime(2026, 12, 1, 8, tzinfo=UTC)


@pytest.mark.parametrize(
    "tag", [None, "", "soon", "2026-12-01", "1904-01-01T00:00:00Z", "1970-01-01T00:00:07Z"]
)
def test_an_unknown_time_stays_unknown(tag):
    assert from_metadata(tag, PARIS_FAST_CLOCK) is None
