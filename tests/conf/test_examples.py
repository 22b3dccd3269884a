"""The examples in conf/. tests/cluster runs the Spark properties and the cron line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import boto3
import botocore.session
import numpy as np
import pyspark
import pytest
from botocore.validate import validate_parameters

from dpa.errors import StorageError
from dpa.settings import S3Settings
from dpa.storage.s3 import S3Store
from tests.rig.archive import assert_true_events, results

CONF = Path(__file__).resolve().parents[2] / "conf"


def test_the_emr_job_fits_the_api_and_the_command(run_scan, tiny_archive, tmp_path):
    job = json.loads((CONF / "emr-serverless.json").read_text())
    api = botocore.session.get_session().get_service_model("emr-serverless")
    validate_parameters(job | {"clientToken": "x"}, api.operation_model("StartJobRun").input_shape)
    _, _, _, *options = job["jobDriver"]["sparkSubmit"]["entryPointArguments"]
    assert run_scan(tiny_archive, tmp_path / "out", *options, "--dry-run").status == 0


@pytest.mark.cluster
def test_the_iam_policy_allows_a_scan_and_little_else(minio, tiny_archive, monkeypatch):
    videos, stored = minio.new_bucket(), minio.new_bucket()
    minio.upload(tiny_archive / "videos", f"{videos}/cameras")
    whole = json.loads((CONF / "iam-policy.json").read_text())
    of_s3 = [own for own in whole["Statement"] if "s3:" in str(own["Action"])]  # MinIO has no more
    policy = json.dumps(whole | {"Statement": of_s3})
    for name, bucket in (("my-videos", videos), ("my-results", stored)):
        policy = policy.replace(name, bucket.removeprefix("s3://"))
    keys = boto3.client("sts", endpoint_url=minio.endpoint).assume_role(
        RoleArn="arn:aws:iam::123456789012:role/dpa-scan", RoleSessionName="scan", Policy=policy
    )["Credentials"]
    with monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", minio.endpoint)
        patch.setenv("AWS_ACCESS_KEY_ID", keys["AccessKeyId"])
        patch.setenv("AWS_SECRET_ACCESS_KEY", keys["SecretAccessKey"])
        patch.setenv("AWS_SESSION_TOKEN", keys["SessionToken"])
        out = f"{stored}/results"
        for arguments in (("scan", f"{videos}/cameras", "--out", out), ("compact", out)):
            subprocess.run([sys.executable, "-m", "dpa", *arguments], check=True)
        store = S3Store(S3Settings())
    assert_true_events(results(out, minio.settings))
    for forbidden in (f"{videos}/cameras/new.mp4", f"{stored}/dpa/scan.py"):
        with pytest.raises(StorageError, match="denied"):
            store.write(forbidden, b"")
    with pytest.raises(StorageError, match="denied"):
        next(store.list(f"{videos}/other"))


def test_the_lifecycle_rule_is_taken_by_a_versioned_bucket(minio, bucket):
    name, rules = bucket.removeprefix("s3://"), json.loads((CONF / "lifecycle.json").read_text())
    minio.client.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
    minio.client.put_bucket_lifecycle_configuration(Bucket=name, LifecycleConfiguration=rules)
    [rule] = minio.client.get_bucket_lifecycle_configuration(Bucket=name)["Rules"]
    assert rule["NoncurrentVersionExpiration"] and "Days" not in rule["Expiration"]


def test_the_policy_allows_the_athena_calls_that_exist():
    statements = json.loads((CONF / "iam-policy.json").read_text())["Statement"]
    actions = {own for each in statements for own in np.atleast_1d(each["Action"]).tolist()}
    assert {"athena:StartQueryExecution", "athena:GetQueryExecution", "glue:CreateTable"} <= actions
    for service, _, name in (own.partition(":") for own in actions if not own.startswith("s3:")):
        assert name in botocore.session.get_session().get_service_model(service).operation_names


def test_submit_keeps_the_clusters_own_defaults(tmp_path):
    (tmp_path / "spark-defaults.conf").write_text("spark.ours kept\nspark.driver.memory 9g\n")
    variables = {"SPARK_HOME": str(Path(pyspark.__file__).parent), "SPARK_CONF_DIR": str(tmp_path)}
    command = [CONF / "submit.sh", "--verbose", "--master", "local[1]", tmp_path / "none.py"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    said = done.stdout + done.stderr
    assert "(spark.ours,kept)" in said and "(spark.driver.memory,2g)" in said
