"""How steps are taken, and standardised coordinates to take them in."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from thetastream.core.compiled import inlined
from thetastream.core.examples import Array

ROUNDING = 1e-14  # a change of this share of a value may come of how it was worked out


class StepRule(NamedTuple):
    alpha: float = 0.0  # 0 on auto
    decay: float = 0.0
    momentum: float = 0.0
    summed: bool = False  # reduction=sum
    batch_size: int = 1
    retention: float = 1.0  # on auto, the share of its say that a row keeps as each new one comes
    lifetime: float = 0.0  # or else the seconds in which its say falls to 1/e, by the rows' times


@inlined
def rate_at(rule: StepRule, step: int) -> float:
    """α / t^decay, for step t from 1."""
    return float(rule.alpha / step**rule.decay) if rule.decay else rule.alpha


@inlined
def varies(mean: Any, variance: Any) -> Any:
    """By more than rounding."""
    return variance > (ROUNDING * mean) ** 2 + 1e-250


@dataclass(frozen=True)
class Scaling:
    """The coordinates z = (x − centre) / spread."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, mean: Array, variance: Array) -> "Scaling":
        return cls(mean, np.sqrt(np.where(varies(mean, variance), variance, 1.0)))

    def features(self, X: Array) -> Array:
        return (X - self.centre) / self.spread

    def from_raw(self, theta: Array) -> Array:
        slopes = theta[:, 1:]
        return np.column_stack([theta[:, 0] + slopes @ self.centre, slopes * self.spread])

    def to_raw(self, theta: Array) -> Array:
        slopes = theta[:, 1:] / self.spread
        return np.column_stack([theta[:, 0] - slopes @ self.centre, slopes])
