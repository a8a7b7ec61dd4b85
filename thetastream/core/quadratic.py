"""J for squared loss, exactly, from a summary: each evaluation costs d² and not m·d."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thetastream.core import least_squares
from thetastream.core.cost import Cost
from thetastream.core.examples import Array
from thetastream.core.lasso import lasso
from thetastream.core.lazy import cached_property
from thetastream.core.objective import Objective
from thetastream.core.rule import Scaling
from thetastream.core.shrinkage import NO_SHRINKAGE, Shrinkage
from thetastream.core.summary import Summary
from thetastream.core.triangles import absorb, column_norms


@dataclass
class Quadratic(Cost):
    """J(θ) = Σ δ² / 2m, where 1 + d + k stand-in rows give the same sum as the m real ones.

    The first stand-in is the mean row; the others are the factor of the centred data. Without an
    intercept nothing is centred and `mean` is zero, which holds b at 0 with no special case.
    """

    mean: Array
    factor: Array
    weight: float  # m, when every row has weight 1
    objective: Objective
    units: Array
    shrinkage: Shrinkage = NO_SHRINKAGE

    @classmethod
    def of(
        cls, summary: Summary, d: int, objective: Objective, shrinkage: Shrinkage = NO_SHRINKAGE
    ) -> Self:
        """`shrinkage` weighs against the sum of the squared errors, and so fades as rows come."""
        mean, factor = summary.mean, summary.factor[1:, 1:] / np.sqrt(summary.weight)
        if not objective.intercept:
            mean, factor = np.zeros_like(mean), absorb(factor, mean[None])
        return cls(
            mean,
            factor,
            summary.weight,
            objective.squared,
            np.ones(d),
            shrinkage.times(1 / summary.weight),
        )

    @property
    def d(self) -> int:
        return len(self.units)

    @cached_property
    def stand_ins(self) -> tuple[Array, Array]:
        """Their X, with the intercept's column first, and their Y."""
        d = self.d
        X = np.zeros((1 + len(self.mean), 1 + d), order="F")
        X[0, 0], X[0, 1:], X[1:, 1:] = 1.0, self.mean[:d], self.factor[:, :d]
        return X, np.concatenate([self.mean[None, d:], self.factor[:, d:]])

    def errors(self, theta: Array) -> Array:
        X, Y = self.stand_ins
        return X @ theta.T - Y

    def loss(self, theta: Array) -> float:
        errors = self.errors(theta)
        return float(np.vdot(errors, errors)) / 2

    def loss_gradient(self, theta: Array) -> Array:
        return self.errors(theta).T @ self.stand_ins[0]

    @cached_property
    def variances(self) -> Array:
        """Of each feature, then each target."""
        return column_norms(self.factor) ** 2

    @cached_property
    def standardising(self) -> Scaling:
        return Scaling.of(self.mean[: self.d], self.variances[: self.d])

    @cached_property
    def ridged(self) -> Array:
        """The factor with the l2 penalty in it: that is one more row for each slope."""
        if not self.has_ridge:
            return self.factor
        roots = np.sqrt(self.ridge)
        rows = np.eye(self.d, len(self.mean)) * roots[:, None]
        rows[:, self.d :] = np.atleast_2d(self.pull / np.where(roots, roots, 1.0)).T
        return absorb(self.factor, rows, triangular=True)

    @cached_property
    def solution(self) -> least_squares.Solution:
        return least_squares.solve(self.ridged, self.mean, self.d)

    @cached_property
    def minimum(self) -> Array:
        return self.minimum_near(None)

    def minimum_near(self, guess: Array | None) -> Array:
        """A guess only speeds the search, and only where the minimum is one point."""
        if "minimum" in vars(self):
            return self.minimum
        l1, d, slopes = self.objective.l1, self.d, self.solution.slopes
        if l1:
            start = slopes * 0 if guess is None or self.solution.collinear.any() else guess[:, 1:].T
            slopes = lasso(self.ridged, l1 / self.units, start * ~self.solution.constant[:, None])
        intercepts = self.mean[d:] - self.mean[:d] @ slopes
        self.minimum = np.concatenate([intercepts[:, None], slopes.T], axis=1)
        return self.minimum

    def gap(self, theta: Array) -> float:
        """J(θ) − J_min, where possible without the subtraction, which loses it near the minimum."""
        if self.objective.l1:
            return super().gap(theta)
        offset = theta - self.minimum
        excess = self.stand_ins[0] @ offset.T
        penalty = np.vdot(self.ridge * offset[:, 1:], offset[:, 1:]) if self.has_ridge else 0.0
        return float(np.vdot(excess, excess) + penalty) / 2

    def is_near_minimum(self, gap: float, share: float) -> bool:
        scale, rounding = self._yardsticks
        return gap <= share * scale + rounding

    @cached_property
    def _yardsticks(self) -> tuple[float, float]:
        """J_min, kept above 0 for a perfect fit; and the difference in J that rounding makes."""
        X, Y = self.stand_ins
        blur = 4e-16 * (np.abs(X) @ np.abs(self.minimum.T) + np.abs(Y))
        subtraction = 1e-15 * self.least if self.objective.l1 else 0.0
        scale = self.least + 1e-9 * float(self.variances[self.d :].sum())
        return scale, float(np.vdot(blur, blur)) + subtraction

    def implicit_step(self, theta: Array, rate: float) -> Array:
        """The θ′ with θ′ = θ − rate · ∇J(θ′) on standardised features."""
        stiffness = self.standardising.spread[:, None] / np.sqrt(rate)
        tether = np.concatenate([np.eye(self.d), theta[:, 1:].T], axis=1) * stiffness
        stepped = replace(self, factor=absorb(self.factor, tether, triangular=True)).minimum_near(
            theta
        )
        stepped[:, 0] += self.errors(theta)[0] / (1 + rate)
        return stepped

    def newton_step(self, gradient: Array) -> Array:
        """The move that would cancel this gradient, for one target."""
        mean, whitener = self.mean[: self.d], self.solution.whitener
        slopes = whitener @ ((gradient[1:] - mean * gradient[0]) @ whitener)
        return np.append(gradient[0] - mean @ slopes, slopes)

    def scaled(self, scaling: Scaling) -> Self:
        mean, factor = self.mean.copy(), self.factor.copy()
        mean[: self.d] = scaling.features(mean[: self.d])
        factor[:, : self.d] /= scaling.spread
        return replace(self, mean=mean, factor=factor, units=self.units * scaling.spread)

    @property
    def squared(self) -> Self:
        return self

    @property
    def at_minimum(self) -> tuple[Self, float]:
        return self, 1.0

    @property
    def thresholds(self) -> Array:
        return np.zeros(len(self.mean) - self.d)
