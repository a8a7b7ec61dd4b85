"""The textbook rule's settings, and standardised coordinates for it to run in."""

import math
from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array


@dataclass(frozen=True)
class Rule:
    alpha: float
    decay: float = 0.0  # step t runs at alpha / t^decay
    momentum: float = 0.0
    summed: bool = False  # reduction=sum

    def rate(self, step: int) -> float:
        return self.alpha / math.pow(step, self.decay)


@dataclass(frozen=True)
class Scaling:
    """The coordinates z = (x − centre) / spread."""

    centre: Array
    spread: Array

    def features(self, X: Array) -> Array:
        return (X - self.centre) / self.spread

    def from_raw(self, theta: Array) -> Array:
        slopes = theta[:, 1:]
        return np.column_stack([theta[:, 0] + slopes @ self.centre, slopes * self.spread])

    def to_raw(self, theta: Array) -> Array:
        slopes = theta[:, 1:] / self.spread
        return np.column_stack([theta[:, 0] - slopes @ self.centre, slopes])
