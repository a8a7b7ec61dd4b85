"""The closed form: slopes that minimise ‖Rw − t‖ for a triangular R, whatever its rank."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack, svd

from thetastream.core.examples import Array
from thetastream.core.rule import ROUNDING
from thetastream.core.triangles import column_norms, reciprocal_condition, triangulate

_RANK_TOLERANCE = 1e-12  # a direction this flat holds only the rounding of the data
_LEAST_SPREAD = 1e-100  # with less, a slope could overflow


@dataclass(frozen=True)
class Solution:
    slopes: Array  # d × k
    rank: int
    constant: NDArray[np.bool_]  # features that never vary: their slope is 0
    collinear: NDArray[np.bool_]  # features that can stand in for each other
    _root: Array  # R for the features that vary or, if that is singular, its pseudo-inverse

    @cached_property
    def whitener(self) -> Array:
        """d × rank: times its transpose, the inverse of RᵀR."""
        whitener = np.zeros((len(self.constant), self.rank))
        if self.rank:
            singular = self.rank < len(self._root)
            whitener[~self.constant] = self._root if singular else lapack.dtrtri(self._root)[0]
        return whitener


def solve(factor: Array, mean: Array, d: int) -> Solution:
    """Fit the later columns of `factor` by its first d; of equal fits, take the smallest."""
    spread = column_norms(factor[:, :d])
    # A value's rounding error grows with its size, so a large mean hides a small spread.
    scale = spread + 1e-3 * np.abs(mean[:d])
    varies = spread > np.maximum(ROUNDING * np.abs(mean[:d]), _LEAST_SPREAD)
    slopes, collinear = np.zeros((d, len(factor) - d)), np.zeros(d, dtype=bool)
    size = int(np.count_nonzero(varies))
    if size < d:
        factor = triangulate(np.delete(factor, np.flatnonzero(~varies), axis=1))
    R, targets = factor[:size, :size], factor[:size, size:]
    scaled = R / scale[varies]
    # The condition number is relative, and rounding is judged against the scale itself.
    if (
        not size
        or reciprocal_condition(scaled) * (spread[varies] / scale[varies]).max()
        > 10 * _RANK_TOLERANCE
    ):
        slopes[varies] = lapack.dtrtrs(R, targets)[0] if size else 0.0
        return Solution(slopes, size, ~varies, collinear, R)
    U, steepness, Vt = svd(scaled, check_finite=False)
    rank = int((steepness > _RANK_TOLERANCE).sum())
    inverse = Vt[:rank].T / steepness[:rank] / scale[varies, None]
    slopes[varies] = inverse @ (U[:, :rank].T @ targets)
    collinear[varies] = column_norms(Vt[rank:]) > 1e-6
    return Solution(slopes, rank, ~varies, collinear, inverse if rank < size else R)


def lasso(factor: Array, penalties: Array) -> Array:
    """The slopes that minimise ½‖Rw − t‖² + Σ penalty·|w|, exactly.

    The dual asks for the shortest Rw whose error pulls on no slope harder than its penalty. Lawson
    and Hanson reduce such a least-distance problem to non-negative least squares.
    """
    from scipy.optimize import nnls  # slow to load, and only this needs it

    d = len(penalties)
    norms = column_norms(factor[:d])
    varies = norms > _LEAST_SPREAD
    norms[~varies] = 1.0
    R, slopes = factor[:d, :d] / norms[:d] * varies[:d], np.zeros((d, len(factor) - d))
    for target in d + np.flatnonzero(varies[d:]) if d else ():
        pull = R.T @ factor[:d, target] / norms[target]
        limit = np.minimum(penalties / norms[:d] / norms[target], 2.0)  # no pull exceeds 1
        bounds = np.r_[pull - limit, -pull - limit]
        parts = nnls(
            np.vstack([np.hstack([R, -R]), bounds]), np.eye(1, d + 1, d)[0], maxiter=100 * d
        )[0]
        slopes[:, target - d] = (
            (parts[:d] - parts[d:]) / (1 - bounds @ parts) * norms[target] / norms[:d]
        )
    return slopes
