"""Upper-triangular factors: a few rows R that stand in for many rows Z, since RᵀR = ZᵀZ."""

import numpy as np
from numpy.typing import NDArray

from thetastream.core.examples import Array
from thetastream.core.lapack import call, to_overwrite, to_read


def absorb(factor: Array, rows: Array, triangular: bool = False) -> Array:
    """The factor of `factor` stacked on `rows`, by orthogonal steps, which lose no digits.

    It takes a third of the work if the rows are `triangular` too.
    """
    if not rows.size:
        return factor
    (m, n), stacked = rows.shape, to_overwrite(factor)
    panel = min(n, 4 if n <= 64 else 16 if n <= 256 else 32)
    spare = np.empty(panel * n), panel, np.empty(panel * n)
    call("dtpqrt", m, n, m * triangular, panel, stacked, n, to_overwrite(rows), m, *spare)
    return stacked


def triangulate(rows: Array) -> Array:
    return absorb(np.zeros((rows.shape[1], rows.shape[1])), rows)


def rearranged(factor: Array, columns: NDArray[np.intp], moved: NDArray[np.bool_]) -> Array:
    """The factor of these columns, of which only the `moved` are out of order or left out."""
    chosen = factor.T[columns].T
    rows, kept = chosen[moved], chosen.T.take(columns, axis=1).T
    kept[moved[columns]] = 0.0
    return absorb(kept, rows[rows.any(axis=1)])


def cholesky(products: Array) -> Array | None:
    """The factor that has these sums of products, if there is one."""
    factor = to_overwrite(products)
    failed = call("dpotrf", b"U", len(factor), factor, max(1, len(factor)))
    return None if failed else np.tril(factor.T).T


def solved(factor: Array, targets: Array) -> Array:
    """R⁻¹ · targets"""
    n, answer = len(factor), to_overwrite(targets)
    if answer.size:
        call("dtrtrs", b"U", b"N", b"N", n, answer.shape[1], to_read(factor), n, answer, n)
    return answer


def inverted(factor: Array) -> Array:
    inverse = to_overwrite(factor)
    if inverse.size:
        call("dtrtri", b"U", b"N", len(inverse), inverse, len(inverse))
    return inverse


def column_norms(matrix: Array) -> Array:
    norms: Array = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return norms


def reciprocal_condition(factor: Array) -> float:
    """Near 1 when the columns are unrelated; near 0 when one is a blend of the others."""
    n, answer = len(factor), np.ones(1)
    if n:
        spare = np.empty(3 * n), np.empty(n)
        call("dtrcon", b"1", b"U", b"N", n, to_read(factor), n, answer, *spare)
    return float(answer[0])
