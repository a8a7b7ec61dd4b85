"""The factors that sum up a column's recent values."""

from dataclasses import dataclass

from thetastream.design.formula.factors import Last


@dataclass(frozen=True)
class Age(Last, usage="age(y)"):
    """The seconds since the value that `last` finds. A gap makes it older."""

    back: int | str = 1
    is_age = True
