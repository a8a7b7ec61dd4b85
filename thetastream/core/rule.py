"""The textbook rule's settings, and standardised coordinates for it to run in."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thetastream.core.examples import Array


class Rule(NamedTuple):
    alpha: float
    decay: float = 0.0
    momentum: float = 0.0
    summed: bool = False  # reduction=sum


def rate_at(rule: Rule, step: int) -> float:
    """α / t^decay, for step t from 1."""
    return float(rule.alpha / step**rule.decay) if rule.decay else rule.alpha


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
