"""Footage for the speed benchmarks, made once and kept in a work folder."""

import io
import os
import subprocess
import sys
import tomllib
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import av

from dpa.results.filing import file_attempts
from dpa.results.folder import ResultsFolder
from tests import clips

SHARED = Path(__file__).resolve().parents[3] / "shared"
DATA = SHARED / "data"
_X265 = '{ preset = "ultrafast", crf = "27", x265-params = "keyint=50:scenecut=0:log-level=error" }'


def made(folder, make):
    """The folder, built under another name first so that a stopped run leaves no half of it."""
    if not folder.exists():
        draft = folder.with_name(f"{folder.name}.{os.getpid()}")
        make(draft)
        draft.rename(folder)
    return folder


def archive(folder, *arguments):
    tool = [sys.executable, SHARED / "tools/make_archive.py"]
    return made(folder, lambda draft: subprocess.run([*tool, draft, *arguments], check=True))


def recoded(folder, camera, size, codec, options, *arguments):
    """One of the archive's cameras with other encoder settings."""
    old = tomllib.loads((DATA / "cameras.toml").read_text())[camera]
    table = folder.with_suffix(".toml")
    table.write_text(
        f'[{camera}]\nclip = "{DATA / old["clip"]}"\nlabel = "{old["label"]}"\n'
        f"busy = {old['busy']}\nquiet = {old['quiet']}\nfps = {old['fps']}\n"
        f'size = {size}\nsuffix = "mp4"\ncodec = "{codec}"\noptions = {options}\n'
    )
    return archive(folder, "--cameras", table, "--seed", "7", *arguments)


def busy(work):
    options = "--only", "room", "road", "park", "--quiet-s", "0", "--minutes", "4", "--copies", "4"
    return archive(work / "busy", *options, "--seed", "7")


def full_hd(work):
    options = "--minutes", "3", "--quiet-s", "25", "--copies", "4"
    return recoded(work / "full-hd", "park", [1920, 1080], "libx265", _X265, *options)


def long_gop(work):
    x264 = '{ preset = "superfast", crf = "25", g = "150", bf = "0", sc_threshold = "0" }'
    options = "--minutes", "8", "--quiet-s", "25", "--copies", "4"
    return recoded(work / "long-gop", "room", [1280, 720], "libx264", x264, *options)


def remux(target, source, first_s=0.0, last_s=float("inf"), repeats=1):
    """Copy whole GOPs of a video, once or over and over."""
    with av.open(source) as clip, av.open(str(target), "w") as output:
        original = clip.streams.video[0]
        stream = output.add_stream_from_template(original)
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in clip.demux(original) if p.size]
        tick = original.time_base
        length = round(len(packets) / original.average_rate / tick)
        for lap in range(repeats):
            for data, pts, dts, is_keyframe in packets:
                if first_s <= pts * tick < last_s:
                    packet = av.Packet(data)
                    shift = lap * length - round(first_s / tick)
                    packet.pts, packet.dts = pts + shift, dts + shift
                    packet.time_base, packet.is_keyframe, packet.stream = tick, is_keyframe, stream
                    output.mux(packet)


def write_truth(folder, rows):
    lines = [f"{name},{start_s:.3f},{end_s:.3f}" for name, start_s, end_s in rows]
    (folder / "truth.csv").write_text("\n".join(["uri,start_s,end_s", *lines, ""]))


def short_files(work, count=2000):
    """Ten-second files, cut from four minutes of the 720p room camera and linked over and over."""
    source = archive(work / "room", "--only", "room", "--minutes", "4", "--seed", "7")
    rows = [line.split(",") for line in (source / "truth.csv").read_text().splitlines()[1:]]

    def make(folder):
        (folder / "videos/room").mkdir(parents=True)
        stamps = (datetime(2026, 12, 1) + timedelta(seconds=10 * n) for n in range(count))
        names, truth = [f"room/{stamp:%Y%m%dT%H%M%S}Z.mp4" for stamp in stamps], []
        for number, name in enumerate(names):
            first_s, path = number % 24 * 10, folder / "videos" / name
            if number < 24:
                remux(path, str(next(source.glob("videos/*/*"))), first_s, first_s + 10)
            else:
                os.link(folder / "videos" / names[number % 24], path)
            spans = ((float(row[1]) - first_s, float(row[2]) - first_s) for row in rows)
            truth += [(name, max(a, 0), min(b, 10)) for a, b in spans if a < 10 and b > 0]
        write_truth(folder, truth)

    return made(work / f"short-{count}", make)


def long_file(work, hours=24):
    """One drawn 320x192 file at 10 frames a second, with three events every five minutes."""
    events = [(20, 26), (130, 133), (200, 245)]

    def make(folder):
        (folder / "videos/yard").mkdir(parents=True)
        lap = clips.encode(clips.pictures(300, events, (320, 192)), options={"bf": "0"})
        remux(folder / "videos/yard/day.mp4", io.BytesIO(lap), repeats=12 * hours)
        starts = range(0, 3600 * hours, 300)
        write_truth(folder, [("yard/day.mp4", t + a, t + b) for t in starts for a, b in events])

    return made(work / f"long-{hours}", make)


def stored_events(work):
    """A results folder with a million events, in 200,000 videos from 100 cameras over 20 days."""

    def make(out):
        folder = ResultsFolder(out)
        folder.prepare()
        for day, half in product(range(20), range(2)):
            rows = {"videos": [], "events": []}
            for camera, number in product(range(100), range(50)):
                start = datetime(2026, 12, day + 1, 12 * half, tzinfo=UTC)
                start += timedelta(minutes=10 * number)
                video = {"camera": f"camera{camera}", "find": "motion"}
                video["uri"] = f"s3://videos/camera{camera}/{start:%Y%m%dT%H%M%S}Z.mp4"
                facts = {"status": "ok", "recorded_at": start, "duration_s": 600.0}
                rows["videos"].append(video | facts | {"covered_s": 600.0, "merge_gap_s": 1.0})
                for start_s in range(20, 600, 120):
                    span = {"start_s": start_s, "end_s": start_s + 9, "confidence": 0.9}
                    span["started_at"] = start + timedelta(seconds=start_s)
                    span["ended_at"] = start + timedelta(seconds=start_s + 9)
                    rows["events"].append(video | span)
            folder.commit(file_attempts(folder, folder.new_id(), rows, {}))

    return made(work / "million", make)


def history(work, videos):
    """Made-up results of format 1, as nightly scans of 20 cameras would leave them."""
    tool = [sys.executable, SHARED / "tools/make_history.py"]
    return made(
        work / f"history-{videos}",
        lambda out: subprocess.run([*tool, out, str(videos)], check=True),
    )
