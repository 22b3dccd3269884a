"""The dpa command."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

from dpa.errors import DpaError, UsageError


def main(arguments: Sequence[str] | None = None) -> None:
    words = sys.argv[1:] if arguments is None else list(arguments)
    atexit.register(_spare_the_last_collection)
    from .app import make_app

    # As an exception, so that temporary folders and workers are cleared away.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        make_app()(words, prog_name="dpa")
    except (DpaError, OSError) as error:
        if os.environ.get("DPA_DEBUG"):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        signal.signal(signal.SIGTERM, before)


def _spare_the_last_collection() -> None:
    if "torch" not in sys.modules:  # whose bindings would report what is left as leaks
        gc.freeze()
