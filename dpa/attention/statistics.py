"""The mixture's two passes over the points, each as one matrix product."""

from typing import NamedTuple

import numpy as np

from dpa.attention.variational import Moments, Quadratics, outer

# Products of this many points stay in cache and below the size at which BLAS starts threads, and
# their float32 sums are short enough to be accurate.
_BLOCK = 448
# Smaller responsibilities would become denormal numbers, which are slow.
_LOWEST_LOG_RESPONSIBILITY = -50.0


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
        self.size, dimensions = points.shape
        # Products about the mean lose the fewest digits.
        self._origin = points.mean(axis=0, dtype=float).astype(points.dtype)
        self._rows, self._columns = np.triu_indices(dimensions + 1)
        products = np.zeros((len(self._rows), self.size + -self.size % _BLOCK), points.dtype)
        products[0, : self.size] = 1
        products[1 : dimensions + 1, : self.size] = (points - self._origin).T
        variances = np.broadcast_to(np.square(noise), dimensions).astype(points.dtype)
        for index in range(dimensions + 1, len(products)):
            row, column = self._rows[index], self._columns[index]
            np.multiply(products[row], products[column], out=products[index])
            if row == column:
                products[index, : self.size] += variances[row - 1]
        self._products = products

    def assign(self, quadratics: Quadratics) -> Assignment:
        """The E step."""
        shares = np.empty((len(quadratics.peaks), self._products.shape[1]), self._products.dtype)
        np.matmul(self._coefficients(quadratics), _blocks(self._products), out=_blocks(shares))
        peak = shares.max(axis=0)
        shares -= peak
        np.maximum(shares, np.full_like(peak, _LOWEST_LOG_RESPONSIBILITY), out=shares)
        np.exp(shares, out=shares)
        total = shares.sum(axis=0)
        shares *= 1 / total
        return Assignment(shares[:, : self.size], (peak + np.log(total))[: self.size])

    def moments(self, responsibilities: np.ndarray) -> Moments:
        """The sums behind the M step, from responsibilities (K, N)."""
        shares = responsibilities.astype(self._products.dtype, copy=False)
        whole = self.size - self.size % _BLOCK
        by_block = _blocks(shares[:, :whole]) @ _blocks(self._products[:, :whole]).swapaxes(1, 2)
        sums = by_block.sum(axis=0, dtype=float)
        sums += shares[:, whole:] @ self._products[:, whole : self.size].T

        side = len(self._origin) + 1
        raw = np.empty((len(sums), side, side))
        raw[:, self._rows, self._columns] = raw[:, self._columns, self._rows] = sums
        counts = raw[:, 0, 0]
        means = raw[:, 0, 1:] / np.maximum(counts, np.finfo(float).tiny)[:, None]
        scatters = raw[:, 1:, 1:] - counts[:, None, None] * outer(means)
        return Moments(counts, means + self._origin, scatters)

    def _coefficients(self, quadratics: Quadratics) -> np.ndarray:
        peaks, means, precisions = quadratics
        means = means - self._origin
        side = len(self._origin) + 1
        form = np.empty((len(peaks), side, side))
        form[:, 0, 1:] = (precisions @ means[:, :, None])[:, :, 0]
        form[:, 0, 0] = 2 * peaks - (form[:, 0, 1:] * means).sum(axis=1)
        form[:, 1:, 1:] = -precisions
        halves = np.where(self._rows == self._columns, 0.5, 1.0)
        return (form[:, self._rows, self._columns] * halves).astype(self._products.dtype, order="C")


def entropy(assignment: Assignment, quadratics: Quadratics, moments: Moments) -> float:
    """-Σ r log r without a logarithm per responsibility, as log r = log ρ - log Σ ρ."""
    about_means = moments.scatters + moments.counts[:, None, None] * outer(
        moments.means - quadratics.means
    )
    expected = moments.counts @ quadratics.peaks - (quadratics.precisions * about_means).sum() / 2
    return float(assignment.log_density.sum(dtype=float) - expected)


def _blocks(rows: np.ndarray) -> np.ndarray:
    """A view of (R, N) as (N / block, R, block)."""
    return rows.reshape(len(rows), rows.shape[1] // _BLOCK, _BLOCK).swapaxes(0, 1)
