"""One record for each loss. Its formulas run on NumPy arrays, and are compiled into the kernels.

They take h = XW + b, the target y, and the threshold c of a loss that has one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from thetastream.core.compiled import inlined

Formula = Callable[[Any, Any, Any], Any]


@dataclass(frozen=True)
class Loss:
    name: str
    value: Formula
    gradient: Formula  # d value / dh: the δ of the update rule
    curvature: Formula  # d gradient / dh, kept above 0 so that every row counts in a Newton step
    link: Callable[[Any], Any] = lambda h: h  # the prediction
    steepest: float = 1.0  # the greatest curvature
    is_quadratic: bool = False  # so a summary holds J, and its minimum has a closed form
    has_threshold: bool = False
    is_yes_no: bool = False  # the targets, and the predictions, are probabilities
    floor: float = 0.0  # a J below this is only neared, as θ grows for ever


@inlined
def _clipped(h: Any, y: Any, c: Any) -> Any:
    return np.minimum(np.maximum(h - y, -c), c)


@inlined
def _sigmoid(h: Any) -> Any:
    return 1 / (1 + np.exp(np.minimum(-h, 700.0)))


SQUARED = Loss(
    "squared",
    value=lambda h, y, c: (h - y) ** 2 / 2,
    gradient=lambda h, y, c: h - y,
    curvature=lambda h, y, c: np.ones_like(h),
    is_quadratic=True,
)
HUBER = Loss(
    "huber",
    value=lambda h, y, c: _clipped(h, y, c) * (h - y - _clipped(h, y, c) / 2),
    gradient=lambda h, y, c: _clipped(h, y, c),
    curvature=lambda h, y, c: np.where(abs(h - y) > c, 1e-3 * c / np.maximum(abs(h - y), c), 1.0),
    has_threshold=True,
)
LOGISTIC = Loss(
    "logistic",
    value=lambda h, y, c: np.maximum(h, 0.0) - y * h + np.log1p(np.exp(-np.abs(h))),
    gradient=lambda h, y, c: _sigmoid(h) - y,
    curvature=lambda h, y, c: np.maximum(_sigmoid(h) * _sigmoid(-h), 1e-12),
    link=_sigmoid,
    steepest=0.25,
    is_yes_no=True,
    floor=1e-10,
)
LOSSES = {loss.name: loss for loss in (SQUARED, HUBER, LOGISTIC)}
