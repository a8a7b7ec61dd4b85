"""Standardising a stream by its running mean and spread, for the textbook rule with `scale`."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.compiled import BOOL, FLOAT, IN_MATRIX, IN_VECTOR, MATRIX, VECTOR, kernel
from thetastream.core.examples import Array, Examples, select
from thetastream.core.rule import Scaling


@kernel(IN_MATRIX, IN_VECTOR, MATRIX, VECTOR, VECTOR, FLOAT, BOOL)
def _standardise(
    X: Array, weights: Array, Z: Array, mean: Array, variance: Array, total: float, centred: bool
) -> float:
    for i in range(len(X)):
        total += weights[i]
        share = weights[i] / total
        for j in range(len(mean)):
            offset = X[i, j] - mean[j]
            if centred:
                mean[j] += share * offset
            variance[j] += share * (offset * (X[i, j] - mean[j]) - variance[j])
            Z[i, j] = (X[i, j] - mean[j]) / np.sqrt(variance[j]) if variance[j] > 0 else 0.0
    return total


@dataclass
class Scaler:
    mean: Array
    variance: Array
    weight: float = 0.0

    @property
    def scaling(self) -> Scaling:
        return Scaling(self.mean, np.sqrt(np.where(self.variance > 0, self.variance, 1.0)))

    def select(self, sources: list[int]) -> None:
        self.mean, self.variance = select(np.array([self.mean, self.variance]), sources, axis=1)

    def standardise(self, examples: Examples, centred: bool) -> Examples:
        """Each row in the scale of the rows up to and including it."""
        X, Y, weights = examples.contiguous()
        Z = np.empty(X.shape)
        self.weight = _standardise(X, weights, Z, self.mean, self.variance, self.weight, centred)
        return Examples(Z, Y, weights)
