import numpy as np
import pytest

from dpa.detectors.counting import keep_boxes
from dpa.detectors.interface import Frame
from dpa.detectors.labels import LabelsDetector, read_labels
from dpa.errors import UsageError
from dpa.settings import CameraSettings

HEADER = "uri,start_s,end_s,label\n"
VIDEO = "s3://bucket/gate/a.mp4"


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "truth.csv").write_bytes(text.encode(encoding))
        return read_labels(tmp_path / "truth.csv")

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}gate/a.mp4,65.5,1300.25,person",
        "\ufeffURI,Start_S,END_S,Label\r\n\r\n,,,\r\ngate/a.mp4,65.5,1300.25,Person\r\n",
        "Gate, week 49\n\nuri;start_s;end_s;label\ngate/a.mp4;65,500;1.300,25;person\n",
        "File\tEnd (s)\tStart (s)\tNote\n./gate/a.mp4\t21:40.25\t00:01:05.5\tseen twice\n",
        f'{HEADER}gate\\a.mp4, "65,5", "00:21:40,25", person',
        f"{HEADER}C:\\Footage\\gate\\a.mp4,65.5,1300.25,person\nC:\\Footage\\yard\\a.mp4,1,2,person",
        f"{HEADER}{VIDEO},65.5,900,person\n{HEADER}a.mp4,800,1300.25,person",
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text).spans(VIDEO, "person") == [(65.5, 1300.25)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("uri,start_s\na.mp4,1", "no header row"),
        ("uri,start_s,end_s,end_s\n", "line 1: more than one column could be end_s"),
        (f"{HEADER}\na.mp4,soon,2,car", "line 3: start_s is 'soon'"),
        (f"{HEADER}a.mp4,1,nan,car", "line 2: end_s is 'nan'"),
        (f"{HEADER}a.mp4,-1,2,car", "line 2: start_s"),
        (f"{HEADER}a.mp4,5,2,car", "line 2: end_s 2 is before"),
        (f"{HEADER}a.mp4,1,5,2,5,car", "line 2: more cells"),
        (f'{HEADER}a.mp4,1,"1,234",car', "line 2: end_s 1,234 could be thousands"),
        ("uri;start_s;end_s\na.mp4;0,5;1.234", "line 2: end_s 1.234 could be thousands"),
        (f'{HEADER}a.mp4,1,2,"car\nb.mp4,3,4,car', "line 3"),
        (f"{HEADER},1,2,car", "line 2: uri is empty"),
    ],
)
def test_a_doubtful_file_is_refused_by_line(read, text, words):
    with pytest.raises(UsageError, match=words):
        read(text)


@pytest.mark.parametrize("total", ["Total,,1234,", ",,TOTAL:,3", "Grand Total (2 rows),1,2,"])
def test_a_closing_total_is_no_label(read, total):
    assert read(f"{HEADER}a.mp4,1,2,car\n\n{total}\n").spans(VIDEO, "car") == [(1, 2)]


def test_other_encodings_are_refused(read):
    with pytest.raises(UsageError, match="UTF-8"):
        read(f"{HEADER}entrée.mp4,1,2,car", "cp1252")


def test_rows_match_whole_path_parts_and_one_video_each(read):
    labels = read(f"{HEADER}gate/a.mp4,1,2,car")
    labels.require_match([VIDEO, "/unlabelled.mp4"])
    with pytest.raises(UsageError, match="names none of the videos"):
        labels.require_match(["/backgate/a.mp4"])
    with pytest.raises(UsageError, match=r"line 2: gate/a\.mp4 could be"):
        labels.require_match(["/depot/gate/a.mp4", "/shop/gate/a.mp4"])


def test_the_detector_answers_for_each_class(read):
    labels = read(f"{HEADER}a.mp4,1,3,car\na.mp4,2,4,person")
    frames = [Frame(np.zeros((1, 1, 3), np.uint8), VIDEO, time_s) for time_s in range(5)]
    found = LabelsDetector(labels).detect(frames)
    answers = [keep_boxes(boxes, ("car", "motion"), CameraSettings(), 0.5) for boxes in found]
    assert [[box.label for box in boxes] for boxes in answers] == [
        [],
        ["car", "motion"],
        ["car", "motion"],
        ["motion"],
        [],
    ]
