"""Jobs and detectors that go wrong, for worker processes to import."""

import os
import signal
import time
from pathlib import Path

from dpa import heartbeat
from dpa.detectors.interface import Box
from dpa.pieces import Receipt, Trouble


def misbehave(how):
    if how == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if how == "hang":
        signal.pause()
    if how == "slow":
        for _ in range(15):
            time.sleep(0.1)
            heartbeat.beat()
    if how == "raise":
        raise ValueError("no good")
    if how == "full":
        Path("/dev/full").write_text("x")


def misbehave_on_each(question, pieces):
    for piece in pieces:
        misbehave(piece.uri)
    return pieces


def list_failures(question, pieces):
    failed = [Trouble(p.uri, "failed", p.failure.reason, True) for p in pieces if p.failure]
    return [Receipt([], {}, failed, [])]


def chatter():
    for _ in range(100_000):
        heartbeat.beat(now=True)


def killed_once(marker):
    if not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "done"


class ByName:
    """Finds dark walkers, and misbehaves as the video's name says."""

    def detect(self, frames):
        misbehave(Path(frames[0].uri).stem)
        print("chatter")
        return [[Box("person", 0.9, 0.4, 0.5, 0.2, 0.3)] * int(f.image.min() < 40) for f in frames]


class Broken:
    def detect(self, frames):
        with Path(os.environ["TRIED"]).open("a") as file:
            print(frames[0].uri, file=file)
        raise RuntimeError("the licence server is down")


def beat_often():
    heartbeat._INTERVAL_S = 0
