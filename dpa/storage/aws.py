"""AWS clients, and their failures in words that hold no credential."""

from typing import Any
from urllib.parse import urlsplit

import boto3
from botocore import exceptions
from botocore.config import Config

from dpa.errors import StorageError, UsageError

_REASONS = {
    "NoSuchBucket": "the bucket does not exist",
    "NoSuchKey": "it no longer exists",
    "PreconditionFailed": "it changed after it was listed",
    "InvalidRange": "it changed after it was listed",
    "InvalidObjectState": "it is archived; restore it first",
    "InvalidAccessKeyId": "the access key is not known to the server",
    "SignatureDoesNotMatch": "the secret key is wrong",
    "ExpiredToken": "the credentials have expired",
    "RequestTimeTooSkewed": "this machine's clock is wrong",
    "SlowDown": "the server is throttling requests",
}


def client(service: str, region: str | None, endpoint_url: str | None = None, **config: Any) -> Any:
    """A client with credentials from boto3's usual chain."""
    try:
        made = boto3.Session().client(
            service, region_name=region, endpoint_url=endpoint_url, config=Config(**config)
        )
    except exceptions.BotoCoreError as error:
        raise StorageError(f"cannot set up {service}: {explain(error)}") from None
    except ValueError:
        raise UsageError(f"the {service} endpoint must look like https://host:port") from None
    endpoint = urlsplit(made.meta.endpoint_url)
    if "@" in endpoint.netloc or endpoint.query:
        raise UsageError(
            f"the {service} endpoint must not hold credentials or a query; "
            "give keys as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )
    return made


def status_of(error: Exception) -> int:
    """The HTTP status behind an error, or 0 if no answer came."""
    if isinstance(error, exceptions.ClientError):
        return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    return 0


def code_of(error: Exception) -> str:
    if isinstance(error, exceptions.ClientError):
        return str(error.response.get("Error", {}).get("Code", ""))
    return ""


def explain(error: Exception) -> str:
    """Servers and credential helpers can echo keys, so their own messages are left out."""
    code, status = code_of(error), status_of(error)
    if code in _REASONS:
        return _REASONS[code]
    if code == "InvalidRequestException":  # Athena, about a workgroup or output location
        return str(error).partition("operation: ")[2]
    if code == "AccessDeniedException":
        return "access is denied; check the IAM policy"
    if status == 403:
        return "access is denied; check the IAM policy, and whether the bucket is requester pays"
    if isinstance(error, exceptions.ClientError):
        return f"the server answered {status} {code if code != str(status) else ''}".strip()
    if isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
        return "no AWS credentials were found"
    if isinstance(error, exceptions.ProfileNotFound | exceptions.NoRegionError):
        return str(error)
    if isinstance(error, exceptions.SSLError):
        return "the server's TLS certificate was not accepted"
    if isinstance(error, exceptions.ConnectionError):
        return "the endpoint cannot be reached"
    if isinstance(error, exceptions.ParamValidationError):
        return "that is not a valid bucket and key"
    return f"the request failed ({type(error).__name__})"
