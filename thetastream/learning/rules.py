"""From options to the core's terms."""

import numpy as np

from thetastream.core import losses
from thetastream.core.examples import Array
from thetastream.core.rule import Rule
from thetastream.errors import InputError
from thetastream.schemas.options import Descent, Objective, Settings

_DECAY = {"constant": 0.0, "1/t": 1.0, "1/sqrt(t)": 0.5}
_LOSSES = {"squared": losses.SQUARED, "huber": losses.HUBER, "logistic": losses.LOGISTIC}


def goal_of(options: Objective) -> losses.Goal:
    delta = 0.0 if options.huber_delta == "auto" else options.huber_delta
    return losses.Goal(_LOSSES[options.loss], options.intercept, options.l1, options.l2, delta)


def rule_of(options: Descent) -> Rule | None:
    """The textbook rule that the options ask for; None on auto."""
    if options.alpha == "auto":
        return None
    return Rule(
        options.alpha, _DECAY[options.schedule], options.momentum, options.reduction == "sum"
    )


def initial_theta(options: Descent, current: Array, targets: list[str], intercept: bool) -> Array:
    initial = options.initial
    if initial is None:
        return np.zeros(current.shape)
    if isinstance(initial, str):
        rows = current.tolist()
    elif isinstance(initial, list):
        rows = [initial] * len(targets)
    elif set(initial) == set(targets):
        rows = [initial[target] for target in targets]
    else:
        raise InputError(f"initial must name exactly the targets: {', '.join(targets)}")
    if any(len(row) != current.shape[1] for row in rows):
        raise InputError(
            f"initial needs {current.shape[1]} numbers: the intercept, then one for each feature"
        )
    theta = np.array(rows, dtype=float)
    theta[:, 0] *= intercept
    return theta


def initial_or_zero(settings: Settings, current: Array) -> Array:
    """`initial` may have been set for other features; the model's warnings then say so."""
    try:
        return initial_theta(settings, current, settings.targets, settings.intercept)
    except InputError:
        return np.zeros(current.shape)
