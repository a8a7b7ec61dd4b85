"""What the solvers need of J, whichever loss it is made of."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Self

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.core.objective import Objective
from thetastream.core.rule import Scaling
from thetastream.core.shrinkage import Shrinkage

if TYPE_CHECKING:
    from thetastream.core.quadratic import Quadratic


class Cost(ABC):
    objective: Objective
    units: Array  # each slope here is the user's slope times this; penalties apply to the user's
    shrinkage: Shrinkage  # of the user's slopes, beside the objective's penalties

    @abstractmethod
    def loss(self, theta: Array) -> float:
        """J without the penalties."""

    @abstractmethod
    def loss_gradient(self, theta: Array) -> Array:
        """Xᵀδ / m"""

    @abstractmethod
    def implicit_step(self, theta: Array, rate: float) -> Array:
        """A step that cannot raise J, however great the rate."""

    @abstractmethod
    def scaled(self, scaling: Scaling) -> Self:
        """The same J, for θ in other coordinates."""

    @property
    @abstractmethod
    def minimum(self) -> Array: ...

    @property
    @abstractmethod
    def squared(self) -> "Quadratic":
        """Squared loss on the same rows."""

    @property
    @abstractmethod
    def at_minimum(self) -> tuple["Quadratic", float]:
        """A quadratic that, times the number, curves as J does at its minimum."""

    @property
    @abstractmethod
    def thresholds(self) -> Array:
        """For each target, if the loss has one."""

    @abstractmethod
    def is_near_minimum(self, gap: float, share: float) -> bool:
        """Whether a gap is within this share of J_min, or is lost in rounding."""

    def cost(self, theta: Array) -> float:
        return self.loss(theta) + self.penalty(theta)

    @cached_property
    def ridge(self) -> Array:
        """Each slope here adds ½·ridge·slope² − pull·slope to J, and a constant."""
        return (self.objective.l2 + self.shrinkage.amounts) / self.units**2

    @cached_property
    def pull(self) -> Array:
        return self.shrinkage.amounts * self.shrinkage.anchors / self.units

    @cached_property
    def has_ridge(self) -> bool:
        return bool(self.objective.l2 or self.shrinkage.is_any)

    def penalty(self, theta: Array) -> float:
        if not (self.objective.l1 or self.has_ridge):
            return 0.0
        slopes = theta[:, 1:] / self.units
        return self.objective.penalty(slopes) + self.shrinkage.penalty(slopes)

    def gradient(self, theta: Array) -> Array:
        """Of all but the l1 penalty, which has a corner and takes a step of its own."""
        gradient = self.loss_gradient(theta)
        if self.has_ridge:
            gradient[:, 1:] += self.ridge * theta[:, 1:] - self.pull
        return gradient

    @cached_property
    def least(self) -> float:
        return self.cost(self.minimum)

    def gap(self, theta: Array) -> float:
        return self.cost(theta) - self.least
