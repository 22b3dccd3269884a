"""Which GPU a worker's model runs on."""

import os

WORKER = "DPA_WORKER"  # the variable that numbers the workers of one machine


def gpu_among(visible: int) -> int:
    """Under Spark's assignment a worker sees only its task's. Otherwise workers take turns."""
    return int(os.environ.get(WORKER, 0)) % visible
