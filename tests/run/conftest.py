import shutil

import pytest


@pytest.fixture
def videos(tiny_archive, tmp_path):
    return shutil.copytree(tiny_archive / "videos", tmp_path / "videos")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def pending(run_scan, videos, out):
    """What --dry-run lists, as reasons by name."""

    def listed(*options, config=""):
        lines = run_scan(videos, out, "--dry-run", *options, config=config).stdout.splitlines()
        return dict(line.removeprefix(f"{videos}/").split("\t") for line in lines)

    return listed


@pytest.fixture
def shown_frames(tmp_path, monkeypatch):
    """Gives the frames that the logging detector has been shown so far, in inline scans."""
    log = tmp_path / "frames.log"
    log.touch()
    monkeypatch.setenv("FRAME_LOG", str(log))
    return lambda: log.read_text().splitlines()


@pytest.fixture
def video_reads(monkeypatch):
    """The size of each read from a video, in inline scans."""
    from dpa.storage.local import LocalStore

    sizes, read_range = [], LocalStore.read_range

    def counted(*arguments):
        sizes.append(len(data := read_range(*arguments)))
        return data

    monkeypatch.setattr(LocalStore, "read_range", counted)
    return sizes
