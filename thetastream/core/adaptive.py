"""Online descent with nothing to tune: implicit steps at eight rates, the recent best serving."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.compiled import BOOL, CUBE, IN_MATRIX, IN_VECTOR, INT, MATRIX, VECTOR, kernel
from thetastream.core.examples import Array, Examples

_SLOPE_RATES = np.array([0.05, 0.05, 0.3, 0.3, 1.0, 1.0, 10.0, 3.0])
_LEVEL_RATES = np.array([0.02, 10.0, 0.1, 2.0, 0.5, 1.0, 10.0, 0.3])
_FALLING = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0])
_LANES = 8


@kernel(IN_MATRIX, IN_MATRIX, IN_VECTOR, MATRIX, MATRIX, VECTOR, CUBE, CUBE, MATRIX, INT, INT, BOOL)
def _descend(
    X: Array,
    Y: Array,
    weights: Array,
    predictions: Array,
    moments: Array,
    total: Array,
    thetas: Array,
    pending: Array,
    losses: Array,
    seen: int,
    batch_size: int,
    intercept: bool,
) -> None:
    m, d = X.shape
    z, step = np.empty(d), np.empty(_LANES)
    for i in range(m):
        seen += 1
        total[0] += weights[i]
        share, norm = weights[i] / total[0], 0.0
        for j in range(d):
            offset = X[i, j] - moments[0, j]
            if intercept:
                moments[0, j] += share * offset
            moments[1, j] += share * (offset * (X[i, j] - moments[0, j]) - moments[1, j])
            z[j] = (X[i, j] - moments[0, j]) / np.sqrt(moments[1, j]) if moments[1, j] > 0 else 0.0
            norm += z[j] * z[j]
        for target in range(len(thetas)):
            best = np.argmin(losses[target])
            for lane in range(_LANES):
                h = thetas[target, 0, lane]
                for j in range(d):
                    h += thetas[target, 1 + j, lane] * z[j]
                if lane == best:
                    predictions[i, target] = h
                error = h - Y[i, target]
                losses[target, lane] += 0.01 * (error * error - losses[target, lane])
                fall = weights[i] * seen / total[0] / (np.sqrt(seen) if _FALLING[lane] else 1.0)
                level_rate = _LEVEL_RATES[lane] * fall * intercept
                slope_rate = _SLOPE_RATES[lane] * fall / max(d, 1)
                error /= 1 + batch_size * (level_rate + slope_rate * norm)
                pending[target, 0, lane] -= level_rate * error
                step[lane] = slope_rate * error
            for j in range(d):
                for lane in range(_LANES):
                    pending[target, 1 + j, lane] -= step[lane] * z[j]
        if seen % batch_size == 0:
            thetas += pending
            pending[:] = 0.0


@dataclass
class Adaptive:
    moments: Array
    total: Array
    thetas: Array
    pending: Array
    losses: Array
    seen: int = 0

    @classmethod
    def start(cls, theta: Array, mean: Array, variance: Array, weight: float) -> "Adaptive":
        """Begin at θ, given the mean, variance and total weight of any earlier rows."""
        slopes = theta[:, 1:]
        scaled = np.column_stack([theta[:, 0] + slopes @ mean, slopes * np.sqrt(variance)])
        thetas = np.repeat(scaled[:, :, None], _LANES, axis=2)
        losses = np.zeros((len(theta), _LANES))
        return cls(np.array([mean, variance]), np.array([weight]), thetas, 0 * thetas, losses)

    @property
    def theta(self) -> Array:
        best = self.thetas[np.arange(len(self.thetas)), :, self.losses.argmin(axis=1)]
        slopes = best[:, 1:] / np.sqrt(np.where(self.moments[1] > 0, self.moments[1], np.inf))
        return np.column_stack([best[:, 0] - slopes @ self.moments[0], slopes])

    def learn(self, examples: Examples, batch_size: int, intercept: bool) -> Array:
        """Learn the rows in order. Returns each one's prediction from just before."""
        predictions = np.empty(examples.Y.shape)
        state = self.moments, self.total, self.thetas, self.pending, self.losses
        _descend(*examples.contiguous(), predictions, *state, self.seen, batch_size, intercept)
        self.seen += len(examples)
        return predictions
