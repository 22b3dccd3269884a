"""Objects on S3 and on compatible servers."""

import hashlib
import os
import random
import time
from base64 import b64encode
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import Any

import urllib3
from botocore import exceptions

from dpa.errors import StorageError
from dpa.settings import S3Settings
from dpa.storage import aws
from dpa.storage.store import Entry

_ATTEMPTS = 12  # with a fifth of requests failing, one call in 200 million gives up
_ATTEMPTS_UNREACHABLE = 6  # a wrong endpoint should be reported soon
_ATTEMPTS_WITHOUT_CREDENTIALS = 3
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 5.0
_CONNECTIONS = 32
_ARCHIVED = ("GLACIER", "DEEP_ARCHIVE")
_BROKEN_TRANSFER = (
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    urllib3.exceptions.HTTPError,
    OSError,
)
_FAILURES = (exceptions.BotoCoreError, exceptions.ClientError, *_BROKEN_TRANSFER)


class _RequestError(StorageError):
    def __init__(self, message: str, status: int = 0, code: str = "") -> None:
        super().__init__(message)
        self.status, self.code = status, code


class S3Store:
    """The Store for s3:// URIs."""

    def __init__(self, settings: S3Settings) -> None:
        self._payer = {"RequestPayer": "requester"} if settings.requester_pays else {}
        self._settings, self._renewing = settings, Lock()
        self._client = self._connect()

    def _connect(self) -> Any:
        return aws.client(
            "s3",
            self._settings.region,
            self._settings.endpoint_url,
            # botocore never retries a body that is cut short, so _request does all the retrying.
            retries={"mode": "standard", "total_max_attempts": 1},
            max_pool_connections=_CONNECTIONS,
            connect_timeout=10,
            read_timeout=30,
            parameter_validation=False,
            # Some compatible servers reject the optional checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )

    def stat(self, uri: str) -> Entry | None:
        bucket, key = _split(uri)
        if not key or key.endswith("/"):
            return None
        try:
            head = self._request("head_object", "read", uri, Bucket=bucket, Key=key)
        except _RequestError as error:
            # A policy for prefix/* denies the bare prefix, which is then a folder.
            if error.status == 404 or (error.status == 403 and next(self.list(uri), None)):
                return None
            raise
        restored = 'ongoing-request="false"' in head.get("Restore", "")
        problem = _archived(head.get("StorageClass"), restored)
        modified = head["LastModified"].timestamp()
        return Entry(uri, head["ContentLength"], head["ETag"].strip('"'), modified, problem)

    def list(self, folder: str, deep: bool = True) -> Iterator[Entry]:
        bucket, key = _split(folder)
        request = {
            "Bucket": bucket,
            "Prefix": f"{key.removesuffix('/')}/" if key else "",
            "OptionalObjectAttributes": ["RestoreStatus"],
            **({} if deep else {"Delimiter": "/"}),
        }
        while True:
            page = self._request("list_objects_v2", "list", folder, **request)
            for item in page.get("Contents", ()):
                if item["Key"].endswith("/") and not item["Size"]:
                    continue  # a folder marker
                restored = "RestoreExpiryDate" in item.get("RestoreStatus", {})
                yield Entry(
                    f"s3://{bucket}/{item['Key']}",
                    item["Size"],
                    item["ETag"].strip('"'),
                    item["LastModified"].timestamp(),
                    _archived(item.get("StorageClass"), restored),
                )
            if not page.get("IsTruncated"):
                return
            request["ContinuationToken"] = page["NextContinuationToken"]

    def read(self, uri: str) -> bytes | None:
        bucket, key = _split(uri)
        try:
            return self._request("get_object", "read", uri, Bucket=bucket, Key=key)["Body"]
        except _RequestError as error:
            if error.code == "NoSuchKey":
                return None
            raise

    def read_range(self, entry: Entry, start: int, stop: int) -> bytes:
        if entry.unreadable:
            raise StorageError(f"cannot read {entry.uri}: {entry.unreadable}")
        stop = min(stop, entry.size)
        if start >= stop:
            return b""
        bucket, key = _split(entry.uri)
        answer = self._request(
            "get_object",
            "read",
            entry.uri,
            Bucket=bucket,
            Key=key,
            Range=f"bytes={start}-{stop - 1}",
            IfMatch=f'"{entry.version}"',
        )
        # A compatible server may ignore either header.
        if answer.get("ETag", entry.version).strip('"') != entry.version:
            raise StorageError(f"cannot read {entry.uri}: it changed after it was listed")
        if len(answer["Body"]) != stop - start:
            raise StorageError(f"cannot read {entry.uri}: the server ignored the byte range")
        return answer["Body"]

    def write(self, uri: str, data: bytes) -> None:
        bucket, key = _split(uri)
        # Object Lock wants a checksum, and this is the one that every compatible server takes.
        md5 = b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        self._request("put_object", "write", uri, Bucket=bucket, Key=key, Body=data, ContentMD5=md5)

    def delete(self, uris: Iterable[str]) -> None:
        # One by one: the batch call needs a checksum that some compatible servers reject.
        def delete_one(uri: str) -> None:
            bucket, key = _split(uri)
            self._request("delete_object", "delete", uri, Bucket=bucket, Key=key)

        with ThreadPoolExecutor(_CONNECTIONS // 2) as pool:
            for _ in pool.map(delete_one, uris):
                pass

    def _request(self, operation: str, action: str, uri: str, **arguments: Any) -> Any:
        """One call with its body read in full, retried for as long as the cause may pass."""
        attempt = 0
        while True:
            attempt, client = attempt + 1, self._client
            try:
                answer = getattr(client, operation)(**arguments, **self._payer)
                if "Body" in answer:
                    answer["Body"] = answer["Body"].read()
                return answer
            except _FAILURES as error:
                if aws.needs_credentials(error):
                    self._renew(client)
                if attempt >= _attempts_for(error, operation):
                    message = f"cannot {action} {uri}: {aws.explain(error)}"
                    raise _RequestError(message, aws.status_of(error), aws.code_of(error)) from None
            time.sleep(random.uniform(0, min(_LONGEST_PAUSE_S, _FIRST_PAUSE_S * 2**attempt)))

    def _renew(self, failed: Any) -> None:
        """Once for all the threads that it failed in."""
        with self._renewing, suppress(StorageError):  # the next try finds out if this fails again
            if self._client is failed:
                self._client = self._connect()


@cache
def s3_store(settings: S3Settings) -> S3Store:
    """One store per process and settings, since a client is slow to build."""
    return S3Store(settings)


os.register_at_fork(after_in_child=s3_store.cache_clear)  # connections cannot be shared


def _attempts_for(error: Exception, operation: str) -> int:
    if isinstance(error, exceptions.ConnectionError):
        return _ATTEMPTS_UNREACHABLE
    if aws.needs_credentials(error):
        return _ATTEMPTS_WITHOUT_CREDENTIALS
    if aws.code_of(error) == "404" and operation != "head_object":  # its body was cut short
        return _ATTEMPTS
    passing = (
        isinstance(error, _BROKEN_TRANSFER)
        or aws.status_of(error) in (408, 429, 500, 502, 503, 504)
        or aws.code_of(error)
        in ("RequestTimeout", "IncompleteBody", "OperationAborted", "BadDigest")
        or aws.code_of(error) in aws.THROTTLED
    )
    return _ATTEMPTS if passing else 1


def _split(uri: str) -> tuple[str, str]:
    """Keys may hold #, ? and .., so this is not URL parsing."""
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


def _archived(storage_class: str | None, restored: bool) -> str | None:
    if storage_class in _ARCHIVED and not restored:
        return f"it is archived in {storage_class}; restore it first"
    return None
