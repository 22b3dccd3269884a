"""What both stores promise, and the URIs that choose between them."""

import pytest

from dpa.errors import StorageError, UsageError
from dpa.settings import S3Settings
from dpa.storage.store import absolute
from dpa.storage.stores import store_for

CONTENT = bytes(range(256)) * 4


@pytest.fixture(params=["local", "s3"])
def place(request, tmp_path):
    if request.param == "local":
        return store_for(str(tmp_path), S3Settings()), str(tmp_path)
    root = request.getfixturevalue("bucket")
    return store_for(root, request.getfixturevalue("minio").settings), root


def test_odd_names_are_written_listed_and_read_as_they_are(place):
    store, root = place
    names = ["a b.mp4", "x#1?y=2.mp4", "1+1%20.mp4", "caméra/門.mp4", "[*]/it's.mp4", "a\nb&<c>"]
    for name in names:
        store.write(f"{root}/in/{name}", name.encode())
    store.write(f"{root}/inside/other", b"")
    entries = list(store.list(f"{root}/in"))
    assert {entry.uri: store.read_range(entry, 0, 99) for entry in entries} == {
        f"{root}/in/{name}": name.encode() for name in names
    }
    assert [store.stat(entry.uri)[:3] for entry in entries] == [entry[:3] for entry in entries]
    assert list(store.list(f"{root}/in/")) == entries
    store.delete(entry.uri for entry in entries)
    assert [entry.uri for entry in store.list(root)] == [f"{root}/inside/other"]


def test_what_is_missing_is_no_error(place):
    store, root = place
    store.write(f"{root}/folder/file", b"1")
    assert store.stat(f"{root}/none") is store.stat(f"{root}/folder") is store.stat(root) is None
    assert store.read(f"{root}/none") is None
    assert list(store.list(f"{root}/none")) == list(store.list(f"{root}/folder/file")) == []
    store.delete([f"{root}/none"])


def test_ranges_are_half_open_and_clamped(place):
    store, root = place
    store.write(f"{root}/video", CONTENT)
    entry = store.stat(f"{root}/video")
    for start, stop in [(0, 1), (3, 700), (1000, 5000), (1024, 1030), (2000, 3000), (5, 5), (9, 2)]:
        assert store.read_range(entry, start, stop) == CONTENT[start:stop]


def test_a_replaced_or_deleted_file_is_never_read_as_the_listed_one(place):
    store, root = place
    store.write(f"{root}/video", CONTENT)
    entry = store.stat(f"{root}/video")
    store.write(f"{root}/video", CONTENT[::-1] + b"more")
    with pytest.raises(StorageError, match="changed after it was listed"):
        store.read_range(entry, 0, 10)
    store.delete([entry.uri])
    with pytest.raises(StorageError, match=r"cannot read .*video"):
        store.read_range(entry, 0, 10)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("/a/../b/./c/", "/b/c"),
        ("file:///a/b%20c", "/a/b c"),
        ("file://localhost/a", "/a"),
        ("/a/b%20c#1", "/a/b%20c#1"),
        ("S3A://bucket/a/../b%20#?//", "s3://bucket/a/../b%20#?//"),
        ("s3://bucket", "s3://bucket"),
    ],
)
def test_absolute(typed, expected):
    assert absolute(typed) == expected


def test_a_relative_path_starts_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert absolute("08:00.mp4") == f"{tmp_path}/08:00.mp4"


@pytest.mark.parametrize(
    "typed", ["", "s3://", "s3://key:hunter2@bucket/a", "rtsp://me:hunter2@cam/1", "file://host/a"]
)
def test_other_locations_are_refused_without_repeating_a_password(typed):
    with pytest.raises(UsageError) as refusal:
        absolute(typed)
    assert "hunter2" not in str(refusal.value)
