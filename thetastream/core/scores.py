"""Predict-then-learn errors, beside those of predicting the mean of the earlier targets."""

from dataclasses import dataclass, field

import numpy as np

from thetastream.core.compiled import IN_MATRIX, IN_VECTOR, INT, MATRIX, VECTOR, kernel
from thetastream.core.examples import Array, Examples
from thetastream.core.losses import response, value

RECENT_ROWS = 500  # a row's say in the recent figures falls by e over this many more
WEIGHT, ABSOLUTE, SQUARED, BASELINE_ABSOLUTE, BASELINE_SQUARED, LOSS = range(6)


@kernel(IN_MATRIX, IN_MATRIX, IN_VECTOR, INT, IN_VECTOR, MATRIX, VECTOR)
def _score(
    H: Array, Y: Array, weights: Array, loss: int, deltas: Array, sums: Array, means: Array
) -> None:
    row, k, each = np.zeros(6), len(means), 1 / len(means)
    for i in range(len(H)):
        for term in range(6):
            row[term] = term == WEIGHT
        for target in range(k):
            y = Y[i, target]
            error, baseline = response(loss, H[i, target]) - y, means[target] - y
            means[target] -= baseline * weights[i] / (sums[0, WEIGHT] + weights[i])
            row[ABSOLUTE] += abs(error) * each
            row[SQUARED] += error**2 * each
            row[BASELINE_ABSOLUTE] += abs(baseline) * each
            row[BASELINE_SQUARED] += baseline**2 * each
            row[LOSS] += value(loss, H[i, target], y, deltas[target])
        for term in range(6):
            sums[0, term] += weights[i] * row[term]
            sums[1, term] = (1 - 1 / RECENT_ROWS) * sums[1, term] + weights[i] * row[term]


@dataclass
class Scores:
    means: Array  # of each target
    sums: Array = field(default_factory=lambda: np.zeros((2, 6)))  # overall, then recent

    def add(self, examples: Examples, H: Array, loss: int, deltas: Array) -> None:
        """Score the first rows, as many as H has."""
        Y, weights = np.ascontiguousarray(examples.Y), np.ascontiguousarray(examples.each_weight())
        _score(np.ascontiguousarray(H), Y, weights, loss, deltas, self.sums, self.means)

    def mean(self, term: int, recent: bool) -> float:
        """NaN until a row is scored."""
        sums = self.sums[int(recent)].tolist()
        return float(sums[term] / sums[WEIGHT]) if sums[WEIGHT] else np.nan
