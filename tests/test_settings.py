import re
from pathlib import Path

import pytest

from dpa.errors import UsageError
from dpa.settings import Budget, S3Settings, Settings, load_settings

ROOT = Path(__file__).parents[1]


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8", **flags):
        (tmp_path / "s.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "s.toml", **flags)

    return from_text


def test_flags_override_the_file_and_cameras_override_the_top_level(load):
    text = 'budget = 200\nfind = "face"\nmin_size = 0.1\n[cameras.gate]\nthreshold = 0.3'
    settings = load(text, find="Truck, car", budget=None)
    assert (settings.find, settings.cap) == (("car", "truck"), Budget(None, 200))
    assert (settings.camera("gate").min_size, settings.camera("gate").threshold) == (0.1, 0.3)
    assert settings.camera("yard").threshold is None


def test_a_path_object_serves_as_a_setting():
    assert load_settings(model=Path("/models/yolo.onnx")).model == "/models/yolo.onnx"


def test_a_file_saved_on_windows(load):
    settings = load("budget = '2.5 %'\r\nmodel = 'C:\\new\\m.onnx'\r\n", "utf-8-sig")
    assert (settings.cap, settings.model) == (Budget(0.025, None), "C:\\new\\m.onnx")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("budgit = 5", "unknown setting budgit; did you mean budget"),
        ("[cameras.gate]\ntimezon = 'UTC'", "cameras.gate.timezon; did you mean timezone"),
        ("[cameras.gate]\nbudget = 5", r"cameras.gate.budget .* above the first \[table\]"),
        ("budget = 0.05", "budget = 0.05: expected a share"),
        ("workers = true", "workers = True"),
        ("min_event_s = 1,5", "line 1"),
        ("min_event_s = nan", "min_event_s"),
        ("planner = 'fast'", "'priced'"),
        ("timezone = 'Europe/Pariss'", "did you mean Europe/Paris"),
        ("include = [[0, 0], [1, 0], [1, 1]]", r"include.*list of polygons"),
        ("exclude = [[[0, 0], [640, 0], [640, 99]]]", "exclude.*fractions"),
        ("exclude = [[[0, 0], [0.5, 0.5], [1, 1]]]", "exclude.*one line"),
        ("max_size = 0.1\n[cameras.a]\nmin_size = 0.2", "cameras.a.min_size is above"),
        ("[cameras.gate.lines]\ndoor = [[0.5, 0]]", "cameras.gate.lines.door.*two \\[x, y\\]"),
        ("lines.door = [[0.5, 0], [0.5, 0]]", "ends are one point"),
        ("lines.door = [[100, 0], [100, 480]]", "fractions of the picture"),
        ("zones = [[[0, 0], [1, 0], [1, 1]]]", "a table of zones"),
        ("labels = [1, 2]", "names of classes"),
        ("path_pattern = '('", "not a regular expression"),
        ("path_pattern = '(?P<cam>.)'", "named camera"),
        ("path_pattern = '(?P<year>.)(?P<hour>.)'", "needs a group for day, month"),
        ('\nmodel = "C:\\Users\\m.onnx"', "line 2.*single quotes"),
        ('model = "C:\\new\\test.onnx"', "model.*single quotes"),
    ],
)
def test_a_mistake_is_named_in_one_line(load, text, words):
    with pytest.raises(UsageError, match=words) as error:
        load(text)
    assert "\n" not in str(error.value)


def test_a_file_that_cannot_be_read(load, tmp_path):
    with pytest.raises(UsageError, match="save it as UTF-8"):
        load("find = 'face'", "utf-16")
    with pytest.raises(UsageError, match="cannot read the settings file"):
        load_settings(tmp_path / "missing.toml")


def test_the_example_works_with_and_without_its_commented_settings(load):
    text = (ROOT / "conf/settings.toml").read_text(encoding="utf-8")
    assert load(text).camera("gate").timezone == "Europe/Paris"
    assert load(re.sub(r"(?m)^# (?=\w+ = )", "", text)).path_pattern


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"(?m)^\| `(\w+)`", page))
    assert documented == {*Settings.model_fields, *S3Settings.model_fields} - {"cameras", "s3"}
