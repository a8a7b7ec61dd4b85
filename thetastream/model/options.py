"""From options to the core's terms."""

import numpy as np

from thetastream.core.aging import Aging, Clock
from thetastream.core.examples import Array
from thetastream.core.losses import LOSSES
from thetastream.core.objective import Objective
from thetastream.core.rule import StepRule
from thetastream.errors import InputError
from thetastream.schemas.options import DescentOptions, ObjectiveOptions, Settings
from thetastream.schemas.values import seconds_in

_DECAY = {"constant": 0.0, "1/t": 1.0, "1/sqrt(t)": 0.5}


def objective_of(options: ObjectiveOptions) -> Objective:
    threshold = 0.0 if options.huber_delta == "auto" else options.huber_delta
    tracks = LOSSES[options.loss].has_threshold and not threshold
    loss = list(LOSSES).index(options.loss)
    return Objective(loss, options.intercept, options.l1, options.l2, threshold, tracks)


def aging_of(settings: Settings) -> Aging:
    if isinstance(settings.half_life, str):
        return Clock(half_life=seconds_in(settings.half_life), duration=settings.half_life)
    if isinstance(settings.window, str):
        return Clock(window=seconds_in(settings.window), duration=settings.window)
    return Aging(settings.half_life)


def rule_of(options: DescentOptions) -> StepRule:
    alpha, summed = 0.0 if options.alpha == "auto" else options.alpha, options.reduction == "sum"
    return StepRule(alpha, _DECAY[options.schedule], options.momentum, summed)


def initial_theta(
    options: DescentOptions, current: Array, targets: list[str], intercept: bool
) -> Array:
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
