"""What the data chooses: the terms of `auto`, and any formula's knots and penalties."""

from dataclasses import replace

from thetastream.core.evidence import TINY, tuned
from thetastream.design.choosing.sample import Sample
from thetastream.design.choosing.selection import selected
from thetastream.design.choosing.trial import Trial
from thetastream.design.formula.plan import Plan
from thetastream.design.formula.products import Product, written

_TUNING_STEPS = 4


def choice_counts(most: int, has_time: bool) -> list[int]:
    """The numbers of rows at which a choice is made, in order."""
    doubling = [2**power for power in range(most.bit_length())]
    between = [] if has_time else [count * 3 // 2 for count in doubling[1:]]
    return sorted(count for count in doubling + between if count <= most)


def choose(sample: Sample, products: list[Product] | None, plan: Plan) -> Plan:
    """`plan` has the cadence and the origin. With no products, they are chosen too.

    Tuning is told nothing of the search but its formula, so pasting that back gives the same model.
    """
    if products is None:
        products = selected(sample)
        plan = replace(plan, chosen=written(products))
    trial = Trial.of(sample, products)
    knots, centres = trial.features.knots, trial.features.centres
    return replace(plan, knots=knots, centres=centres, penalties=_penalties(trial, products))


def _penalties(trial: Trial, products: list[Product]) -> dict[str, float]:
    if not any(each.is_shrunk for each in products) or not trial.size:
        return {each.id: 1.0 for each in products if each.is_shrunk}
    ridge = tuned(trial.ridge(products), trial.run, _TUNING_STEPS)
    # A term that has not varied yet has no scale to be judged by.
    amounts = trial.weight * ridge.penalties
    amounts[ridge.blocks.mean_squares <= 2 * TINY] = 1.0
    return {p.id: each for p, each in zip(products, amounts.tolist(), strict=True) if p.is_shrunk}
