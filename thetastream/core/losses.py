"""Each loss, defined once. These run on NumPy arrays, and are also compiled into the kernels."""

from typing import Any, NamedTuple

import numpy as np

SQUARED, HUBER, LOGISTIC = range(3)

# Huber's threshold on auto is 1.345 standard deviations, judged by the median |error|. That gives
# up 5% of least squares' efficiency when the errors are normal.
DELTA_PER_MEDIAN = 1.345 / 0.6745


class Goal(NamedTuple):
    """What is minimised: the mean loss + l1·Σ|w| + ½·l2·Σw²."""

    loss: int = SQUARED
    intercept: bool = True
    l1: float = 0.0
    l2: float = 0.0
    delta: float = 0.0  # Huber's threshold; 0 to let it follow the errors


def response(loss: int, h: Any) -> Any:
    """The prediction for h = XW + b: a probability under logistic loss."""
    return 1 / (1 + np.exp(np.minimum(-h, 700.0))) if loss == LOGISTIC else h


def value(loss: int, h: Any, y: Any, delta: Any) -> Any:
    if loss == LOGISTIC:
        return np.maximum(h, 0.0) - y * h + np.log1p(np.exp(-np.abs(h)))
    pull = slope(loss, h, y, delta)
    return pull * (h - y - pull / 2)


def slope(loss: int, h: Any, y: Any, delta: Any) -> Any:
    """d value / dh: the δ of the update rule."""
    error = response(loss, h) - y
    return np.minimum(np.maximum(error, -delta), delta) if loss == HUBER else error


def curvature(loss: int, h: Any, y: Any, delta: Any) -> Any:
    """d slope / dh, kept a little above 0 so that every row still counts in a Newton step."""
    if loss == LOGISTIC:
        return np.maximum(response(loss, h) * response(loss, -h), 1e-12)
    excess = np.maximum(np.abs(h - y) / delta, 1.0)
    return np.where(excess > 1, 1e-3 / excess, 1.0) if loss == HUBER else np.ones_like(h)


def steepest_curvature(loss: int) -> float:
    return 0.25 if loss == LOGISTIC else 1.0


def followed_delta(delta: float, error: float, seen: float) -> float:
    """Huber's threshold, nudged towards its place above the median |error| of a stream."""
    wanted, nudge = DELTA_PER_MEDIAN * abs(error), 1.02 + 2 / seen
    if delta == 0 or wanted == 0:
        return max(delta, wanted)
    return min(delta * nudge, wanted) if wanted > delta else max(delta / nudge, wanted)


def shrink(w: Any, amount: Any) -> Any:
    """The l1 penalty's step: towards zero, and never past it."""
    return w - np.minimum(np.maximum(w, -amount), amount)
