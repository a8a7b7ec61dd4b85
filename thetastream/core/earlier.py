"""The θs of the last few rows, so that a row can be scored as if it had been predicted ahead."""

from dataclasses import dataclass, field

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.feature_map import FeatureMap

_A_HORIZON = 4  # so many are kept for one, and the θ that scores a row is a quarter too old at most


def stride_for(delay: int) -> int:
    return max(1, delay // _A_HORIZON)


@dataclass(frozen=True, eq=False)
class EarlierThetas:
    rows: list[int] = field(default_factory=list)  # that each had learned
    thetas: list[Array] = field(default_factory=list)

    def adding(self, rows: int, theta: Array, delay: int) -> "EarlierThetas":
        if self.rows and 0 < rows - self.rows[-1] < stride_for(delay):
            return self
        first = max(0, int(np.searchsorted(self.rows, rows - delay + 1, "right")) - 1)
        kept = slice(first, int(np.searchsorted(self.rows, rows)))
        return EarlierThetas([*self.rows[kept], rows], [*self.thetas[kept], theta])

    def mapped(self, change: FeatureMap) -> "EarlierThetas":
        return EarlierThetas(self.rows, list(map(change.theta, self.thetas)))

    def predict(self, X: Array, first: int, delay: int) -> Array:
        """h for the rows from number `first` on, each by the last θ that is old enough."""
        known = first + np.arange(len(X)) - delay + 1
        chosen = (np.searchsorted(self.rows, known, "right") - 1).clip(0)
        thetas = np.array(self.thetas)
        every = thetas[:, :, 1:] @ X.T + thetas[:, :, :1]
        return np.asarray(every[chosen, :, np.arange(len(X))])
