"""The closed form: slopes that minimise ‖Rw − t‖ for a triangular R, whatever its rank."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thetastream.core import collinear
from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.core.rule import ROUNDING
from thetastream.core.triangles import (
    column_norms,
    inverted,
    rearranged,
    reciprocal_condition,
    solved,
)

LEAST_SPREAD = 1e-100  # with less, a slope could overflow


@dataclass(frozen=True)
class Solution:
    slopes: Array  # d × k
    rank: int
    constant: NDArray[np.bool_]  # features that never vary: their slope is 0
    collinear: NDArray[np.bool_]  # features that can stand in for each other
    _inverse: Callable[[], Array]  # of R, for the features that vary

    @cached_property
    def whitener(self) -> Array:
        """d × rank: times its transpose, the inverse of RᵀR."""
        if not self.constant.any():
            return self._inverse()
        whitener = np.zeros((len(self.constant), self.rank))
        whitener[~self.constant] = self._inverse()
        return whitener


def solve(factor: Array, mean: Array, d: int) -> Solution:
    """Fit the later columns of `factor` by its first d; of equal fits, take the smallest."""
    spread = column_norms(factor[:, :d])
    varies = spread > np.maximum(ROUNDING * np.abs(mean[:d]), LEAST_SPREAD)
    # A value's rounding error grows with its size, so a large mean hides a small spread.
    scale = (spread + 1e-3 * np.abs(mean[:d]))[varies]
    slopes, shared = np.zeros((d, len(factor) - d)), np.zeros(d, dtype=bool)
    if (size := len(scale)) < d:
        constant = np.r_[~varies, np.zeros(len(factor) - d, bool)]
        factor = rearranged(factor, np.flatnonzero(~constant), constant)
    R, targets = factor[:size, :size], factor[:size, size:]
    # The condition number is relative, and rounding is judged against the scale itself.
    least_condition = 10 * collinear.TOLERANCE / (spread[varies] / scale).max(initial=1e-300)
    if not size or reciprocal_condition(scaled := R / scale) > least_condition:
        slopes[varies] = solved(R, targets)
        return Solution(slopes, size, ~varies, shared, lambda: inverted(R))
    fit = collinear.smallest_fit(scaled, targets, least_condition)
    slopes[varies], shared[varies] = fit.slopes / scale[:, None], fit.shared
    return Solution(slopes, fit.rank, ~varies, shared, lambda: fit.inverse() / scale[:, None])
