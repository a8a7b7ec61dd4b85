"""Predict-then-learn errors, beside those of predicting the mean of the earlier targets."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.compiled import IN_MATRIX, IN_VECTOR, INT, MATRIX, VECTOR, kernel
from thetastream.core.examples import Array, Examples
from thetastream.core.objective import Objective, value

RECENT_ROWS = 500  # a row's say in the recent figures falls by e over this many more
WEIGHT, ABSOLUTE, SQUARED, BASELINE_ABSOLUTE, BASELINE_SQUARED, LOSS = range(6)


@kernel(IN_MATRIX, IN_MATRIX, IN_MATRIX, IN_VECTOR, INT, IN_VECTOR, MATRIX, VECTOR)
def _score(
    H: Array,
    P: Array,
    Y: Array,
    weights: Array,
    loss: int,
    thresholds: Array,
    sums: Array,
    means: Array,
) -> None:
    row, k, each = np.zeros(6), len(means), 1 / len(means)
    for i in range(len(H)):
        for term in range(6):
            row[term] = term == WEIGHT
        for target in range(k):
            y = Y[i, target]
            error, baseline = P[i, target] - y, means[target] - y
            means[target] -= baseline * weights[i] / (sums[0, WEIGHT] + weights[i])
            row[ABSOLUTE] += abs(error) * each
            row[SQUARED] += error**2 * each
            row[BASELINE_ABSOLUTE] += abs(baseline) * each
            row[BASELINE_SQUARED] += baseline**2 * each
            row[LOSS] += value(loss, H[i, target], y, thresholds[target])
        for term in range(6):
            sums[0, term] += weights[i] * row[term]
            sums[1, term] = (1 - 1 / RECENT_ROWS) * sums[1, term] + weights[i] * row[term]


@dataclass(frozen=True)
class Scores:
    means: Array  # of each target
    sums: Array  # overall, then recent

    @classmethod
    def start(cls, targets: int) -> "Scores":
        return cls(np.zeros(targets), np.zeros((2, 6)))

    def add(
        self, rows: Examples, H: Array, P: Array, objective: Objective, thresholds: Array
    ) -> "Scores":
        """Score the first rows, given as many h and predictions."""
        means, sums = self.means.copy(), self.sums.copy()
        H, P, Y, weights = map(np.ascontiguousarray, (H, P, rows.Y, rows.each_weight()))
        _score(H, P, Y, weights, objective.loss_number, thresholds, sums, means)
        return Scores(means, sums)

    def means_of_terms(self, recent: bool) -> list[float]:
        """NaN until a row is scored."""
        sums = self.sums[int(recent)].tolist()
        return [each / (sums[WEIGHT] or np.nan) for each in sums]
