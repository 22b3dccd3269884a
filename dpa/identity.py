"""Telling whether two things are the same: settings, names and the content of files."""

import hashlib
import json
from collections.abc import Callable

_SAMPLE_BYTES = 4096


def digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def sample_content(size: int, read: Callable[[int, int], bytes]) -> str:
    """A digest of a file's size, start, middle and end. `read` takes a range of bytes."""
    starts = sorted({max(size - _SAMPLE_BYTES, 0) * half // 2 for half in range(3)})
    return digest(size, b"".join(read(start, start + _SAMPLE_BYTES) for start in starts).hex())
