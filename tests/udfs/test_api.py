"""dpa.scan and dpa.read, alone and in the caller's Spark session."""

import pytest

import dpa
from dpa.errors import UsageError
from dpa.results.views import PUBLIC_VIEWS
from dpa.udfs.session import spark_session
from tests.detectors.graphs import named, write_model
from tests.figures import files, person
from tests.results.sample import PLACES, fill, new_folder
from tests.rig.archive import assert_true_events, results, select, write_video


@pytest.fixture(scope="module")
def spark():
    with spark_session(2) as session:
        yield session


def test_a_scan_in_the_callers_session_leaves_it_as_it_was(spark, tiny_archive, tmp_path):
    before = {row.key: row.value for row in spark.sql("SET").collect()}
    for config in ({"budget": "20%"}, {"budget": "30%", "timezone": "Asia/Tokyo"}):
        outcome = dpa.scan(tiny_archive / "videos", tmp_path / "spark", spark, **config)
        dpa.scan([tiny_archive / "videos"], tmp_path / "local", **config)
        assert results(tmp_path / "spark") == results(tmp_path / "local")
    assert (outcome.totals["videos"], outcome.troubled) == (6, [])
    assert_true_events(results(tmp_path / "spark"))
    assert select(tmp_path / "spark", "SELECT DISTINCT engine FROM scans") == [{"engine": "spark"}]
    assert {row.key: row.value for row in spark.sql("SET").collect()} == before
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_long_broken_and_parked_videos_give_the_same_rows_on_spark(spark, tmp_path):
    write_video(tmp_path / "in/gate/20261201T080000_n0.mp4", (50, 75), seconds=400)
    write_video(tmp_path / "in/yard/undated_n1.mp4", seconds=40)
    (tmp_path / "in/yard/empty_n2.mp4").touch()
    settings = {"find": "car", "detector": "tests.run.test_parking:Bay", "stationary_s": 100}
    for name, session in (("spark", spark), ("local", None)):
        with pytest.warns(UserWarning, match="1 partial or failed, such as .* is empty"):
            dpa.scan(tmp_path / "in", tmp_path / name, session, part_s=100, **settings)
    assert results(tmp_path / "spark") == results(tmp_path / "local")
    assert any(box["stationary"] for box in results(tmp_path / "spark")["detections"])


@pytest.mark.parametrize("view", PUBLIC_VIEWS)
def test_a_view_is_the_same_as_a_table_and_as_a_dataframe(spark, tmp_path, view):
    out = fill(new_folder(tmp_path)).uri
    table, frame = dpa.read(out, view), dpa.read(out, view, spark)
    assert sorted(table.to_pylist(), key=repr) == sorted(select(out, f"FROM {view}"), key=repr)
    found = frame.toArrow().cast(table.schema).to_pylist()
    assert sorted(found, key=repr) == sorted(table.to_pylist(), key=repr)


def test_days_limit_a_view_and_cut_no_incident(tmp_path):
    out = fill(new_folder(tmp_path)).uri
    second = dpa.read(out, "videos", first_day="2026-12-02", last_day="2026-12-02")
    assert second["dt"].to_pylist() == ["2026-12-02"] * 3
    assert sorted(dpa.read(out, "incidents", last_day="2026-12-01")["events"].to_pylist()) == [
        1,
        1,
        2,
    ]
    with pytest.raises(UsageError, match="there is no view 'evnts'"):
        dpa.read(out, "evnts")


def test_an_onnx_models_tracks_are_the_same_on_spark(spark, tmp_path):
    files(tmp_path / "in", 200, 100, person(90, 110))
    model = write_model(tmp_path / "m.onnx", "yolov5", names=named("car", "person"), side=320)
    settings = {"find": "person", "model": model, "tracks": True, **PLACES}
    for name, session in (("spark", spark), ("local", None)):
        dpa.scan(tmp_path / "in", tmp_path / name, session, **settings)
    found = results(tmp_path / "spark")
    assert found == results(tmp_path / "local")
    assert [len(found[view]) for view in ("events", "tracks", "crossings")] == [2, 1, 1]
