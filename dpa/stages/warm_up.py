"""What a worker can do before its first job arrives."""

import gc
import importlib
import sys


def warm_up() -> None:
    # Imports make many objects and no garbage, so collecting among them is wasted time.
    gc.disable()
    try:
        importlib.import_module("dpa.stages.tasks")
        _load_numba()
    finally:
        gc.freeze()
        gc.enable()


def _load_numba() -> None:
    from numba.core.registry import cpu_target

    # numba's first kernel imports scipy.linalg just to see whether BLAS is there. That is a tenth
    # of a short scan, and no kernel here uses it.
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
    try:
        cpu_target.target_context.refresh()
    finally:
        del sys.modules["scipy.linalg"]
