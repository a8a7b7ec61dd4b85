"""The closed form: slopes that minimise ‖Rw − t‖ for a triangular R, whatever its rank."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack, svd

from thetastream.core.examples import Array
from thetastream.core.triangles import column_norms, reciprocal_condition, triangulate

_RANK_TOLERANCE = 1e-12  # a direction this flat holds only the rounding of the data


@dataclass(frozen=True)
class Solution:
    slopes: Array  # d × k
    rank: int
    constant: NDArray[np.bool_]  # features that never vary: their slope is 0
    collinear: NDArray[np.bool_]  # features that can stand in for each other


def solve(factor: Array, mean: Array, d: int) -> Solution:
    """Fit the later columns of `factor` by its first d; of equal fits, take the smallest."""
    spread = column_norms(factor[:, :d])
    # A value's rounding error grows with its size, so a large mean hides a small spread.
    scale = spread + 1e-3 * np.abs(mean[:d])
    varies = spread > _RANK_TOLERANCE * scale
    slopes, collinear = np.zeros((d, len(factor) - d)), np.zeros(d, dtype=bool)
    size = rank = int(varies.sum())
    if size < d:
        factor = triangulate(np.delete(factor, np.flatnonzero(~varies), axis=1))
    if size:
        R, targets = factor[:size, :size], factor[:size, size:]
        scaled = R / scale[varies]
        # The condition number is relative, and rounding is judged against the scale itself.
        if reciprocal_condition(scaled) * np.abs(scaled).max() > 10 * _RANK_TOLERANCE:
            slopes[varies] = lapack.dtrtrs(R, targets)[0]
        else:
            U, steepness, Vt = svd(scaled, check_finite=False)
            rank = int((steepness > _RANK_TOLERANCE).sum())
            smallest = (Vt[:rank].T / steepness[:rank]) @ (U[:, :rank].T @ targets)
            slopes[varies] = smallest / scale[varies, None]
            collinear[varies] = column_norms(Vt[rank:]) > 1e-6
    return Solution(slopes, rank, ~varies, collinear)
