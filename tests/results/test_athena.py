"""The DDL and --apply. test_trino.py runs the DDL on Athena's engine."""

import pytest
from botocore.stub import ANY, Stubber

from dpa.errors import DpaError, UsageError
from dpa.results import athena
from dpa.results.views import PUBLIC_VIEWS
from dpa.storage import aws
from tests.results.sample import fill, new_folder, run
from tests.rig.archive import write_video


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setattr(athena, "_POLL_S", 0)
    client = aws.client("athena", None)
    with Stubber(client) as answers:
        yield client, answers
        answers.assert_no_pending_responses()


def expect(answers, statement, *states, **options):
    request = {"QueryString": statement, "WorkGroup": ANY, **options}
    answers.add_response("start_query_execution", {"QueryExecutionId": "id"}, request)
    for state in states:
        status = {"State": state, "StateChangeReason": "line 1:\nno"}
        answers.add_response("get_query_execution", {"QueryExecution": {"Status": status}})


@pytest.fixture
def on_s3(minio, bucket, tmp_path):
    """The arguments that name filled results on MinIO."""
    (tmp_path / "s3.toml").write_text(f"s3.endpoint_url = '{minio.endpoint}'")
    return fill(new_folder(f"{bucket}/out", minio.settings)).uri, "--config", tmp_path / "s3.toml"


def test_the_ddl_is_printed_though_s3_is_out_of_reach(monkeypatch):
    monkeypatch.setattr("dpa.storage.s3._LONGEST_PAUSE_S", 0)
    ddl = run("athena", "s3://bucket/results/", "--database", "cameras").stdout
    assert "LOCATION 's3://bucket/results/events/'" in ddl
    assert "'s3://bucket/results/events/dt=${dt}/'" in ddl
    assert all(f'VIEW "cameras"."{view}" AS' in ddl for view in PUBLIC_VIEWS)


@pytest.mark.parametrize(
    ("out", "database"),
    [("/local", "dpa"), ("s3://b/it's", "dpa"), ("s3://b/a//c", "dpa"), ("s3://b/o", "a`; DROP")],
)
def test_what_athena_cannot_take_is_refused(out, database):
    with pytest.raises(UsageError):
        run("athena", out, "--database", database)


def test_a_first_day_that_would_hide_results_is_refused(on_s3):
    assert "'2026-12-01,NOW" in run("athena", *on_s3, "--first-day", "2026-12-01").stdout
    with pytest.raises(UsageError, match="begin on 2026-12-01"):
        run("athena", *on_s3, "--first-day", "2026-12-02")


def test_apply_runs_each_printed_statement_to_its_end(scripted, on_s3, monkeypatch):
    client, answers = scripted
    output = {"ResultConfiguration": {"OutputLocation": "s3://b/q/"}, "WorkGroup": "night"}
    for statement in run("athena", *on_s3).stdout.removesuffix(";\n").split(";\n\n"):
        expect(answers, statement, "QUEUED", "RUNNING", "SUCCEEDED", **output)
    monkeypatch.setattr(aws, "client", lambda *arguments, **options: client)
    result = run("athena", *on_s3, "--apply", "--workgroup", "night", "--query-output", "s3://b/q/")
    assert "ready in the Athena database dpa" in result.stderr


def test_apply_stops_at_the_first_failure_with_its_reason(scripted):
    client, answers = scripted
    expect(answers, "CREATE A", "FAILED")
    with pytest.raises(DpaError, match="did not run CREATE A: line 1: no"):
        athena.apply(client, ["CREATE A", "CREATE B"], "primary", None)
    answers.add_client_error(
        "start_query_execution", "InvalidRequestException", "No output location"
    )
    with pytest.raises(DpaError, match="CREATE A: No output location"):
        athena.apply(client, ["CREATE A"], "primary", None)


def test_dates_start_with_the_results_and_a_scan_tells_of_earlier_ones(on_s3, run_scan, tmp_path):
    assert "'2026-12-01,NOW" in run("athena", *on_s3).stdout
    write_video(video := tmp_path / "gate/20250301T080000Z.mp4")
    config = on_s3[2].read_text()
    assert "run dpa athena again" in run_scan(video, on_s3[0], config=config).stderr
    assert "'2025-03-01,NOW" in run("athena", *on_s3).stdout
    assert "dpa athena" not in run_scan(video, on_s3[0], config=config).stderr
