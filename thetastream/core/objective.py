"""What is minimised, in a form that kernels can take: there a loss is known by its number."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from thetastream.core.compiled import inlined
from thetastream.core.examples import Array
from thetastream.core.losses import LOSSES, Formula, Loss

# Huber's threshold on auto is 1.345 standard deviations, judged by the median |error|. That gives
# up 5% of least squares' efficiency when the errors are normal.
THRESHOLD_PER_MEDIAN = 1.345 / 0.6745

_NUMBERED = list(LOSSES.values())


class Objective(NamedTuple):
    """The mean loss + l1·Σ|w| + ½·l2·Σw²"""

    loss_number: int = 0
    intercept: bool = True
    l1: float = 0.0
    l2: float = 0.0
    threshold: float = 0.0
    tracks_threshold: bool = False  # it follows the errors

    @property
    def loss(self) -> Loss:
        return _NUMBERED[self.loss_number]

    @property
    def squared(self) -> "Objective":
        return Objective(0, self.intercept, self.l1, self.l2)

    def penalty(self, slopes: Array) -> float:
        return float(self.l1 * np.abs(slopes).sum() + self.l2 * np.vdot(slopes, slopes) / 2)


def _by_number(first: Formula, *rest: Formula) -> Callable[[int, Any, Any, Any], Any]:
    """One function that chooses among the losses' formulas."""
    formula = inlined(first)
    if not rest:
        return inlined(lambda loss, h, y, c: formula(h, y, c))
    other = _by_number(*rest)
    return inlined(lambda loss, h, y, c: other(loss - 1, h, y, c) if loss else formula(h, y, c))


value = _by_number(*(loss.value for loss in _NUMBERED))
gradient = _by_number(*(loss.gradient for loss in _NUMBERED))


@inlined
def tracked_threshold(threshold: float, error: float, seen: float) -> float:
    """The threshold, nudged towards its place above the median |error| of a stream."""
    wanted, nudge = THRESHOLD_PER_MEDIAN * abs(error), 1.02 + 2 / seen
    if threshold == 0 or wanted == 0:
        return max(threshold, wanted)
    return min(threshold * nudge, wanted) if wanted > threshold else max(threshold / nudge, wanted)


@inlined
def shrink(w: Any, amount: Any) -> Any:
    """The l1 penalty's step: towards zero, and never past it."""
    return w - np.minimum(np.maximum(w, -amount), amount)
