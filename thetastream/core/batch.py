"""Batch descent. Each solver is an endless series of θ, one per pass over the data."""

import itertools
from collections.abc import Iterator

import numpy as np

from thetastream.core.cost import Cost
from thetastream.core.examples import Array
from thetastream.core.objective import shrink
from thetastream.core.rule import StepRule, rate_at


def textbook_steps(J: Cost, theta: Array, rule: StepRule) -> Iterator[Array]:
    """θ ← θ − α Xᵀδ / m"""
    rows = J.squared.weight if rule.summed else 1.0
    velocity = np.zeros_like(theta)
    for step in itertools.count(1):
        rate = rate_at(rule, step) * rows
        velocity = rule.momentum * velocity - rate * J.gradient(theta)
        theta = theta + velocity
        if J.objective.l1:
            pull = rate * J.objective.l1 / J.units / (1 - rule.momentum)
            theta[:, 1:] = shrink(theta[:, 1:], pull)
        yield theta


def auto_steps(J: Cost, theta: Array) -> Iterator[Array]:
    """Implicit steps on standardised features, at a rate that grows tenfold with each one.

    No rate is too large for an implicit step, and the limit of an infinite rate is the minimum.
    """
    rate = 1.0
    while rate < 1e26 and not J.is_near_minimum(J.gap(theta), 1e-4):
        theta = J.implicit_step(theta, rate)
        rate *= 10
        yield theta
    yield from itertools.repeat(J.minimum)


def stable_rate(J: Cost, rule: StepRule) -> float:
    """The α above which textbook steps can grow: 2(1 + momentum) / greatest curvature."""
    X = J.squared.stand_ins[0][:, 0 if J.objective.intercept else 1 :]
    hessian = J.objective.loss.steepest * X.T @ X
    slopes = np.arange(len(hessian) - len(J.units), len(hessian))
    hessian[slopes, slopes] += J.ridge
    rows = J.squared.weight if rule.summed else 1.0
    return 2 * (1 + rule.momentum) / (float(np.linalg.eigvalsh(hessian).max(initial=0)) * rows or 1)
