import shutil
import threading

import pytest

from dpa.results.folder import ResultsFolder
from tests.results.sample import fill, new_folder


@pytest.fixture
def folder(tmp_path):
    return new_folder(tmp_path / "out")


@pytest.fixture
def filled(folder):
    return fill(folder)


@pytest.fixture
def crashes(tmp_path, monkeypatch):
    """Run an action on a folder, and give a copy of the folder after each write and deletion."""
    lock = threading.Lock()

    def record(folder, action):
        states, write, delete = [], folder.store.write, folder.store.delete

        def step(change, *arguments):
            with lock:
                change(*arguments)
                copy = shutil.copytree(folder.uri, tmp_path / f"crash-{len(states)}")
                states.append(ResultsFolder(copy))

        with monkeypatch.context() as patch:
            patch.setattr(folder.store, "write", lambda uri, data: step(write, uri, data))
            patch.setattr(
                folder.store, "delete", lambda uris: [step(delete, [one]) for one in uris]
            )
            action(folder)
        return states

    return record
