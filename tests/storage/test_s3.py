"""S3's own behaviour: on MinIO, and with scripted answers for what MinIO does not have."""

import io
import random
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from botocore.stub import Stubber

import dpa
from dpa.errors import DpaError, StorageError
from dpa.settings import S3Settings
from dpa.storage import s3
from dpa.storage.s3 import S3Store, s3_store
from dpa.storage.store import Entry
from tests.rig.servers import free_port

NOON = datetime(2026, 12, 1, 12, tzinfo=UTC)
VIDEO = Entry("s3://bucket/video", 10, "tag", 0.0)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(s3, "_LONGEST_PAUSE_S", 0)


@pytest.fixture
def scripted():
    store = S3Store(S3Settings())
    with Stubber(store._client) as answers:
        yield store, answers
        answers.assert_no_pending_responses()


def listed(key, **more):
    return {"Key": key, "Size": 1, "ETag": '"tag"', "LastModified": NOON, **more}


def test_throttling_and_cut_connections_change_nothing(proxy, bucket):
    proxy.throttle = proxy.cut = 0.1
    store = S3Store(S3Settings(endpoint_url=proxy.endpoint))
    contents = {f"{bucket}/{n}": random.Random(n).randbytes(50_000) for n in range(25)}
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(store.write, contents, contents.values()))
        entries = list(pool.map(store.stat, contents))
        parts = list(pool.map(lambda entry: store.read_range(entry, 7, 40_000), entries * 2))
    assert parts == [content[7:40_000] for content in contents.values()] * 2
    assert all({entry.uri for entry in store.list(bucket)} == set(contents) for _ in range(10))
    store.delete(contents)
    assert not list(store.list(bucket))
    assert {request.fault for request in proxy.reads()} == {None, "throttle", "cut"}


def test_a_range_costs_one_pinned_request_that_the_requester_pays_for(proxy, bucket):
    store = S3Store(S3Settings(endpoint_url=proxy.endpoint, requester_pays=True))
    store.write(f"{bucket}/video", bytes(1000))
    [entry] = store.list(bucket)
    store.read_range(store.stat(entry.uri), 100, 300)
    store.delete([entry.uri])
    path = entry.uri.removeprefix("s3:/")
    [request] = proxy.reads(path)
    assert request.headers["if-match"] == f'"{entry.version}"'
    assert proxy.bytes_read(path) == 200
    assert {one.headers.get("x-amz-request-payer") for one in proxy.requests} == {"requester"}


def test_a_listing_follows_pages_and_skips_folder_markers(minio, bucket):
    store = S3Store(minio.settings)
    store._client.meta.events.register(
        "provide-client-params.s3.ListObjectsV2", lambda params, **_: params.update(MaxKeys=2)
    )
    for key in ["empty/", *"abcde"]:
        store.write(f"{bucket}/{key}", b"")
    assert [entry.uri for entry in store.list(bucket)] == [f"{bucket}/{key}" for key in "abcde"]


@pytest.mark.parametrize("fault", ["throttle", "cut"])
def test_retries_end(proxy, bucket, fault):
    setattr(proxy, fault, 1.0)
    with pytest.raises(StorageError, match=f"cannot list {bucket}"):
        list(S3Store(S3Settings(endpoint_url=proxy.endpoint)).list(bucket))


def test_a_missing_bucket_is_not_an_empty_one(minio):
    with pytest.raises(StorageError, match="the bucket does not exist"):
        list(s3_store(minio.settings).list("s3://no-such-bucket/videos"))


@pytest.mark.parametrize(
    ("variable", "reason"),
    [("AWS_ACCESS_KEY_ID", "access key is not known"), ("AWS_SECRET_ACCESS_KEY", "secret key")],
)
def test_wrong_keys_are_named_but_not_shown_or_retried(
    proxy, bucket, monkeypatch, variable, reason
):
    monkeypatch.setenv(variable, "hunter2")
    with pytest.raises(StorageError, match=reason) as failure:
        S3Store(S3Settings(endpoint_url=proxy.endpoint)).read(f"{bucket}/video")
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))
    assert len(proxy.requests) == 1


@pytest.mark.parametrize(
    "endpoint", ["http://me:hunter2@{}", "me:hunter2@{}", "http://{}/?token=hunter2", "http://{}"]
)
def test_a_bad_endpoint_is_explained_without_its_secrets(endpoint):
    settings = S3Settings(endpoint_url=endpoint.format(f"127.0.0.1:{free_port()}"))
    with pytest.raises(DpaError, match="endpoint") as failure:
        S3Store(settings).read("s3://bucket/video")
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


def test_archived_objects_are_unreadable_until_restored(scripted):
    store, answers = scripted
    restoring, restored = {"IsRestoreInProgress": True}, {"RestoreExpiryDate": NOON}
    contents = [
        listed("cold", StorageClass="GLACIER"),
        listed("thawing", StorageClass="DEEP_ARCHIVE", RestoreStatus=restoring),
        listed("thawed", StorageClass="GLACIER", RestoreStatus=restored),
        listed("instant", StorageClass="GLACIER_IR"),
    ]
    answers.add_response("list_objects_v2", {"Contents": contents})
    entries = list(store.list("s3://bucket"))
    assert [bool(entry.unreadable) for entry in entries] == [True, True, False, False]
    with pytest.raises(StorageError, match="archived in GLACIER"):
        store.read_range(entries[0], 0, 1)
    answers.add_client_error("get_object", "InvalidObjectState", http_status_code=403)
    with pytest.raises(StorageError, match="archived"):  # a tier that listings do not show
        store.read_range(VIDEO, 0, 1)


def test_denied_access_is_not_mistaken_for_a_missing_object(scripted):
    store, answers = scripted
    answers.add_client_error("get_object", "AccessDenied", http_status_code=403)
    with pytest.raises(StorageError, match="access is denied"):
        store.read(VIDEO.uri)
    answers.add_client_error("head_object", "403", http_status_code=403)
    answers.add_response("list_objects_v2", {})
    with pytest.raises(StorageError, match="access is denied"):
        store.stat(VIDEO.uri)


def test_a_prefix_is_a_folder_even_if_the_policy_covers_only_what_is_below_it(scripted):
    store, answers = scripted
    answers.add_client_error("head_object", "403", http_status_code=403)
    answers.add_response("list_objects_v2", {"Contents": [listed("cameras/1.mp4")]})
    assert store.stat("s3://bucket/cameras") is None


@pytest.mark.parametrize(
    ("body", "tag", "reason"), [(10, "tag", "ignored the byte range"), (4, "new", "changed")]
)
def test_a_server_that_ignores_a_header_is_caught(scripted, body, tag, reason):
    store, answers = scripted
    answers.add_response("get_object", {"Body": io.BytesIO(bytes(body)), "ETag": f'"{tag}"'})
    with pytest.raises(StorageError, match=reason):
        store.read_range(VIDEO, 2, 6)


@pytest.mark.parametrize("code", ["ThrottlingException", "RequestThrottled", "ExpiredToken"])
def test_a_400_that_may_pass_is_tried_again(scripted, monkeypatch, code):
    store, answers = scripted
    renewed = []
    monkeypatch.setattr(store, "_connect", lambda: renewed.append(code) or store._client)
    answers.add_client_error("put_object", code, http_status_code=400)
    answers.add_response("put_object", {})
    store.write(VIDEO.uri, b"")
    assert renewed == [code] * (code == "ExpiredToken")


def test_credentials_that_were_missing_are_looked_up_again(minio, bucket, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.delenv(name)
        for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"):
            patch.setenv(name, str(tmp_path / "none"))
        store = S3Store(minio.settings)
        with pytest.raises(StorageError, match="no AWS credentials"):
            store.write(f"{bucket}/a", b"x")
    store.write(f"{bucket}/a", b"x")
    assert store.read(f"{bucket}/a") == b"x"


def test_a_runtime_may_set_only_aws_region(monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-3")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    for region, expected in ((None, "eu-west-3"), ("ap-south-1", "ap-south-1")):
        assert S3Store(S3Settings(region=region))._client.meta.region_name == expected


def test_a_bucket_with_object_lock_takes_a_scan(minio, proxy, tiny_archive):
    minio.client.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    minio.client.put_object_lock_configuration(
        Bucket="locked", ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    settings = {"endpoint_url": proxy.endpoint}
    dpa.scan(tiny_archive / "videos/gate", "s3://locked/out", s3=settings, workers=1)
    assert len(dpa.read("s3://locked/out", "events", s3=settings)) == 2
    puts = [request for request in proxy.requests if request.method == "PUT"]
    assert puts and all("content-md5" in request.headers for request in puts)


def test_a_shallow_listing_leaves_out_what_lies_deeper(minio, bucket):
    store = S3Store(minio.settings)
    for key in ("a/1", "a/b/2"):
        store.write(f"{bucket}/{key}", b"x")
    assert [entry.uri for entry in store.list(f"{bucket}/a", deep=False)] == [f"{bucket}/a/1"]
