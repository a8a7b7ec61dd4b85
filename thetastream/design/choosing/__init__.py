"""What the data chooses: the terms of `auto`, and any formula's knots and penalties."""

from dataclasses import replace

import numpy as np

from thetastream.design.choosing.sample import Sample
from thetastream.design.formula.curves import Curve
from thetastream.design.formula.factors import Column, Lag, Last, Scalar
from thetastream.design.formula.plan import Plan
from thetastream.design.formula.products import Product, factors_in, written


def choice_counts(most: int, has_time: bool) -> list[int]:
    """The numbers of rows at which a choice is made, in order."""
    return [2**power for power in range(most.bit_length())]


def choose(sample: Sample, products: list[Product] | None, plan: Plan) -> Plan:
    """`plan` has the cadence and the origin. With no products, they are chosen too."""
    if products is None:
        products = [Product((each,)) for each in sample.columns]
        products += (Product((Last(Column(y), 1),)) for y in sample.targets * sample.has_time)
        plan = replace(plan, chosen=written(products))
    factors = list(factors_in(products))
    inputs = sample.with_lags([each for each in factors if isinstance(each, Lag)])
    numbers = {each.id: each.values(inputs) for each in factors if isinstance(each, Scalar)}
    numbers = {name: x[~np.isnan(x)] for name, x in numbers.items() if not np.isnan(x).all()}
    curves = [each for each in factors if isinstance(each, Curve) and each.of.id in numbers]
    return replace(
        plan,
        knots={each.id: each.knots(numbers[each.of.id]) for each in curves},
        centres={name: float(x.mean()) for name, x in numbers.items()},
        penalties={each.id: 1.0 for each in products if each.is_shrunk},
    )
