"""AWS clients, and their failures in words that hold no credential."""

import os
from typing import Any
from urllib.parse import urlsplit

import boto3
from botocore import exceptions
from botocore.config import Config

from dpa.errors import StorageError, UsageError

THROTTLED = (
    *("SlowDown", "Throttling", "ThrottlingException", "ThrottledException", "RequestThrottled"),
    *("RequestThrottledException", "TooManyRequestsException", "RequestLimitExceeded"),
    "BandwidthLimitExceeded",
)
_EXPIRED = ("ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired")
_NO_CREDENTIALS = (
    exceptions.NoCredentialsError,
    exceptions.CredentialRetrievalError,
    exceptions.MetadataRetrievalError,
)
_REASONS = {
    "NoSuchBucket": "the bucket does not exist",
    "NoSuchKey": "it no longer exists",
    "PreconditionFailed": "it changed after it was listed",
    "InvalidRange": "it changed after it was listed",
    "InvalidObjectState": "it is archived; restore it first",
    "InvalidAccessKeyId": "the access key is not known to the server",
    "SignatureDoesNotMatch": "the secret key is wrong",
    **dict.fromkeys(_EXPIRED, "the credentials have expired"),
    "RequestTimeTooSkewed": "this machine's clock is wrong",
    **dict.fromkeys(THROTTLED, "the server is throttling requests"),
}


def client(service: str, region: str | None, endpoint_url: str | None = None, **config: Any) -> Any:
    """A client with credentials from boto3's usual chain."""
    # Several runtimes set only this variable, which botocore does not read.
    region = region or os.environ.get("AWS_DEFAULT_REGION") or os.environ.get("AWS_REGION") or None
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


def needs_credentials(error: Exception) -> bool:
    """Whether a new client may do better: each looks its credentials up only once."""
    # The answer to a HEAD has no body, so an expired token is a bare 400 there.
    is_expired = code_of(error) in (*_EXPIRED, "400")
    return is_expired or isinstance(error, _NO_CREDENTIALS)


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
