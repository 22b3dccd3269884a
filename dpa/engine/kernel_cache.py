"""Where numba keeps compiled kernels."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def make_room_for_kernels(scratch: Path | None = None) -> None:
    """Numba refuses to load a kernel unless it can cache it, in the install or the home folder."""
    if os.environ.get("NUMBA_CACHE_DIR") or os.access(Path(__file__).parent, os.W_OK):
        return
    with suppress(OSError, RuntimeError):  # the second is for a user with no home
        user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "numba").expanduser()
        user_cache.mkdir(parents=True, exist_ok=True)
        if os.access(user_cache, os.W_OK):
            return
    if scratch is None:
        scratch = Path(tempfile.mkdtemp(prefix="dpa-"))
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = str(scratch / "numba")
