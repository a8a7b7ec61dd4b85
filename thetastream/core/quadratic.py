"""J for squared loss, exactly, from a summary: each evaluation costs d² and not m·d."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thetastream.core import least_squares
from thetastream.core.examples import Array
from thetastream.core.rule import Scaling
from thetastream.core.summary import Summary
from thetastream.core.triangles import absorb, column_norms


@dataclass(frozen=True)
class Quadratic:
    """J(θ) = Σ δ² / 2m, where 1 + d + k stand-in rows give the same sum as the m real ones.

    The first stand-in is the mean row; the others are the factor of the centred data. Without an
    intercept nothing is centred and `mean` is zero, which holds b at 0 with no special case.
    """

    mean: Array
    factor: Array
    d: int
    weight: float  # m, when every row has weight 1

    @classmethod
    def of(cls, summary: Summary, d: int, *, intercept: bool) -> "Quadratic":
        mean, factor = summary.mean, summary.factor[1:, 1:] / np.sqrt(summary.weight)
        if not intercept:
            mean, factor = np.zeros_like(mean), absorb(factor, mean[None])
        return cls(mean, factor, d, summary.weight)

    @cached_property
    def stand_ins(self) -> tuple[Array, Array]:
        """Their X, with the intercept's column first, and their Y."""
        rows = np.zeros((1 + len(self.mean), 1 + len(self.mean)))
        rows[0, 0], rows[0, 1:], rows[1:, 1:] = 1.0, self.mean, self.factor
        return rows[:, : 1 + self.d].copy(), rows[:, 1 + self.d :].copy()

    @cached_property
    def spread(self) -> Array:
        """Each feature's standard deviation, or 1 where it has none."""
        deviation = column_norms(self.factor[:, : self.d])
        return np.where(deviation > 0, deviation, 1.0)

    def errors(self, theta: Array) -> Array:
        X, Y = self.stand_ins
        return X @ theta.T - Y

    def cost(self, theta: Array) -> float:
        errors = self.errors(theta)
        return float(np.vdot(errors, errors)) / 2

    def gradient(self, theta: Array) -> Array:
        """Xᵀδ / m"""
        return self.errors(theta).T @ self.stand_ins[0]

    @cached_property
    def solution(self) -> least_squares.Solution:
        return least_squares.solve(self.factor, self.mean, self.d)

    @cached_property
    def minimum(self) -> Array:
        slopes = self.solution.slopes
        intercepts = self.mean[self.d :] - self.mean[: self.d] @ slopes
        return np.ascontiguousarray(np.vstack([intercepts, slopes]).T)

    @cached_property
    def least(self) -> float:
        return self.cost(self.minimum)

    def gap(self, theta: Array) -> float:
        """J(θ) − J_min, without the subtraction, which would lose it near the minimum."""
        excess = self.stand_ins[0] @ (theta - self.minimum).T
        return float(np.vdot(excess, excess)) / 2

    @cached_property
    def resolution(self) -> float:
        """Values of J that are closer than this differ by rounding alone."""
        X, Y = self.stand_ins
        blur = 4e-16 * (np.abs(X) @ np.abs(self.minimum.T) + np.abs(Y))
        return float(np.vdot(blur, blur))

    @cached_property
    def flat_cost(self) -> float:
        """J with no slopes: the cost of predicting the mean."""
        targets = self.factor[:, self.d :]
        return float(np.vdot(targets, targets)) / 2

    def scaled(self, scaling: Scaling) -> "Quadratic":
        """The same J, for θ in other coordinates."""
        mean, factor = self.mean.copy(), self.factor.copy()
        mean[: self.d] = scaling.features(mean[: self.d])
        factor[:, : self.d] /= scaling.spread
        return replace(self, mean=mean, factor=factor)

    def implicit_step(self, theta: Array, rate: float) -> Array:
        """The θ′ with θ′ = θ − rate · ∇J(θ′) on standardised features. It cannot overshoot."""
        tether = np.hstack([np.eye(self.d), theta[:, 1:].T]) * self.spread[:, None] / np.sqrt(rate)
        stepped = replace(self, factor=absorb(self.factor, tether)).minimum
        stepped[:, 0] += self.errors(theta)[0] / (1 + rate)
        return stepped
