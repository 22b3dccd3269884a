import re
from datetime import datetime, timedelta

import pytest

from dpa.archive.names import read_name

EIGHT = "2026-12-01T08:00:00"
LAYOUTS = [
    ("gate/20261201T080000Z.mp4", "gate", f"{EIGHT}Z"),
    ("gate/20261201T080000+0100.mp4", "gate", f"{EIGHT}+01:00"),
    ("gate/2026-12-01T08:00:00.250-05:00.mkv", "gate", f"{EIGHT}.25-05:00"),
    ("gate/20261201-080000-0100.mp4", "gate", EIGHT),
    ("gate/20261201T080000-0001.mp4", "gate", EIGHT),
    ("gate/2026-12-01_08-00-00_UTC.ts", "gate", f"{EIGHT}Z"),
    ("gate/2026-12-01_08-00-00.mp4", "gate", EIGHT),
    ("gate/2026_12_01_08_00_00.mp4", "gate", EIGHT),
    ("gate/2026-12-01 08h00m00s.mp4", "gate", EIGHT),
    ("gate/2026-12-01_08-00.mp4", "gate", EIGHT),
    ("gate/2026-12-01_0800.mp4", "gate", EIGHT),
    ("gate/202612010800.mp4", "gate", EIGHT),
    ("gate/2026120108.mp4", "gate", EIGHT),
    ("gate/2026-12-01 at 8.00.00 PM.mov", "gate", "2026-12-01T20:00"),
    ("gate/2026-12-01 12.30.00 AM.mov", "gate", "2026-12-01T00:30"),
    ("gate/2026-12-01_08-00-00_zone.mp4", "gate", EIGHT),
    ("gate/out-20261201-080000.mp4", "gate", EIGHT),
    ("gate/VID_20261201_080000.mp4", "gate", EIGHT),
    ("gate/seg0042_20261201-080000.mp4", "gate", EIGHT),
    ("nvr/gate_out_20261201-080000.mp4", "gate_out", EIGHT),
    ("gate/17-20261201080000.mkv", "gate", EIGHT),
    ("gate/1796112000.mp4", "gate", f"{EIGHT}Z"),
    ("gate/1796112000500.mp4", "gate", f"{EIGHT}.5Z"),
    ("clips/front_door-1796112000.25-ab12cd.mp4", "front_door", f"{EIGHT}.25Z"),
    ("nvr/ch01_20261201080000.mp4", "ch01", EIGHT),
    ("nvr/20261201080000_ch02.mp4", "ch02", EIGHT),
    ("nvr/192.0.2.64_01_20261201080000123.mp4", "192.0.2.64_01", f"{EIGHT}.123"),
    ("usb/NVR_ch1_main_20261201080000_20261201081000.dav", "NVR_ch1", EIGHT),
    ("gate/2026-12-01/001/dav/08/08.00.00-08.05.00[M][0@0][0].dav", "gate", EIGHT),
    ("nvr/2026-12-01/002/dav/08/08.00.00-08.05.00[R][0@0][0].dav", "nvr_002", EIGHT),
    ("ftp/2026/12/01/Front Door_00_20261201080000.mp4", "Front Door_00", EIGHT),
    ("gate/Mp4Record/2026-12-01/RecM01_20261201_080000_080500_6D28808_1A4.mp4", "gate", EIGHT),
    ("gate/Mp4Record/2026-12-01/RecS02_DST20261201_080000_080500_6D2_1A4.mp4", "gate", EIGHT),
    ("BlueIris/Cam1.20261201_080000Z.mp4", "Cam1", f"{EIGHT}Z"),
    ("Gate/20261201AM/Gate-20261201-080000-1796112000123-1.mp4", "Gate", EIGHT),
    ("recordings/2026-12-01/08/gate/00.00.mp4", "gate", f"{EIGHT}Z"),
    ("recordings/2026-12-01/08/12/15.30.mp4", "12", "2026-12-01T08:15:30Z"),
    ("recordings/2026-12/01/08/gate/15.30.mp4", "gate", "2026-12-01T08:15:30"),
    ("gate/2026-12-01/08-00-00.mp4", "gate", EIGHT),
    ("gate/2026-12-01/08-15.mp4", "gate", "2026-12-01T08:15"),
    ("gate/2026/12/01/080000.mp4", "gate", EIGHT),
    ("gate/2026/12/01/08/15.30.mp4", "gate", "2026-12-01T08:15:30"),
    ("2026-12-01/gate/080000.mp4", "gate", EIGHT),
    ("nvr/2026-12-01/yard_080000.mp4", "yard", EIGHT),
    ("nvr/2026-12-01/ch01_080000.mp4", "ch01", EIGHT),
    ("gate/record/20261201/08/15.mp4", "gate", "2026-12-01T08:15"),
    ("gate/2026Y12M01D08H/15M30S.mp4", "gate", "2026-12-01T08:15:30"),
    ("camera=gate/year=2026/month=12/day=01/080000.mp4", "gate", EIGHT),
    ("backup/2027-01-05/gate/2026-12-01/080000.mp4", "gate", EIGHT),
    ("site/01/20261201T080000Z.mp4", "01", f"{EIGHT}Z"),
    ("门口/20261201T080000Z.MKV", "门口", f"{EIGHT}Z"),
    ("nvr/ch01_00000000123000000.mp4", "ch01", None),
    ("gate/clip.mp4", "gate", None),
    ("gate/out000123.mp4", "gate", None),
    ("gate/2026-12-01/clip.mp4", "gate", None),
    ("gate/2026-12-01.mp4", "gate", None),
    ("gate/20261201_0001.mp4", "gate", None),
    ("gate/01-02-2026 08.00.00.mp4", "gate", None),
    ("gate/20260231T080000Z.mp4", "gate", None),
]


@pytest.mark.parametrize("root", ["/mnt/archive", "s3://bucket"])
@pytest.mark.parametrize(("path", "camera", "time"), LAYOUTS)
def test_common_recorders_names(root, path, camera, time):
    name = read_name(f"{root}/{path}")
    assert name.camera == camera
    found = name.stamp and name.stamp.start.isoformat()
    assert found == (time and datetime.fromisoformat(time).isoformat())
    assert name.time_source == (time and "path")


@pytest.mark.parametrize(
    ("path", "minutes"),
    [
        ("/a/NVR_ch1_main_20261201235500_20261202000500.dav", 10),
        ("/a/2026-12-01/001/dav/08/08.00.00-08.05.00[M][0@0][0].dav", 5),
        ("/a/20261201_080000_000001.mp4", None),
    ],
)
def test_a_name_may_give_the_end_too(path, minutes):
    assert read_name(path).stamp.length == (minutes and timedelta(minutes=minutes))


def test_a_pattern_reads_day_first_names():
    pattern = re.compile(
        r"(?P<camera>\w+) (?P<day>\d\d)-(?P<month>\d\d)-(?P<year>\d\d) (?P<hour>\d\d)h"
    )
    name = read_name("/a/yard 01-02-26 08h.mp4", pattern)
    assert (name.camera, name.time_source) == ("yard", "pattern")
    assert name.stamp.start == datetime(2026, 2, 1, 8)
    impossible = read_name("/a/yard 01-13-26 08h.mp4", pattern)
    assert impossible.stamp is None
    assert not impossible.fits_pattern


def test_what_a_pattern_leaves_out_comes_from_the_name():
    name = read_name("/a/depot/ch01_20261201080000.mp4", re.compile(r"/a/(?P<site>[^/]+)/"))
    assert (name.camera, name.time_source) == ("depot-ch01", "path")
