"""Batch descent. Each solver is an endless series of θ, one per pass over the data."""

import itertools
from collections.abc import Iterator

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.quadratic import Quadratic
from thetastream.core.rule import Rule


def textbook_steps(J: Quadratic, theta: Array, rule: Rule) -> Iterator[Array]:
    """θ ← θ − α Xᵀδ / m"""
    rows = J.weight if rule.summed else 1.0
    velocity = np.zeros_like(theta)
    for step in itertools.count(1):
        velocity = rule.momentum * velocity - rule.rate(step) * rows * J.gradient(theta)
        theta = theta + velocity
        yield theta


def auto_steps(J: Quadratic, theta: Array) -> Iterator[Array]:
    """Implicit steps on standardised features, at a rate that grows tenfold with each one.

    No rate is too large for an implicit step, and the limit of an infinite rate is the minimum.
    """
    rate = 1.0
    while rate < 1e26 and J.gap(theta) > 1e-4 * J.least + 1e-12 * J.flat_cost + J.resolution:
        theta = J.implicit_step(theta, rate)
        rate *= 10
        yield theta
    yield from itertools.repeat(J.minimum)


def stable_rate(J: Quadratic, rule: Rule) -> float:
    """The α above which textbook steps grow without end: 2(1 + momentum) / greatest curvature."""
    curvature = float(np.linalg.norm(J.stand_ins[0], 2)) ** 2 * (J.weight if rule.summed else 1.0)
    return 2 * (1 + rule.momentum) / curvature
