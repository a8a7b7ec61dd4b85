"""The factors that tell how old a column's recent values are."""

from dataclasses import dataclass, field

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.formula.factors import Inputs, Last
from thetastream.schemas.values import seconds_in


@dataclass(frozen=True)
class Age(Last, usage="age(y)"):
    """The seconds since the value that `last` finds. A gap makes it older."""

    back: int | str = 1
    is_age = True


@dataclass(frozen=True)
class Freshness(Age, usage="freshness(y, 1h)"):
    """1 while the last value is no older than this, ½ at twice the age, and so on."""

    back: int | str = field(default=1, init=False, compare=False)
    within: str

    def __post_init__(self) -> None:
        if not isinstance(self.within, str):
            raise ValueError(f"write it as {self.usage}")

    def values(self, inputs: Inputs) -> Array:
        return 1 / np.maximum(super().values(inputs) / seconds_in(self.within), 1)
