"""What a scan's worker does before its first task arrives."""

import gc


def warm_up() -> None:
    # Imports make many objects and no garbage; collecting among them takes 7% of their time.
    gc.disable()
    try:
        from numba.core.registry import cpu_target

        import dpa.ask.anchoring  # noqa: F401
        from dpa.engine.compiling import take_turns

        take_turns()
        cpu_target.target_context.refresh()  # the first kernel would, in 0.1 s
    finally:
        gc.freeze()
        gc.enable()
