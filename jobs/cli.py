"""The dpa command."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from dpa.errors import DpaError, UsageError

_NO_LOCAL_WORKERS = {"spark", "--engine=spark", "--dry-run", "--help"}


def main(arguments: Sequence[str] | None = None) -> None:
    words = sys.argv[1:] if arguments is None else list(arguments)
    if words[:1] == ["scan"] and _NO_LOCAL_WORKERS.isdisjoint(words):
        _start_a_worker()
    atexit.register(gc.freeze)  # spares the exit a last collection
    from jobs.app import make_app

    try:
        make_app()(words, prog_name="dpa")
    except (DpaError, OSError) as error:
        if os.environ.get("DPA_DEBUG"):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _start_a_worker() -> None:
    """Its imports are half of a short scan, so they begin before this process's own."""
    from dpa.engine.local import start_early
    from dpa.stages.warm_up import warm_up
    from udfs.session import is_submitted

    if not is_submitted():
        start_early(warm_up)


if __name__ == "__main__":
    main()
