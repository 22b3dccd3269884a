"""A real S3 server on loopback."""

import secrets
from contextlib import contextmanager
from pathlib import Path

import boto3

from dpa.settings import S3Settings
from tests.rig.servers import free_port, installed, running

ACCESS_KEY, SECRET_KEY, REGION = "testkey", "testsecret123", "us-east-1"


class Minio:
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.settings = S3Settings(endpoint_url=endpoint)
        self.client = boto3.client(
            "s3",
            endpoint_url=endpoint,
            region_name=REGION,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
        )

    def new_bucket(self):
        """The s3:// URI of an empty bucket."""
        name = f"test-{secrets.token_hex(6)}"
        self.client.create_bucket(Bucket=name)
        return f"s3://{name}"

    def upload(self, folder, prefix):
        """Copy every file below a local folder to below an s3:// prefix."""
        for path in Path(folder).rglob("*"):
            if path.is_file():
                uri = f"{prefix}/{path.relative_to(folder)}"
                bucket, _, key = uri.removeprefix("s3://").partition("/")
                with path.open("rb") as body:
                    self.client.put_object(Bucket=bucket, Key=key, Body=body)


def environment(endpoint):
    """The variables that point a process at a loopback endpoint and nowhere else."""
    return {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextmanager
def minio_server(folder):
    """Start MinIO with its data in `folder`."""
    address = f"127.0.0.1:{free_port()}"
    command = [
        *(installed("minio", "bin/minio"), "server", "data", "--quiet", "--certs-dir", "certs"),
        *("--address", address, "--console-address", f"127.0.0.1:{free_port()}"),
    ]
    variables = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        **dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off"),
    }
    with running(command, folder, f"http://{address}/minio/health/cluster", environment=variables):
        yield Minio(f"http://{address}")
