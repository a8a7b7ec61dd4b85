"""How far a least-squares fit can be trusted, for independent errors of variance σ² / weight."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.core.quadratic import Quadratic
from thetastream.core.triangles import column_norms


@dataclass
class Inference:
    J: Quadratic
    rows: int

    @cached_property
    def spare_rows(self) -> int:
        """The degrees of freedom."""
        J, used = self.J, self.J.solution.rank
        if J.has_ridge:  # a shrunk slope takes only a part of one
            used -= int(J.ridge @ column_norms(J.solution.whitener.T) ** 2)
        return self.rows - used - J.objective.intercept

    @cached_property
    def residual_std(self) -> Array:
        """σ, for each target."""
        return column_norms(self.J.errors(self.J.minimum)) * float(
            np.sqrt(self.J.weight / self.spare_rows)
        )

    def standard_errors(self) -> Array:
        """In the shape of θ. NaN where the data does not settle the parameter."""
        solution = self.J.solution
        # The intercept is the prediction at x = 0.
        at_zero = self.J.mean[: self.J.d] @ solution.whitener
        variances = np.append(at_zero @ at_zero, column_norms(solution.whitener.T) ** 2)
        variances[0] += self.J.objective.intercept
        if (unsettled := solution.constant | solution.collinear).any():
            variances[np.append(True, unsettled)] = np.nan
        return np.outer(self.residual_std, np.sqrt(variances / self.J.weight))

    def margins(self) -> "Margins":
        J, residuals = self.J, (self.residual_std, self.spare_rows)
        return Margins(
            J.mean[: J.d], J.solution.whitener, J.weight, J.objective.intercept, *residuals
        )


@dataclass(frozen=True, eq=False)
class Margins:
    """All that prediction intervals need."""

    mean: Array
    whitener: Array
    weight: float
    intercept: bool
    residual_std: Array
    spare_rows: int

    @property
    def nbytes(self) -> int:
        return self.whitener.nbytes

    def __call__(self, X: Array, level: float) -> Array:
        """Half the width of the interval that holds a new row's targets with this probability."""
        from scipy.special import stdtrit  # slow to load, and seldom needed

        quantile = stdtrit(self.spare_rows, (1 + level) / 2)
        whitened = (X - self.mean) @ self.whitener
        leverage = (self.intercept + column_norms(whitened.T) ** 2) / self.weight
        return np.outer(quantile * np.sqrt(1 + leverage), self.residual_std)
