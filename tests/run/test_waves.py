"""Dividing a wave into tasks, and opening only the dates that a command is about."""

import heapq
from collections import Counter

import numpy as np
import pytest

from dpa.pieces import Piece
from dpa.results.folder import ResultsFolder
from dpa.run.waves import into_tasks
from tests.results.sample import at, commit, new_folder, run, video
from tests.rig.archive import write_video

MB = 1_000_000


def files(sizes, cameras=1, length_s=10):
    return [
        Piece(f"/{n}", f"camera{n % cameras}", int(size), recorded_s=1e9 + n // cameras * length_s)
        for n, size in enumerate(sizes)
    ]


def test_a_stretch_is_about_part_s_of_one_cameras_consecutive_files():
    pieces = into_tasks(files([2 * MB] * 9600, cameras=4), part_s=1200, cores=2)
    assert len(pieces) == 9600
    count = len({piece.stretch for piece in pieces})
    for number in range(count):
        own = [piece for piece in pieces if piece.stretch == number]
        assert len({piece.camera for piece in own}) == 1
        length_s = 1200 if number < count - 8 else 600  # the last two of each core are halved
        assert [p.recorded_s - own[0].recorded_s for p in own] == list(range(0, length_s, 10))
    assert 8 <= len({piece.task for piece in pieces}) <= 30
    assert max(Counter(piece.shard for piece in pieces).values()) <= 250


def test_a_few_files_get_a_task_each_and_share_their_results_files():
    pieces = into_tasks(files([MB] * 6), part_s=1200, cores=2)
    assert (len({p.task for p in pieces}), len({p.shard for p in pieces})) == (6, 1)


def test_cores_finish_together_whatever_the_sizes():
    sizes = MB * np.random.default_rng(0).lognormal(2, 1.2, 2000)
    work, busy = Counter(), [0.0] * 16
    for piece in into_tasks(files(sizes, cameras=5), part_s=1200, cores=16):
        work[piece.task] += piece.size
    for number in sorted(work):
        heapq.heapreplace(busy, busy[0] + work[number])
    assert max(busy) < 1.1 * sizes.sum() / 16


@pytest.mark.parametrize(
    ("command", "dates"), [("scan", {"20", "21"}), ("events", {"10"}), ("compact", set())]
)
def test_a_command_opens_only_its_own_dates(run_scan, out, tmp_path, monkeypatch, command, dates):
    folder = new_folder(out)
    for day in range(1, 21):
        time = at(f"{day:02}T08:00")
        commit(folder, video(f"gate/{time:%Y%m%dT%H%M%S}", time, (1, 2), path_time=time))
    run("compact", out)
    write_video(new := tmp_path / "gate/20261221T080000.mp4")
    opened, read_file = set(), ResultsFolder.read_file

    def watched(self, path):
        opened.add(path.split("/")[1][-2:])
        return read_file(self, path)

    monkeypatch.setattr(ResultsFolder, "read_file", watched)
    if command == "scan":
        assert run_scan(new, out).status == 0
    else:
        run(
            command,
            out,
            *["--since", "2026-12-10", "--until", "2026-12-10"] * (command == "events"),
        )
    assert opened <= dates and bool(opened) == bool(dates)
