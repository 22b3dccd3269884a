"""The mixture's two matrix products, compiled.

Arrays are (blocks, rows, BLOCK), so that a block of points stays in cache. The products go four
rows by four, which keeps sixteen values in vector registers. With so few rows that is quicker than
BLAS, and it starts no threads.
"""

import math
from typing import Any

import numpy as np
from numba import njit

BLOCK = 256
TILE = 4  # every count of rows is a multiple of this

# Sums may be reordered so that they vectorise. Nothing here is infinite.
_compiled = njit(cache=True, fastmath=True, error_model="numpy")
_LOWEST_EXPONENT = -50.0  # lower would give denormal numbers, which are slow
_TAYLOR = tuple(1 / math.factorial(power) for power in range(8, -1, -1))

Four = tuple[Any, Any, Any, Any]


@_compiled
def assign_points(
    products: np.ndarray,
    coefficients: np.ndarray,
    used: int,
    shares: np.ndarray,
    peaks: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Bishop (2006), eqs. 10.46 and 10.49, for the first `used` components.

    log ρ is coefficients (S, K) against products (blocks, S, BLOCK). Fills shares (blocks, K,
    BLOCK), and peaks and totals (blocks, BLOCK), such that log Σ ρ = peak + log total.
    """
    for block in range(len(products)):
        _multiply(coefficients, products[block], shares[block])
        _normalise(shares[block], used, peaks[block], totals[block])


@_compiled
def add_moments(products: np.ndarray, shares: np.ndarray, sums: np.ndarray) -> None:
    """Bishop (2006), eqs. 10.51 to 10.53: adds Σ_n r_nk products_sn to float64 sums (K, S)."""
    for block in range(len(products)):
        _accumulate(products[block], shares[block], sums)


@_compiled
def assign_and_add(
    products: np.ndarray,
    coefficients: np.ndarray,
    used: int,
    scratch: np.ndarray,
    peaks: np.ndarray,
    totals: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Both of the above, with each block's shares used up in `scratch` while they are in cache."""
    for block in range(len(products)):
        _multiply(coefficients, products[block], scratch)
        _normalise(scratch, used, peaks[block], totals[block])
        _accumulate(products[block], scratch, sums)


@_compiled
def _accumulate(rows: np.ndarray, shares: np.ndarray, sums: np.ndarray) -> None:
    zero = rows.dtype.type(0)
    for k in range(0, len(shares), TILE):
        for s in range(0, len(rows), TILE):
            a = b = c = d = (zero, zero, zero, zero)
            for n in range(BLOCK):
                r, x = _four(shares, k, n), _four(rows, s, n)
                a, b = _add_scaled(a, r[0], x), _add_scaled(b, r[1], x)
                c, d = _add_scaled(c, r[2], x), _add_scaled(d, r[3], x)
            for i in range(TILE):
                sums[k, s + i] += a[i]
                sums[k + 1, s + i] += b[i]
                sums[k + 2, s + i] += c[i]
                sums[k + 3, s + i] += d[i]


@_compiled
def _multiply(coefficients: np.ndarray, rows: np.ndarray, result: np.ndarray) -> None:
    for k in range(len(result)):
        for n in range(BLOCK):
            result[k, n] = 0
    for k in range(0, len(result), TILE):
        for s in range(0, len(rows), TILE):
            a, b = _four(coefficients, s, k), _four(coefficients, s, k + 1)
            c, d = _four(coefficients, s, k + 2), _four(coefficients, s, k + 3)
            for n in range(BLOCK):
                x = _four(rows, s, n)
                result[k, n] += _dot(a, x)
                result[k + 1, n] += _dot(b, x)
                result[k + 2, n] += _dot(c, x)
                result[k + 3, n] += _dot(d, x)


@_compiled
def _normalise(shares: np.ndarray, used: int, peaks: np.ndarray, totals: np.ndarray) -> None:
    real = shares.dtype.type
    for n in range(BLOCK):
        peaks[n], totals[n] = shares[0, n], 0
    for k in range(1, used):
        for n in range(BLOCK):
            peaks[n] = max(peaks[n], shares[k, n])
    for k in range(used):
        for n in range(BLOCK):
            # exp x = (exp(x / 64))^64 by Taylor's series; the library's exp does not vectorise.
            x = max(shares[k, n] - peaks[n], real(_LOWEST_EXPONENT)) * real(1 / 64)
            share = real(0)
            for power in range(len(_TAYLOR)):
                share = share * x + real(_TAYLOR[power])
            for _ in range(6):
                share *= share
            shares[k, n] = share
            totals[n] += share
    for k in range(used):
        for n in range(BLOCK):
            shares[k, n] /= totals[n]


@_compiled
def _four(matrix: np.ndarray, row: int, column: int) -> Four:
    return (
        matrix[row, column],
        matrix[row + 1, column],
        matrix[row + 2, column],
        matrix[row + 3, column],
    )


@_compiled
def _dot(a: Four, b: Four) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@_compiled
def _add_scaled(total: Four, scale: Any, x: Four) -> Four:
    return (
        total[0] + scale * x[0],
        total[1] + scale * x[1],
        total[2] + scale * x[2],
        total[3] + scale * x[3],
    )
