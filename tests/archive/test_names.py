from datetime import datetime, timedelta

import pytest

from dpa.archive.names import read_name
from dpa.archive.pattern import PathPattern
from dpa.errors import UsageError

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
    ("gate/2026-12-01T08_00_00+00_00.mp4", "gate", f"{EIGHT}Z"),
    ("gate/2026-12-01T08_00_00-05_00.mp4", "gate", f"{EIGHT}-05:00"),
    ("gate/2026-12-01T08-00-00+05-30.mp4", "gate", f"{EIGHT}+05:30"),
    ("gate/2026-12-01T08:00:00+01.mp4", "gate", f"{EIGHT}+01:00"),
    ("a/Gate (1a2b) - 2026-12-01 - 08.00.00-0700.mp4", "Gate (1a2b)", f"{EIGHT}-07:00"),
    ("gate/2026-12-01 08.00.00 GMT-7.mp4", "gate", f"{EIGHT}-07:00"),
    ("gate/2026-12-01 8.00.00 p.m. PST.mp4", "gate", "2026-12-01T20:00-08:00"),
    ("gate/2026-12-01 08.00.00 CST.mp4", "gate", EIGHT),
    ("gate/2026-12-01T08:00:00-08:30:00.mp4", "gate", EIGHT),
    ("gate/2026-12-1_8-00-00.mp4", "gate", EIGHT),
    ("gate/2026Y12M01D08H00M00S.mp4", "gate", EIGHT),
    ("gate/2026年12月01日08时00分00秒.mp4", "gate", EIGHT),
    ("gate/record/2026Y12M01D08H/05M46S14.mp4", "gate", "2026-12-01T08:05:46"),
    ("a/Gate 01-Dec-2026 08.00.00.mp4", "Gate", EIGHT),
    ("a/Gate December 1, 2026 at 8.00 AM.mp4", "Gate", EIGHT),
    ("a/Gate_2026-Sep-03_080000.mp4", "Gate", "2026-09-03T08:00"),
    ("a/Gate - 11-23-2026, 12.15.40am.mp4", "Gate", "2026-11-23T00:15:40"),
    ("gate/23.11.2026_081015.mp4", "gate", "2026-11-23T08:10:15"),
    ("gate/23112026_080000.mp4", "gate", "2026-11-23T08:00"),
    ("gate/01-01-2026 08.00.00.mp4", "gate", "2026-01-01T08:00"),
    ("gate/23-11-2026/08-00-00.mp4", "gate", "2026-11-23T08:00"),
    ("gate/26-12-01_08-00-00.mp4", "gate", EIGHT),
    ("gate/261201/261201_080000_080014.mp4", "gate", EIGHT),
    ("gate/20261201/record000/A261201_080000_080014.264", "gate", EIGHT),
    ("a/Gate_261201080000.mp4", "Gate", EIGHT),
    ("a/Gate_23112026080000.mp4", "Gate", "2026-11-23T08:00"),
    ("a/Gate_11-23-2026,_9.21.12pm_-_11-23-2026,_9.22.12pm.mp4", "Gate", "2026-11-23T21:21:12"),
    ("gate/event_411/20261201_080000.mp4", "gate", EIGHT),
    ("gate/261201/080000.mp4", "gate", EIGHT),
    ("gate/26-12/26-12-15/08-00-00_001.mp4", "gate", "2026-12-15T08:00Z"),
    ("gate/0-103-20261201080000.mkv", "gate", EIGHT),
    ("usb/NVR_ch1_sub_20261201080000_20261201081000.dav", "NVR_ch1", EIGHT),
    ("site/101/20261201T080000Z.mp4", "101", f"{EIGHT}Z"),
    ("events/2/2026-12-01/412/412-video.mp4", "2", None),
    ("events/2/2026-12-01/123456/123456-video.mp4", "2", None),
    ("events/2/26/12/01/08/00/00/412-video.mp4", "2", EIGHT),
    ("ridge/DCIM/101EK113/IMAG0001.MP4", "ridge", None),
    ("ridge/100MEDIA/IMAG0001.MP4", "ridge", None),
    ("gate/23-11-26_08-00-00.mp4", "gate", None),
    ("gate/000123_000456.mp4", "gate", None),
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
    assert name.usual_camera == camera
    found = name.stamp and name.stamp.start.isoformat()
    assert found == (time and datetime.fromisoformat(time).isoformat())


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
    pattern = PathPattern(
        r"(?P<camera>\w+) (?P<day>\d\d)-(?P<month>\d\d)-(?P<year>\d\d) (?P<hour>\d\d)h"
    )
    name = read_name("/a/yard 01-02-26 08h.mp4", pattern)
    assert (name.usual_camera, name.time_source) == ("yard", "pattern")
    assert name.stamp.start == datetime(2026, 2, 1, 8)
    impossible = read_name("/a/yard 01-13-26 08h.mp4", pattern)
    assert impossible.stamp is None
    assert not impossible.fits_pattern


def test_a_pattern_for_the_time_alone_keeps_the_folder_as_camera():
    pattern = PathPattern(r"(?P<day>\d\d)-(?P<month>\d\d)-(?P<year>\d{4}) (?P<hour>\d\d)")
    assert read_name("/a/gate/Front 01-02-2026 08.00.mp4", pattern).usual_camera == "gate"


def test_what_a_pattern_leaves_out_comes_from_the_name():
    name = read_name("/a/depot/ch01_20261201080000.mp4", PathPattern(r"/a/(?P<site>[^/]+)/"))
    assert (name.usual_camera, name.time_source) == ("depot-ch01", "path")


def test_a_pattern_that_backtracks_is_stopped_and_named(monkeypatch):
    monkeypatch.setattr("dpa.archive.pattern._PATIENCE_S", 0.05)
    with pytest.raises(UsageError, match="path_pattern takes too long on /aaa"):
        read_name(f"/{'a' * 60}!b.mp4", PathPattern(r"(?P<camera>(a|aa)+)+b"))
