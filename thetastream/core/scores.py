"""Predict-then-learn errors."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array, Examples


@dataclass
class Scores:
    weight: float = 0.0
    absolute: float = 0.0
    squared: float = 0.0

    def add(self, examples: Examples, predictions: Array) -> None:
        errors, weights = predictions - examples.Y, examples.each_weight()
        self.weight += float(weights.sum()) * errors.shape[1]
        self.absolute += float((weights @ np.abs(errors)).sum())
        self.squared += float((weights @ np.square(errors)).sum())
