"""J for the losses that have no summary and no closed form: it takes a pass over the rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from thetastream.core.cost import Cost
from thetastream.core.examples import Array, Examples, predict
from thetastream.core.objective import THRESHOLD_PER_MEDIAN, Objective
from thetastream.core.quadratic import Quadratic
from thetastream.core.rule import Scaling
from thetastream.core.summary import Summary

_MOST_NEWTON_STEPS = 200
_MOST_THRESHOLD_ROUNDS = 50
_WILDEST_GUESS = 1e110
_CERTAIN = 15.0  # in log odds


@dataclass
class RowCost(Cost):
    examples: Examples
    objective: Objective
    units: Array
    _thresholds: Array
    guess: Array  # where the search for the minimum starts

    @classmethod
    def of(cls, examples: Examples, objective: Objective, guess: Array | None = None) -> Self:
        d, k = examples.X.shape[1], examples.Y.shape[1]
        J = cls(
            examples,
            objective,
            np.ones(d),
            np.full(k, objective.threshold or 1.0),
            np.zeros((k, 1 + d)),
        )
        if guess is None or not np.abs(predict(guess, examples.X)).max() < _WILDEST_GUESS:
            guess = J.guess if objective.loss.is_yes_no else J.squared.minimum
        J.guess = guess
        return J._with_fitted_thresholds() if objective.tracks_threshold else J

    def _with_fitted_thresholds(self) -> Self:
        """Fit θ to the threshold and the threshold to θ's errors in turn, until they agree."""
        floor = 1e-7 * np.sqrt(self.squared.variances[len(self.units) :]) + 1e-100
        J, theta = self, self.guess
        for _ in range(_MOST_THRESHOLD_ROUNDS):
            errors = np.abs(predict(theta, self.examples.X) - self.examples.Y)
            thresholds = np.maximum(THRESHOLD_PER_MEDIAN * self._median(errors), floor)
            if J is not self and np.allclose(thresholds, J.thresholds, rtol=1e-7, atol=0):
                break
            J = replace(self, _thresholds=thresholds, guess=theta)
            theta = J.minimum
        return J

    def _median(self, values: Array) -> Array:
        weights = self.examples.weights
        if weights is None:
            return np.asarray(np.median(values, axis=0))
        return np.quantile(values, 0.5, axis=0, weights=weights, method="inverted_cdf")

    @cached_property
    def _shares(self) -> Array:
        weights = self.examples.each_weight()
        return weights / float(weights.sum())

    def _arguments(self, theta: Array) -> tuple[Array, Array, Array]:
        return predict(theta, self.examples.X), self.examples.Y, self.thresholds

    def loss(self, theta: Array) -> float:
        return float((self._shares @ self.objective.loss.value(*self._arguments(theta))).sum())

    def loss_gradient(self, theta: Array) -> Array:
        pulls = self.objective.loss.gradient(*self._arguments(theta)).T * self._shares
        return np.column_stack(
            [pulls.sum(axis=1) * self.objective.intercept, pulls @ self.examples.X]
        )

    def implicit_step(self, theta: Array, rate: float) -> Array:
        """The implicit step on the quadratic that matches J at θ, halved until J falls."""
        arguments = self._arguments(theta)
        curvatures = self.objective.loss.curvature(*arguments)
        aims = arguments[0] - self.objective.loss.gradient(*arguments) / curvatures
        step: Array = -theta
        for j in range(len(theta)):
            quadratic, _ = self._quadratic(aims[:, [j]], curvatures[:, j])
            step[j] += (
                quadratic.minimum if rate == np.inf else quadratic.implicit_step(theta[[j]], rate)
            )[0]
        before = self.cost(theta)
        for halvings in range(60):
            stepped = theta + step * 0.5**halvings
            if self.cost(stepped) <= before:
                return stepped
        return theta

    @cached_property
    def minimum(self) -> Array:
        """By Newton's method: implicit steps of infinite rate."""
        theta, cost = self.guess, self.cost(self.guess)
        for _ in range(_MOST_NEWTON_STEPS):
            if cost < self.objective.loss.floor:
                break
            theta = self.implicit_step(theta, np.inf)
            before, cost = cost, self.cost(theta)
            if before - cost <= 1e-14 * cost:
                break
        return theta

    @cached_property
    def is_separated(self) -> bool:
        """Also in part: if some direction is settled only by rows that are beyond all doubt."""
        if self.least < self.objective.loss.floor:
            return True
        if not self.objective.loss.is_yes_no or self.objective.l1 or self.objective.l2:
            return False
        in_doubt = (np.abs(predict(self.minimum, self.examples.X)) < _CERTAIN).T
        return any(
            self._quadratic(self.examples.Y, rows * 1.0)[0].solution.rank
            < self.squared.solution.rank
            for rows in in_doubt
            if rows.any() and not rows.all()
        )

    def is_near_minimum(self, gap: float, share: float) -> bool:
        blur = 1e-15 * np.abs(self.examples.Y[0]).sum()
        return bool(gap <= (share + 1e-15) * self.least + blur**2)

    def scaled(self, scaling: Scaling) -> Self:
        examples = replace(self.examples, X=scaling.features(self.examples.X))
        units, guess = self.units * scaling.spread, scaling.from_raw(self.guess)
        return replace(self, examples=examples, units=units, guess=guess)

    @cached_property
    def squared(self) -> Quadratic:
        return self._quadratic(self.examples.Y, np.ones(len(self.examples)))[0]

    @cached_property
    def at_minimum(self) -> tuple[Quadratic, float]:
        curvatures = self.objective.loss.curvature(*self._arguments(self.minimum))
        return self._quadratic(self.examples.Y, curvatures.mean(axis=1))

    @property
    def thresholds(self) -> Array:
        return self._thresholds

    def _quadratic(self, Y: Array, curvatures: Array) -> tuple[Quadratic, float]:
        """Squared loss with the rows weighted by curvature, and the mean curvature."""
        d, steepness = len(self.units), float(self._shares @ curvatures)
        weighted = Examples(self.examples.X, Y, self.examples.each_weight() * curvatures)
        objective = self.objective._replace(
            l1=self.objective.l1 / steepness, l2=self.objective.l2 / steepness
        )
        quadratic = Quadratic.of(Summary.empty(d + Y.shape[1]).add(weighted), d, objective)
        return replace(quadratic, units=self.units), steepness
