"""How far a least-squares fit can be trusted, for independent errors of variance σ² / weight."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.quadratic import Quadratic
from thetastream.core.triangles import column_norms


@dataclass
class Inference:
    J: Quadratic
    rows: int

    @property
    def spare_rows(self) -> int:
        """The degrees of freedom."""
        return self.rows - self.J.solution.rank - self.J.objective.intercept

    @cached_property
    def residual_std(self) -> Array:
        """σ, for each target."""
        return column_norms(self.J.errors(self.J.minimum)) * float(
            np.sqrt(self.J.weight / self.spare_rows)
        )

    def standard_errors(self) -> Array:
        """In the shape of θ. NaN where the data does not settle the parameter."""
        solution = self.J.solution
        unsettled = solution.constant | solution.collinear
        intercept = self._leverage(np.zeros((1, self.J.d))) * self.J.objective.intercept
        variances = np.r_[intercept, column_norms(solution.whitener.T) ** 2 / self.J.weight]
        variances[np.r_[unsettled.any(), unsettled]] = np.nan
        return np.outer(self.residual_std, np.sqrt(variances))

    def margins(self, X: Array, level: float) -> Array:
        """Half the width of the interval that holds a new row's targets with this probability."""
        from scipy.special import stdtrit  # slow to load, and seldom needed

        quantile = stdtrit(self.spare_rows, (1 + level) / 2)
        return np.outer(quantile * np.sqrt(1 + self._leverage(X)), self.residual_std)

    def _leverage(self, X: Array) -> Array:
        """x (XᵀX)⁻¹ xᵀ"""
        whitened = (X - self.J.mean[: self.J.d]) @ self.J.solution.whitener
        return (self.J.objective.intercept + column_norms(whitened.T) ** 2) / self.J.weight
