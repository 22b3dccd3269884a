"""Calls go out a few at a time, left to right, so that only a few GOPs are ever open."""

import numpy as np

from dpa.chain.track import UNASKED, Track
from dpa.planners.interface import Answers, Ask

BATCH = 8


def ask_in_batches(samples: np.ndarray, track: Track, answers: Answers, ask: Ask) -> None:
    """Answer those of the sorted `samples` that are readable and not answered yet."""
    for first in range(0, len(samples), BATCH):
        batch = samples[first : first + BATCH]
        batch = batch[track.readable[batch] & (answers[0, batch] == UNASKED)]
        if len(batch):
            answers[:, batch] = ask(batch)
