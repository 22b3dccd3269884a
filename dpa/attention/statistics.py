"""The mixture's two passes over the points, each as one matrix product."""

import math
from typing import NamedTuple

import numpy as np

from dpa.attention.kernels import BLOCK, TILE, add_moments, assign_and_add, assign_points
from dpa.attention.variational import Moments, Quadratics, outer

_CACHE_LINE = 64


class Assignment(NamedTuple):
    """Points shared out among components: Bishop (2006), eq. 10.49."""

    responsibilities: np.ndarray  # (K, N)
    log_density: np.ndarray  # log Σ_k ρ_nk, (N,)


class Statistics:
    """Points expanded once to the distinct products of (1, x): 36 in seven dimensions.

    A Gaussian's log density is linear in them, and its update needs only their sums. `noise` is
    each coordinate's standard error. It enters the squares, so that no component can be narrower
    and both steps still climb the same bound.
    """

    def __init__(self, points: np.ndarray, noise: np.ndarray | float = 0.0) -> None:
        self._size, dimensions = points.shape
        self._dtype = points.dtype
        # Products about the mean lose the fewest digits.
        self._origin = points.mean(axis=0, dtype=float).astype(points.dtype)
        self._rows, self._columns = np.triu_indices(dimensions + 1)
        self._halves = np.where(self._rows == self._columns, 0.5, 1.0)

        products = self._blocks(len(self._rows), math.ceil(self._size / BLOCK))
        _fill(products, np.vstack([np.ones(self._size, self._dtype), (points - self._origin).T]))
        variances = np.broadcast_to(np.square(noise), dimensions).astype(self._dtype)
        for index in range(dimensions + 1, len(self._rows)):
            row, column = self._rows[index], self._columns[index]
            np.multiply(products[:, row], products[:, column], out=products[:, index])
            if row == column:
                products[:, index] += variances[row - 1] * products[:, 0]
        self._products = products

    def assign(self, quadratics: Quadratics) -> Assignment:
        """The E step."""
        used = len(quadratics.peaks)
        shares = self._blocks(used, len(self._products))
        peaks, totals = np.empty((2, len(self._products), BLOCK), self._dtype)
        assign_points(self._products, self._coefficients(quadratics), used, shares, peaks, totals)
        rows = shares[:, :used].swapaxes(0, 1).reshape(used, -1)
        return Assignment(rows[:, : self._size], self._log_density(peaks, totals))

    def moments(self, responsibilities: np.ndarray) -> Moments:
        """The sums behind the M step, from responsibilities (K, N)."""
        shares = self._blocks(len(responsibilities), len(self._products))
        _fill(shares, responsibilities)
        sums = np.zeros((shares.shape[1], self._products.shape[1]))
        add_moments(self._products, shares, sums)
        return self._centred(sums[: len(responsibilities)])

    def reassign(self, quadratics: Quadratics) -> tuple[Moments, float]:
        """The moments after an E step, and the entropy of its responsibilities."""
        used, coefficients = len(quadratics.peaks), self._coefficients(quadratics)
        peaks, totals = np.empty((2, len(self._products), BLOCK), self._dtype)
        scratch, sums = self._blocks(used, 1)[0], np.zeros(coefficients.T.shape)
        assign_and_add(self._products, coefficients, used, scratch, peaks, totals, sums)
        # -Σ r log r needs no logarithm per responsibility, as log r = log ρ - log Σ ρ.
        entropy = self._log_density(peaks, totals).sum(dtype=float) - (coefficients.T * sums).sum()
        return self._centred(sums[:used]), float(entropy)

    def _log_density(self, peaks: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return (peaks + np.log(totals)).ravel()[: self._size]

    def _centred(self, sums: np.ndarray) -> Moments:
        side = len(self._origin) + 1
        raw = np.empty((len(sums), side, side))
        distinct = sums[:, : len(self._rows)]
        raw[:, self._rows, self._columns] = raw[:, self._columns, self._rows] = distinct
        counts = raw[:, 0, 0]
        means = raw[:, 0, 1:] / np.maximum(counts, np.finfo(float).tiny)[:, None]
        scatters = raw[:, 1:, 1:] - counts[:, None, None] * outer(means)
        return Moments(counts, means + self._origin, scatters)

    def _coefficients(self, quadratics: Quadratics) -> np.ndarray:
        """Each product's weight in each component's log ρ, (S, K)."""
        peaks, means, precisions = quadratics
        means = means - self._origin
        side = len(self._origin) + 1
        form = np.empty((len(peaks), side, side))
        form[:, 0, 1:] = (precisions @ means[:, :, None])[:, :, 0]
        form[:, 0, 0] = 2 * peaks - (form[:, 0, 1:] * means).sum(axis=1)
        form[:, 1:, 1:] = -precisions
        distinct = (form[:, self._rows, self._columns] * self._halves).T
        padded = np.zeros((self._products.shape[1], _whole_tiles(len(peaks))), self._dtype)
        padded[: len(distinct), : len(peaks)] = distinct
        return padded

    def _blocks(self, rows: int, count: int) -> np.ndarray:
        """Room for `rows` values a point. Vector loads are slow where they straddle cache lines."""
        shape = (count, _whole_tiles(rows), BLOCK)
        length = math.prod(shape) * self._dtype.itemsize
        memory = np.zeros(length + _CACHE_LINE, np.uint8)
        skip = -memory.ctypes.data % _CACHE_LINE
        return memory[skip : skip + length].view(self._dtype).reshape(shape)


def _whole_tiles(rows: int) -> int:
    return rows + -rows % TILE


def _fill(blocks: np.ndarray, rows: np.ndarray) -> None:
    """Copy (R, N) into blocks. The padding stays zero, and so adds nothing to any sum."""
    whole, rest = divmod(rows.shape[1], BLOCK)
    split = rows[:, : whole * BLOCK].reshape(len(rows), whole, BLOCK)
    blocks[:whole, : len(rows)] = split.swapaxes(0, 1)
    blocks[whole:, : len(rows), :rest] = rows[:, whole * BLOCK :]
