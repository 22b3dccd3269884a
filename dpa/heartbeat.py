"""Signs of life from long loops, by which a guard tells slow work from a hang."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DECODER, DETECTOR, PLANNER, LOADING = "the decoder", "the detector", "the planner", "the start-up"

_INTERVAL_S = 0.25
_listener: Callable[[str, float], None] | None = None
_doing = LOADING
_last_beat = 0.0
_item, _items, _share = 0, 1, 0.0


def listen(listener: Callable[[str, float], None]) -> None:
    global _listener
    _listener = listener


def beat(now: bool = False) -> None:
    global _last_beat
    if _listener and (now or time.monotonic() - _last_beat > _INTERVAL_S):
        _last_beat = time.monotonic()
        _listener(_doing, (_item + _share) / _items)


def begin(item: int, items: int) -> None:
    """Say which of a job's videos is next."""
    global _item, _items, _share
    _item, _items, _share = item, items, 0.0


def reach(share: float) -> None:
    """Say that at least so much of that video's work is done."""
    global _share
    _share = min(max(_share, share), 1.0)


@contextmanager
def doing(activity: str) -> Iterator[None]:
    """Name what is to blame if the process dies in this block."""
    global _doing
    before, _doing = _doing, activity
    beat(now=True)
    try:
        yield
    finally:
        _doing = before
        beat(now=True)
