"""Upper-triangular factors: a few rows R that stand in for many rows Z, since RᵀR = ZᵀZ."""

import numpy as np
from scipy.linalg import lapack

from thetastream.core.examples import Array


def absorb(factor: Array, rows: Array, triangular: bool = False) -> Array:
    """The factor of `factor` stacked on `rows`, by orthogonal steps, which lose no digits.

    It takes a third of the work if the rows are `triangular` too.
    """
    if not rows.size:
        return factor
    panel = min(len(factor), 4 if len(factor) <= 64 else 16 if len(factor) <= 256 else 32)
    stacked: Array = lapack.dtpqrt(len(rows) * triangular, panel, factor, rows)[0]
    return stacked


def triangulate(rows: Array) -> Array:
    return absorb(np.zeros((rows.shape[1], rows.shape[1])), rows)


def column_norms(matrix: Array) -> Array:
    norms: Array = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return norms


def reciprocal_condition(factor: Array) -> float:
    """Near 1 when the columns are unrelated; near 0 when one is a blend of the others."""
    return float(lapack.dtrcon(factor)[0]) if factor.size else 1.0
