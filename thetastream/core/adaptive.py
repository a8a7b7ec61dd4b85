"""Online descent with nothing to tune.

Six learners take implicit steps on running-standardised features, each at its own rates, and two
more hold running averages of the last two. The one with the least recent loss serves. The quick
learners follow a moving target; the averages settle on the minimum of a steady one.

Each holds h = level + slopes · (x − mean), with the slopes in raw units, so that a change in the
running mean or variance moves no prediction. A row costs O(d).
"""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thetastream.core.aging import NEVER, times_of
from thetastream.core.compiled import (
    BOOL,
    CUBE,
    FLOAT,
    IN_MATRIX,
    IN_VECTOR,
    INT,
    MATRIX,
    VECTOR,
    inlined,
    kernel,
)
from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.objective import Objective, gradient, shrink, tracked_threshold, value
from thetastream.core.rule import ROUNDING, StepRule, varies
from thetastream.core.screening import is_wild, new_screen

_LANES, _LEARNERS = 8, 6
_SLOPE_RATES = np.array([0.3, 0.05, 0.05, 1.0, 10.0, 1.0])  # shared among the features
_LEVEL_RATES = np.array([0.03, 0.3, 10.0, 1.0, 1.0, 0.3])
_FALLING = 5  # this learner's rates fall as 1/√t
_HANDICAP = np.array([1.0] * _LEARNERS + [0.9, 0.9])  # luck alone must not unseat an average
_LOSS_SHARE = 1 / 200  # of the latest row, in a recent loss
_FEWEST_ROWS = 10  # their worth outlasts any gap in time, or the features would have no scale
_NO_TIMES = np.empty(0)


@inlined
def _observe(
    X: Array,
    i: int,
    share: float,
    fading: float,
    centred: bool,
    moments: Array,
    offsets: Array,
    scaled: Array,
) -> tuple[float, int, bool]:
    """Move the mean and variance by a row, and fill `scaled`, x over variance.

    Returns its squared standardised length, how many features vary, and whether one leapt. A
    feature that stands still keeps the variance that `fading` would take, or its steps would grow.
    """
    length, varying, leaps = 0.0, 0, 0
    for j in range(len(offsets)):
        is_still = abs(X[i, j] - moments[3, j]) <= ROUNDING * abs(X[i, j])
        moments[0, j] += share * offsets[j] * centred
        remaining = offsets[j] * (1 - share * centred)
        moments[2, j], moments[3, j] = moments[1, j], X[i, j]
        moments[1, j] += (share - fading * is_still) * (offsets[j] * remaining - moments[1, j])
        does_vary = varies(moments[0, j], moments[1, j])
        scaled[j] = remaining / moments[1, j] if does_vary else 0.0
        length += scaled[j] * remaining
        varying += does_vary
        leaps += moments[1, j] > 4 * moments[2, j]
    return length, varying, leaps > 0


@inlined
def _rise(thetas: Array, target: int, lane: int, offsets: Array) -> float:
    """slopes · (x − mean)"""
    rise = 0.0
    for j in range(len(offsets)):
        rise += thetas[target, lane, 1 + j] * offsets[j]
    return rise


@inlined
def _temper(thetas: Array, moments: Array) -> None:
    """A slope learned on a narrow range says little of a far wider one, so it shrinks to suit."""
    for j in range(moments.shape[1]):
        if moments[1, j] > 4 * moments[2, j]:
            for target in range(len(thetas)):
                for lane in range(_LANES):
                    thetas[target, lane, 1 + j] *= np.sqrt(moments[2, j] / moments[1, j])


@inlined
def _finish_step(
    thetas: Array,
    pending: Array,
    rates: Array,
    moments: Array,
    batched: bool,
    age: float,
    objective: Objective,
) -> None:
    """Take any steps that waited, apply the penalties, and move the averages."""
    for target in range(len(thetas)):
        for lane in range(_LEARNERS if batched or objective.l1 or objective.l2 else 0):
            for j in range(thetas.shape[2]):
                thetas[target, lane, j] += pending[target, lane, j]
                pending[target, lane, j] = 0.0
            for j in range(moments.shape[1] if objective.l1 or objective.l2 else 0):
                rate = rates[target, lane] / max(moments[1, j], 1e-250)
                shrunk = shrink(thetas[target, lane, 1 + j], rate * objective.l1)
                thetas[target, lane, 1 + j] = shrunk / (1 + rate * objective.l2)
            rates[target, lane] = 0.0
        for lane in range(_LEARNERS, _LANES):
            for j in range(thetas.shape[2]):
                thetas[target, lane, j] += (
                    8 / (age + 6) * (thetas[target, lane - 2, j] - thetas[target, lane, j])
                )


@inlined
def _serving(losses: Array, target: int) -> int:
    best = _LANES - 1
    for lane in range(_LANES - 1):
        best = lane if losses[target, lane] < losses[target, best] else best
    return best


@kernel(
    *(IN_MATRIX, IN_MATRIX, IN_VECTOR, IN_VECTOR, MATRIX),
    *(MATRIX, VECTOR, CUBE, CUBE, MATRIX, MATRIX, MATRIX, VECTOR, MATRIX, VECTOR),
    *(INT, FLOAT, StepRule(), Objective(), FLOAT, BOOL),
)
def _descend(
    X: Array,
    Y: Array,
    weights: Array,
    times: Array,
    H: Array,
    moments: Array,
    totals: Array,
    thetas: Array,
    pending: Array,
    pending_rates: Array,
    pending_losses: Array,
    losses: Array,
    thresholds: Array,
    ranges: Array,
    screen: Array,
    seen: int,
    now: float,
    rule: StepRule,
    objective: Objective,
    softness: float,
    is_yes_no: bool,
) -> float:
    """Returns the time of the last row that it learned."""
    offsets, scaled, errors = np.empty(X.shape[1]), np.empty(X.shape[1]), np.zeros(Y.shape[1])
    batch_size, retention, kind = rule.batch_size, rule.retention, objective.loss_number
    forgets = retention < 1 or rule.lifetime > 0
    batched, waiting = batch_size > 1, seen % batch_size
    moving, age = pending if batched else thetas, 1 + totals[1] / batch_size
    for i in range(len(X)):
        for j in range(len(offsets)):
            offsets[j] = X[i, j] - moments[0, j]
        for target in range(len(thetas)):
            best = _serving(losses, target)
            H[i, target] = thetas[target, best, 0] + _rise(thetas, target, best, offsets)
            errors[target] = 0.0 if is_yes_no or not totals[0] else abs(H[i, target] - Y[i, target])
        waiting = (waiting + 1) % batch_size if batched else 0
        if not weights[i] or is_wild(X, i, errors, ranges, screen):
            if batched and not waiting:
                _finish_step(thetas, pending, pending_rates, moments, batched, age, objective)
            continue

        if rule.lifetime:
            elapsed, now = times[i] - now if now > NEVER else 0.0, times[i]
            least = _FEWEST_ROWS / max(totals[1], _FEWEST_ROWS)
            retention = max(np.exp(-elapsed / rule.lifetime), least)
        is_first = totals[0] == 0
        totals[0], totals[1] = retention * totals[0] + weights[i], retention * totals[1] + 1
        share, age = weights[i] / totals[0], 1 + totals[1] / batch_size
        fading = share * (1 - min(1.0, totals[1] / (seen + i + 1))) if forgets else 0.0
        length, varying, leapt = _observe(
            X, i, share, fading, objective.intercept, moments, offsets, scaled
        )
        if leapt and not is_first:
            _temper(thetas, moments)
            _temper(pending, moments)

        importance, shift = share * totals[1], share * objective.intercept
        per_feature = 1 / max(varying, 1)
        for target in range(len(thetas)):
            y = Y[i, target]
            if is_first and objective.intercept and not is_yes_no:
                thetas[target, :, 0] = y  # so that where y has its zero does not matter
                continue
            if objective.tracks_threshold:
                thresholds[target] = tracked_threshold(
                    thresholds[target], H[i, target] - y, totals[1]
                )
            for lane in range(_LANES):
                rise = _rise(thetas, target, lane, offsets)
                h = thetas[target, lane, 0] + rise
                thetas[target, lane, 0] += shift * rise  # the mean has moved, and the level with it
                loss = importance * _HANDICAP[lane] * value(kind, h, y, thresholds[target])
                pending_losses[target, lane] += _LOSS_SHARE * (loss - pending_losses[target, lane])
                if lane >= _LEARNERS:
                    continue
                if batched:
                    pending[target, lane, 0] += shift * _rise(pending, target, lane, offsets)
                pace = importance / np.sqrt(age) if lane == _FALLING else importance
                level_rate = pace * _LEVEL_RATES[lane] * objective.intercept
                slope_rate = pace * _SLOPE_RATES[lane] * per_feature
                # Dividing by this is what makes the step implicit: it cannot overshoot its rows.
                damping = softness / (1 + batch_size * (level_rate + slope_rate * length))
                error = damping * gradient(kind, h, y, thresholds[target])
                moving[target, lane, 0] -= level_rate * error
                for j in range(len(scaled)):
                    moving[target, lane, 1 + j] -= slope_rate * error * scaled[j]
                pending_rates[target, lane] += damping * slope_rate

        if not waiting:
            _finish_step(thetas, pending, pending_rates, moments, batched, age, objective)
            for target in range(len(thetas)):
                for lane in range(_LANES):
                    losses[target, lane] = pending_losses[target, lane]
    return now


@dataclass(frozen=True)
class Adaptive:
    moments: Array  # each feature's mean and variance; and a row ago, its variance and value
    totals: Array  # the weight and the count of the rows so far, less what is forgotten
    thetas: Array  # targets × lanes × (level, then slopes)
    pending: Array  # the steps of a part batch
    pending_rates: Array
    pending_losses: Array
    losses: Array  # recent, as of the last step
    thresholds: Array
    ranges: Array  # with `screen`, what a wild row is known by
    screen: Array
    seen: int = 0
    now: float = NEVER  # if it forgets by time, the time that `totals` are for
    diverged = False

    @classmethod
    def start(
        cls, theta: Array, thresholds: Array, moments: Array, weight: float, rows: float
    ) -> "Adaptive":
        """Begin at θ, given the mean and variance, total weight and count of any earlier rows."""
        centred = np.column_stack([theta[:, 0] + theta[:, 1:] @ moments[0], theta[:, 1:]])
        thetas = np.repeat(centred[:, None], _LANES, axis=1)
        zeros, totals = np.zeros((len(theta), _LANES)), np.array([weight, rows], float)
        pending = np.zeros(thetas.shape)
        steps = thetas, pending, zeros, zeros, zeros, thresholds
        return cls(moments[[0, 1, 1, 0]], totals, *steps, *new_screen(moments.shape[1], len(theta)))

    @property
    def theta(self) -> Array:
        best = np.array([lanes[_serving(self.losses, j)] for j, lanes in enumerate(self.thetas)])
        best[:, 0] -= (best[:, 1:] * self.moments[0]).sum(axis=1)
        return best

    def mapped(self, change: FeatureMap, centred: bool) -> "Adaptive":
        moments = np.vstack(
            [change.moments(self.moments[:3], centred), change.rows(self.moments[3])]
        )
        thetas, pending = change.theta(self.thetas), change.theta(self.pending)
        ranges = change.rows(self.ranges)
        return replace(self, moments=moments, thetas=thetas, pending=pending, ranges=ranges)

    def learn(
        self, rows: Examples, rule: StepRule, objective: Objective
    ) -> tuple["Adaptive", Array]:
        """Learn the rows in order. Also returns each one's h from just before."""
        H, loss = np.empty(rows.Y.shape), objective.loss
        state: list[Any] = [copy(each) for each in vars(self).values()]
        settings: list[Any] = [rule, objective, 1 / loss.steepest, loss.is_yes_no]
        times = times_of(rows) if rule.lifetime else _NO_TIMES
        now = _descend(*rows.contiguous(), times, H, *state, *settings)
        return replace(Adaptive(*state), seen=self.seen + len(rows), now=now), H
