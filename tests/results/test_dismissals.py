"""dpa dismiss, and the table and filters of dpa events."""

import json
import os
import random
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from rich.cells import cell_len

from dpa.errors import UsageError
from dpa.results.compact import compact
from dpa.results.forget import forget
from tests.results.sample import FORMAT_1, at, commit, every_view, rows, run, tracked_video, video


def ids(out, where="true"):
    sql = f"SELECT event_id FROM events WHERE {where} ORDER BY started_at, uri, start_s"
    return [event_id for (event_id,) in rows(out, sql)]


def test_a_dismissal_leaves_every_view_survives_compaction_and_is_undone(filled):
    before = every_view(filled.uri)
    [early] = ids(filled.uri, "find = 'motion' AND start_s = 10")
    assert "Dismissed 1 event" in run("dismiss", filled.uri, early.upper()).stderr
    assert "Dismissed 0 events" in run("dismiss", filled.uri, early).stderr
    after = every_view(filled.uri)
    lost = {view: len(before[view]) - len(after[view]) for view in before}
    assert {view for view, count in lost.items() if count == 1} == {
        *("events", "incidents", "detections", "tracks", "crossings", "visits")
    }
    assert lost["dismissals"] == -1 and len(ids(filled.uri, "find = 'person'")) == 1
    compact(filled, timedelta(0))
    assert every_view(filled.uri) == after and len(list(filled.files("dismissals"))) == 1
    run("dismiss", filled.uri, early, "--undo")
    assert every_view(filled.uri) == before
    compact(filled, timedelta(0))
    assert every_view(filled.uri) == before


@pytest.mark.parametrize(
    ("spans", "columns", "shown"),
    [
        ([(18.5, 31.5), (32, 33)], {}, [32]),
        ([(20, 24), (26, 30)], {}, []),
        ([(20, 36)], {}, [20]),  # it may now hold a true event too
        ([(20, 30)], {"size_bytes": 200}, [20]),  # the name was used again
        ([(20, 30)], {"size_bytes": 200, "time_source": "path"}, []),  # the file has grown
    ],
)
def test_what_a_rescan_brings_back(folder, spans, columns, shown):
    commit(folder, video("gate/1", at("01T08:00"), (20, 30), size_bytes=100))
    run("dismiss", folder.uri, *ids(folder.uri))
    commit(folder, video("gate/1", at("03T08:00"), *spans, **{"size_bytes": 100} | columns))
    assert rows(folder.uri, "SELECT start_s FROM events") == [(start_s,) for start_s in shown]
    run("dismiss", folder.uri, *ids(folder.uri) or ["--help"])
    assert not ids(folder.uri)


def test_a_dismissal_follows_real_rescans_and_a_move(run_scan, tiny_archive, tmp_path):
    videos, out = shutil.copytree(tiny_archive / "videos", tmp_path / "a"), tmp_path / "out"
    run_scan(videos, out)
    false, *true = ids(out)
    run("dismiss", out, false)
    for path in videos.rglob("*.*"):
        os.utime(path)
    run_scan(videos, out, "--redo")
    run_scan(videos.rename(tmp_path / "b"), out, config="clock_offset_s = 90000")
    assert ids(out) == true
    run("dismiss", out, false, "--undo")
    assert ids(out) == [false, *true]


def test_wrong_ids_dismiss_nothing(filled):
    known = ids(filled.uri)
    for wrong, message in (("e0000000000000", "has no event e0+;"), ("1' OR '", "not an event's")):
        with pytest.raises(UsageError, match=message):
            run("dismiss", filled.uri, known[0], wrong)
    with pytest.raises(UsageError, match="never dismissed"):
        run("dismiss", filled.uri, known[0], "--undo")
    assert ids(filled.uri) == known and len(set(known)) == len(known)


def test_an_old_event_and_one_of_format_1_are_found(folder, tmp_path):
    commit(folder, *(video(f"gate/{d}", at(f"{d:02}T08:00"), (1, 2)) for d in range(1, 30)))
    for out in (folder.uri, shutil.copytree(FORMAT_1, tmp_path / "old")):
        first, *middle, last = ids(out)
        run("dismiss", out, f"{first},{last}")
        assert ids(out) == middle


def test_forgetting_a_camera_leaves_no_trace_of_its_dismissals(filled):
    run("dismiss", filled.uri, *ids(filled.uri))
    forget(filled, cameras=["yard"])
    assert rows(filled.uri, "SELECT DISTINCT camera FROM stored_dismissals") == [("gate",)]
    assert not ids(filled.uri)


def test_the_table_is_for_people(folder):
    twice = datetime(2026, 10, 25, 0, 30, tzinfo=UTC)
    commit(folder, video("gate/1", at("01T08:00"), (18, 27.5)), video("yard/a", None, (63, 300)))
    commit(folder, video("gate/0", twice, (0, 1)))
    a, b, c = ids(folder.uri)
    assert run("events", folder.uri, "--tz", "Europe/Paris").stdout.splitlines() == [
        "id              camera  class   time (Europe/Paris)        length  confidence",
        f"{a}  gate    motion  2026-10-25 02:30:00+02:00     1 s        0.75",
        f"{b}  gate    motion  2026-12-01 09:00:18         9.5 s        0.75",
        f"{c}  yard    motion  01:03 in a.mp4              4 min        0.75",
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_names_fit_in_100_columns_and_keep_their_ends(folder, seed):
    draw = random.Random(seed)
    stem = "".join(draw.choices("ab-门\x1b\n", k=draw.randrange(60, 200)))
    commit(folder, *(video(f"{stem}{n}/{stem}", None, (1, 2), find=stem[:40]) for n in (1, 2)))
    lines = run("events", folder.uri, "--tz", "America/Argentina/Buenos_Aires").stdout.splitlines()
    assert [*map(cell_len, lines)] == [100] * 3 and all(map(str.isprintable, lines))
    assert [line.split()[1][-1] for line in lines[1:]] == ["1", "2"]


def test_incidents_and_confidence(folder):
    first = tracked_video("gate/1", at("01T23:59"), ("a", 10, 20), ("b", 55, 60))
    second = tracked_video("gate/2", at("02T00:00"), ("b", 0, 5))
    second["events"][0]["confidence"] = second["tracks"][0]["confidence"] = 0.9
    commit(folder, first, second)

    def printed(command, *options):
        return json.loads(run(command, folder.uri, "--format", "json", *options).stdout)

    assert [e["start_s"] for e in printed("events", "--min-confidence", 0.9)] == [0]
    assert [i["duration_s"] for i in printed("events", "--incidents")] == [10, 10]
    for options in (("--min-confidence", 0.8), ("--since", "2026-12-02T00:00:03")):
        [incident] = printed("events", "--incidents", *options)
        assert (incident["events"], incident["event_id"]) == (2, ids(folder.uri)[1])
    counts = printed("counts", "--by", "all", "--min-confidence", 0.8)
    assert [row["count"] for row in counts if row["measure"] == "tracks"] == [1]
    with pytest.raises(UsageError, match="expected 0 to 1"):
        printed("events", "--min-confidence", 80)
