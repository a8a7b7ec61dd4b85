"""J for the losses that have no summary and no closed form: it takes a pass over the rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from thetastream.core.blocks import Blocks
from thetastream.core.cost import Cost
from thetastream.core.examples import Array, Examples, predict
from thetastream.core.lazy import cached_property
from thetastream.core.objective import THRESHOLD_PER_MEDIAN, Objective
from thetastream.core.quadratic import Quadratic
from thetastream.core.rule import Scaling
from thetastream.core.shrinkage import NO_SHRINKAGE, Shrinkage
from thetastream.core.summary import Summary

_MOST_NEWTON_STEPS = 200
_MOST_THRESHOLD_ROUNDS = 50
_WILDEST_GUESS = 1e110
_CERTAIN = 15.0  # in log odds
_SAMPLE_STRIDE = 13
_SETTLED = 1e-14  # a step that lowers J by this share is the last

Weighing = Callable[[Examples], tuple[Array, Array]]  # gives rows new targets, and curvatures
Curve = tuple[Quadratic, float]  # the quadratic, times the number, curves as J does


@dataclass
class RowCost(Cost):
    rows: Blocks
    objective: Objective
    units: Array
    _thresholds: Array
    guess: Array  # where the search for the minimum starts
    shrinkage: Shrinkage = NO_SHRINKAGE
    _curves: list[Curve] = field(default_factory=list)  # by target, at the latest Newton step
    _last: dict[bytes, Array] = field(default_factory=dict)  # h, by θ, if the rows are one block

    @classmethod
    def of(
        cls,
        rows: Blocks,
        objective: Objective,
        guess: Array | None = None,
        shrinkage: Shrinkage = NO_SHRINKAGE,
    ) -> Self:
        """`shrinkage` is as in `Quadratic.of`."""
        thresholds = np.full(rows.k, objective.threshold or 1.0)
        zeros = np.zeros((rows.k, 1 + rows.d))
        J = cls(
            rows, objective, np.ones(rows.d), thresholds, zeros, shrinkage.times(1 / rows.weight)
        )
        if guess is None or not all(
            np.abs(J._predicted(guess, block)).max() < _WILDEST_GUESS for block in rows
        ):
            guess = J.guess if objective.loss.is_yes_no else J.squared.minimum
        J.guess = guess
        return J._with_fitted_thresholds() if objective.tracks_threshold else J

    def _with_fitted_thresholds(self) -> Self:
        """Fit θ to the threshold and the threshold to θ's errors in turn, until they agree."""
        floor = 1e-7 * self._target_spreads() + 1e-100
        J, theta = self, self.guess
        for _ in range(_MOST_THRESHOLD_ROUNDS):
            thresholds = np.maximum(THRESHOLD_PER_MEDIAN * self._median_errors(theta), floor)
            if J is not self and np.allclose(thresholds, J.thresholds, rtol=1e-7, atol=0):
                break
            J = replace(J, _thresholds=thresholds, guess=theta)
            theta = J.minimum
        return J

    def _target_spreads(self) -> Array:
        anchor = next(iter(self.rows)).Y[0] * self.objective.intercept
        sums = sum(
            np.array([rows.each_weight() @ (rows.Y - anchor) ** power for power in (1, 2)])
            for rows in self.rows
        )
        mean, square = np.divide(sums, self.rows.weight)
        return np.asarray(np.sqrt(np.maximum(square - self.objective.intercept * mean**2, 0)))

    def _median_errors(self, theta: Array) -> Array:
        errors, weights, start = np.empty((len(theta), len(self.rows))), None, 0
        for rows in self.rows:
            own, start = slice(start, start + len(rows)), start + len(rows)
            np.abs((self._predicted(theta, rows) - rows.Y).T, out=errors[:, own])
            if rows.weights is not None:
                weights = np.ones(len(self.rows)) if weights is None else weights
                weights[own] = rows.weights
        if weights is not None:
            return np.quantile(errors, 0.5, axis=1, weights=weights, method="inverted_cdf")
        errors.partition(half := start // 2)  # NumPy's median takes several times as long
        return np.asarray((errors[:, half] + errors[:, : (start + 1) // 2].max(axis=1)) / 2)

    def _predicted(self, theta: Array, rows: Examples) -> Array:
        if rows is not self.rows.whole:
            return predict(theta, rows.X)
        if (key := theta.tobytes()) not in self._last:
            self._last.clear()
            self._last[key] = predict(theta, rows.X)
        return self._last[key]

    def _arguments(self, theta: Array, rows: Examples) -> tuple[Array, Array, Array]:
        return self._predicted(theta, rows), rows.Y, self.thresholds

    def loss(self, theta: Array) -> float:
        value = self.objective.loss.value
        sums = (rows.each_weight() @ value(*self._arguments(theta, rows)) for rows in self.rows)
        return float(np.sum(sum(sums))) / self.rows.weight

    def loss_gradient(self, theta: Array) -> Array:
        gradient = np.zeros(theta.shape)
        for rows in self.rows:
            pulls = self.objective.loss.gradient(*self._arguments(theta, rows)).T
            pulls = pulls if rows.weights is None else pulls * rows.weights
            gradient[:, 0] += pulls.sum(axis=1) * self.objective.intercept
            gradient[:, 1:] += pulls @ rows.X
        return gradient / self.rows.weight

    def implicit_step(self, theta: Array, rate: float) -> Array:
        return self._step(theta, rate, self.cost(theta))[0]

    def _step(self, theta: Array, rate: float, before: float) -> tuple[Array, float]:
        """The implicit step on the quadratic that matches J at θ, halved until J falls."""

        self._curves = self._matching(theta)
        step = -theta + [
            (J.minimum_near(own) if rate == np.inf else J.implicit_step(own, rate))[0]
            for own, (J, _) in zip(theta[:, None], self._curves, strict=True)
        ]
        for halvings in range(60):
            if (cost := self.cost(stepped := theta + step * 0.5**halvings)) <= before:
                return stepped, cost
        return theta, before

    def _matching(self, theta: Array) -> list[Curve]:
        """For each target, the quadratic that matches J at θ."""

        def matching(j: int, rows: Examples) -> tuple[Array, Array]:
            arguments = self._predicted(theta[[j]], rows), rows.Y[:, j : j + 1], self.thresholds[j]
            curvatures = self.objective.loss.curvature(*arguments)
            aims = arguments[0] - self.objective.loss.gradient(*arguments) / curvatures
            return aims, curvatures[:, 0]

        return [self._curve(partial(matching, j), j) for j in range(len(theta))]

    @cached_property
    def minimum(self) -> Array:
        """By Newton's method: implicit steps of infinite rate."""
        theta, cost = self.guess, self.cost(self.guess)
        if (
            not self._curves
            and theta.any()
            and (rows := self.rows.whole)
            and len(rows) > 2000 * self.rows.d
        ):
            sample = Blocks.of(rows[::_SAMPLE_STRIDE])  # enough to polish a good guess
            self._curves = replace(self, rows=sample, _last={})._matching(theta)
        for _ in range(_MOST_NEWTON_STEPS):
            if cost < self.objective.loss.floor:
                break
            if (polished := self._polished(theta, cost)) is not None:
                return polished
            before, (theta, cost) = cost, self._step(theta, np.inf, cost)
            if before - cost <= _SETTLED * cost:
                break
        return theta

    def _polished(self, theta: Array, cost: float) -> Array | None:
        """Close to the minimum the last step's curvature still serves, and saves m·d² a step."""
        d, last_fall = self.rows.d, 1e-4 * cost
        if self.objective.l1 or {J.solution.rank for J, _ in self._curves} != {d}:
            return None
        while True:
            gradient = self.gradient(theta)
            pairs = zip(self._curves, gradient, strict=True)
            step = np.array([J.newton_step(own / steepness) for (J, steepness), own in pairs])
            if not (fall := float(np.vdot(step, gradient)) / 2) < last_fall / 100:
                return None
            theta, last_fall = theta - step, fall
            if fall <= _SETTLED * cost:
                return theta

    @cached_property
    def is_separated(self) -> bool:
        """Also in part: if some direction is settled only by rows that are beyond all doubt."""
        if self.least < self.objective.loss.floor:
            return True
        if not self.objective.loss.is_yes_no or self.objective.l1 or self.has_ridge:
            return False

        def in_doubt(j: int, rows: Examples) -> tuple[Array, Array]:
            return rows.Y, np.where(
                np.abs(predict(self.minimum[[j]], rows.X)[:, 0]) < _CERTAIN, 1.0, 0.0
            )

        return any(
            self._curve(weighing)[0].solution.rank < self.squared.solution.rank
            for weighing in (partial(in_doubt, j) for j in range(self.rows.k))
            if sum(weighing(rows)[1] @ (rows.each_weight() > 0) for rows in self.rows) > 0
            and not all(weighing(rows)[1].all() for rows in self.rows)
        )

    def is_near_minimum(self, gap: float, share: float) -> bool:
        blur = 1e-15 * np.abs(next(iter(self.rows)).Y[0]).sum()
        return bool(gap <= (share + 1e-15) * self.least + blur**2)

    def scaled(self, scaling: Scaling) -> Self:
        units, guess = self.units * scaling.spread, scaling.from_raw(self.guess)
        return replace(
            self, rows=self.rows.scaled(scaling), units=units, guess=guess, _curves=[], _last={}
        )

    @cached_property
    def squared(self) -> Quadratic:
        return self._curve(lambda rows: (rows.Y, np.ones(len(rows))))[0]

    @cached_property
    def at_minimum(self) -> Curve:
        curvature = self.objective.loss.curvature
        return self._curve(
            lambda rows: (rows.Y, curvature(*self._arguments(self.minimum, rows)).mean(axis=1))
        )

    @property
    def thresholds(self) -> Array:
        return self._thresholds

    def _curve(self, weighing: Weighing, target: int | None = None) -> Curve:
        """Squared loss with the rows weighted by curvature, and the mean curvature."""
        summary = None
        for rows in self.rows.dense():
            Y, curvatures = weighing(rows)
            summary = summary or Summary.empty(self.rows.d + Y.shape[1])
            weighted = Examples(rows.X, Y, rows.each_weight() * curvatures)
            summary = summary.add(weighted, is_rough=self.shrinkage.is_any)
        assert summary
        steepness = summary.weight / self.rows.weight
        objective = self.objective._replace(
            l1=self.objective.l1 / steepness, l2=self.objective.l2 / steepness
        )
        shrinkage = self.shrinkage if target is None else self.shrinkage.of_target(target)
        J = Quadratic.of(summary, self.rows.d, objective, shrinkage.times(self.rows.weight))
        return replace(J, units=self.units), steepness
