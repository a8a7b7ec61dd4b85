"""What the data chooses: the terms of `auto`, and any formula's knots and penalties."""

from dataclasses import replace

import numpy as np

from thetastream.core.evidence import TINY, tuned
from thetastream.design.choosing.sample import Sample
from thetastream.design.choosing.selection import selected
from thetastream.design.choosing.trial import Trial
from thetastream.design.formula.factors import Column, Last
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
    lasts = _last_values(sample)
    if products is None:
        products = [replace(p, is_marked=True) if p in lasts else p for p in selected(sample)]
        plan = replace(plan, chosen=written(products))
    # The last value is drawn towards itself, and so lightly that it is tuned as if it were free.
    anchors = {
        p.id: lasts[free] for p in products if p.is_shrunk and (free := Product(p.factors)) in lasts
    }
    tried = [Product(each.factors) if each.id in anchors else each for each in products]
    trial = Trial.of(sample, tried)
    penalties = _penalties(trial, tried) | {k: _anchoring(sample, j) for k, j in anchors.items()}
    knots, centres = trial.features.knots, trial.features.centres
    return replace(plan, knots=knots, centres=centres, penalties=penalties, anchors=anchors)


def _last_values(sample: Sample) -> dict[Product, int]:
    can_repeat = sample.intercept and not sample.loss.is_yes_no
    return {Product((Last(Column(y), 1),)): j for j, y in enumerate(sample.targets) if can_repeat}


def _anchoring(sample: Sample, target: int) -> float:
    """As a prior of 1 ± ½ would, were the errors those of repeating the last value."""
    y, rows = sample.Y[:, target], sample.spacing.rows_in(sample.spacing.horizon)
    changes = y[rows:] - y[:-rows] if len(y) > rows else y - y[0]
    size = float(np.quantile(changes**2, 0.75)) or float(np.mean(changes**2)) or float(y[0] ** 2)
    return 4 * min(rows, len(y)) * float(sample.weights.mean()) * size or 1.0


def _penalties(trial: Trial, products: list[Product]) -> dict[str, float]:
    if not any(each.is_shrunk for each in products) or not trial.size:
        return {each.id: 1.0 for each in products if each.is_shrunk}
    ridge = tuned(trial.ridge(products), trial.run, _TUNING_STEPS)
    # A term that has not varied yet has no scale to be judged by.
    amounts = trial.weight * ridge.penalties
    amounts[ridge.blocks.mean_squares <= 2 * TINY] = 1.0
    return {p.id: each for p, each in zip(products, amounts.tolist(), strict=True) if p.is_shrunk}
