import errno
import os

import pytest

from dpa.errors import StorageError
from dpa.storage.local import LocalStore

STORE = LocalStore()


def listing(folder):
    entries = list(STORE.list(str(folder)))
    found = {entry.uri.removeprefix(f"{folder}/"): entry.unreadable for entry in entries}
    assert len(found) == len(entries)
    return found


def test_links_are_followed_once_and_real_names_win(tmp_path):
    root = tmp_path / "archive"
    STORE.write(f"{root}/m/deep/1.mp4", b"1")
    STORE.write(f"{tmp_path}/elsewhere/2.mp4", b"2")
    for name in "az":
        (root / name).symlink_to(root / "m/deep")
    (root / "m/loop").symlink_to(root)
    (root / "mounted").symlink_to(tmp_path / "elsewhere")
    assert listing(root) == {"m/deep/1.mp4": None, "mounted/2.mp4": None}


def test_what_cannot_be_read_is_listed_with_its_reason_and_never_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    (tmp_path / "broken.mp4").symlink_to("gone")
    (tmp_path / "self.mp4").symlink_to("self.mp4")
    (tmp_path / os.fsdecode(b"caf\xe9.mp4")).touch()
    assert listing(tmp_path) == {
        "pipe.mp4": "it is not a regular file",
        "broken.mp4": "it is a broken link",
        "self.mp4": os.strerror(errno.ELOOP),
        "caf\\udce9.mp4": "its name is not valid UTF-8; rename it",
    }
    for entry in STORE.list(str(tmp_path)):
        with pytest.raises(StorageError, match=entry.unreadable):
            STORE.read_range(entry, 0, 1)


def test_an_unreadable_folder_is_reported_and_the_rest_listed(tmp_path, monkeypatch):
    STORE.write(f"{tmp_path}/locked/1.mp4", b"1")
    STORE.write(f"{tmp_path}/open/2.mp4", b"2")
    scandir = os.scandir

    def guarded(folder):  # permissions would not stop root
        if folder.endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        found = listing(tmp_path)
    assert found == {"locked/": "cannot list it: Permission denied", "open/2.mp4": None}


def test_a_rewrite_of_the_same_size_is_a_change(tmp_path):
    STORE.write(f"{tmp_path}/video", b"1234")
    entry = STORE.stat(f"{tmp_path}/video")
    os.utime(entry.uri, (0, entry.modified + 0.001))
    with pytest.raises(StorageError, match="changed"):
        STORE.read_range(entry, 0, 4)


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    STORE.write(f"{tmp_path}/file", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(StorageError, match=r"cannot write .*No space"):
        STORE.write(f"{tmp_path}/file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
