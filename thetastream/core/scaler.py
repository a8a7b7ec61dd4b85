"""The textbook rule with `scale`: on a stream standardised by its running mean and spread."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.compiled import BOOL, FLOAT, IN_MATRIX, IN_VECTOR, MATRIX, kernel
from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.objective import Objective
from thetastream.core.rule import Scaling, StepRule, varies
from thetastream.core.textbook import Textbook


@kernel(IN_MATRIX, IN_VECTOR, MATRIX, MATRIX, FLOAT, BOOL)
def _standardise(
    X: Array, weights: Array, Z: Array, moments: Array, total: float, centred: bool
) -> float:
    """Fill Z with each row in the scale of the rows up to and including it."""
    mean, variance = moments[0], moments[1]
    for i in range(len(X)):
        total += weights[i]
        share = weights[i] / total if total else 0.0
        for j in range(len(mean)):
            offset = X[i, j] - mean[j]
            if centred:
                mean[j] += share * offset
            variance[j] += share * (offset * (X[i, j] - mean[j]) - variance[j])
            spread = np.sqrt(variance[j]) if varies(mean[j], variance[j]) else np.inf
            Z[i, j] = (X[i, j] - mean[j]) / spread
    return total


@dataclass(frozen=True)
class Scaled:
    textbook: Textbook
    moments: Array  # each feature's mean and variance
    weight: float

    @classmethod
    def start(cls, theta: Array, thresholds: Array, moments: Array, weight: float) -> "Scaled":
        return cls(
            Textbook.start(Scaling.of(*moments).from_raw(theta), thresholds), moments, weight
        )

    @property
    def theta(self) -> Array:
        return np.nan_to_num(Scaling.of(*self.moments).to_raw(self.textbook.theta))

    @property
    def thresholds(self) -> Array:
        return self.textbook.thresholds

    @property
    def seen(self) -> int:
        return self.textbook.seen

    @property
    def diverged(self) -> bool:
        return self.textbook.diverged

    def is_unstable(self, rows: Examples, rule: StepRule) -> bool:
        scaled = Examples(Scaling.of(*self.moments).features(rows.X), rows.Y)
        return self.textbook.is_unstable(scaled, rule)

    def mapped(self, change: FeatureMap, centred: bool) -> "Scaled":
        moments = change.moments(self.moments, centred)
        return Scaled(self.textbook.mapped(change, centred), moments, self.weight)

    def learn(self, rows: Examples, rule: StepRule, objective: Objective) -> tuple["Scaled", Array]:
        X, Y, weights = rows.contiguous()
        Z, moments, centred = np.empty(X.shape), self.moments.copy(), objective.intercept
        weight = _standardise(X, weights, Z, moments, self.weight, centred)
        textbook, H = self.textbook.learn(Examples(Z, Y, weights), rule, objective)
        if textbook.stopped:  # the scale stops where θ did, however many rows this read brought
            moments = self.moments.copy()
            weight = _standardise(X[: len(H)], weights, Z, moments, self.weight, centred)
        return Scaled(textbook, moments, weight), H
