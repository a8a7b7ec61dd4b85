"""The rows that a choice is made from."""

from collections.abc import Sequence
from dataclasses import dataclass

from thetastream.core.examples import Array
from thetastream.core.losses import Loss
from thetastream.design.formula.factors import Factor, Inputs, Lag
from thetastream.design.formula.recent import Recent
from thetastream.design.formula.spacing import Spacing


@dataclass(frozen=True, eq=False)
class Sample:
    """A model's first rows, in their order of arrival."""

    columns: list[Factor]  # a Column or a LevelsOf for each one that a formula may use
    inputs: Inputs  # with the targets among its columns, and no lags
    targets: list[str]
    Y: Array
    weights: Array
    instants: Array  # or the rows' numbers, if they have no time
    has_time: bool
    spacing: Spacing
    loss: Loss
    intercept: bool

    def with_lags(self, lags: Sequence[Lag]) -> Inputs:
        """NaN where a lag is not known. Such a row is not learned."""
        if not lags:
            return self.inputs
        recent = Recent.start(lags, self.spacing, self.targets)
        _, found = recent.observed(self.instants, self.inputs.columns, lags, self.spacing)
        return self.inputs.with_lags(lags, found)
