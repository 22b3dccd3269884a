"""Slow references that enumerate every path. They share no code with the kernels."""

from itertools import groupby, product

import numpy as np


def random_chain(length, seed):
    rng = np.random.default_rng(seed)
    return rng.uniform(0.02, 0.9, length), rng.uniform(0.02, 0.9, length)


def paths(rise, fall):
    """Every path, shaped (paths, samples), and its probability. The chain starts from state 0."""
    every = np.array(list(product((0, 1), repeat=len(rise))))
    before = np.pad(every[:, :-1], ((0, 0), (1, 0)))
    switch = np.where(before, fall, rise)
    return every, np.where(every != before, switch, 1 - switch).prod(axis=1)


def runs_of(path, state=1):
    first = 0
    for value, group in groupby(path):
        length = len(list(group))
        if value == state:
            yield first, first + length
        first += length
