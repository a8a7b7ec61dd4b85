"""`train`: one run of one method over the dataset. The worker and `fit` both come here."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any

import numpy as np

from thetastream.core import batch
from thetastream.core.cost import Cost
from thetastream.core.descent import Run, Stop, descend
from thetastream.core.diagnosis import diagnose
from thetastream.core.examples import Array, Examples
from thetastream.core.row_cost import RowCost
from thetastream.core.rule import Rule
from thetastream.errors import InputError
from thetastream.learning.dataset import Dataset
from thetastream.learning.report import by_target
from thetastream.learning.rules import goal_of, initial_theta, rule_of
from thetastream.schemas.documents import finite
from thetastream.schemas.options import Training

_DEFAULT_PASSES = {"batch": 100_000, "sgd": 100, "minibatch": 100, "exact": 1}


@dataclass
class Outcome:
    """The fields that a command adds to its reply, and the θ to serve if it found one."""

    fields: dict[str, Any]
    theta: Array | None = None
    J: Cost | None = None


@dataclass
class Trainer:
    dataset: Dataset
    options: Training
    load_examples: Callable[[], Examples]  # called only by the methods that need rows
    carry_on: Callable[[Callable[[], dict[str, Any]]], bool]  # given a way to see the progress
    _rows_used: int = field(init=False, default=0)

    def train(self, current: Array) -> Outcome:
        dataset, options = self.dataset, self.options
        if not dataset.rows:
            return _no_data("the model has no rows yet; push some first")
        rows = dataset.weighed(self.load_examples()) if needs_rows(options) else None
        if rows is not None and not len(rows):
            return _no_data("no rows are buffered, and this run needs them; raise keep")
        self._rows_used = dataset.covered if rows is None else len(rows)
        examples = rows if options.method in ("sgd", "minibatch") else None

        J = self._cost(rows)
        start = initial_theta(options, current, dataset.targets, options.intercept)
        rule = None if options.method == "exact" else rule_of(options)
        steps, stable_rate = self._solver(J, start, rule, examples)
        run = descend(
            J, start, steps, self._stop, lambda run: self.carry_on(lambda: self._progress(run))
        )

        limit = stable_rate() if rule and run.outcome != "converged" else math.inf
        overshoots = rule and not rule.decay and rule.alpha > limit
        is_exact_bound = examples is None and options.loss == "squared"
        if overshoots and is_exact_bound and run.rose_at and run.outcome != "cancelled":
            run.outcome = "diverged"
        alpha = rule.alpha if rule else None
        diagnosis = diagnose(run, J.least, alpha, limit, noisy=examples is not None)
        fields = self._curve(run) | {
            "status": run.outcome,
            "message": _message(run, diagnosis),
            "diagnosis": diagnosis,
        }
        return Outcome(fields, None if run.outcome in ("diverged", "cancelled") else run.theta, J)

    def _cost(self, rows: Examples | None) -> Cost:
        options = self.options
        if rows is None or options.loss == "squared":
            return self.dataset.squared_cost(goal_of(options))
        if options.method == "exact":
            raise InputError(f"{options.loss} loss has no closed form; use method=batch")
        if options.loss == "logistic" and not 0 <= rows.Y.min() <= rows.Y.max() <= 1:
            raise InputError("logistic loss needs targets from 0 to 1")
        return RowCost.of(rows, goal_of(options))

    @property
    def _stop(self) -> Stop:
        options = self.options
        if options.method == "exact":
            return Stop(1)
        count = options.iterations or options.epochs
        open_ended = count is None and options.tolerance is None
        return Stop(count or _DEFAULT_PASSES[options.method], options.tolerance, open_ended)

    def _solver(
        self, J: Cost, start: Array, rule: Rule | None, examples: Examples | None
    ) -> tuple[Iterator[Array], Callable[[], float]]:
        """The series of θ, in raw units, and a way to find the greatest stable α."""
        options = self.options
        if options.method == "exact":
            return repeat(J.minimum), lambda: math.inf
        if rule is None:
            solver = batch if examples is None else self._passes(examples)
            return solver.auto_steps(J, start), lambda: math.inf
        scaling = J.squared.standardising if options.scale else None
        if scaling:
            J, start = J.scaled(scaling), scaling.from_raw(start)
            examples = examples and replace(examples, X=scaling.features(examples.X))
        solver = batch if examples is None else self._passes(examples)
        steps = solver.textbook_steps(J, start, rule)
        return map(scaling.to_raw, steps) if scaling else steps, lambda: solver.stable_rate(J, rule)

    def _passes(self, examples: Examples) -> Any:
        from thetastream.core.epochs import Passes  # Numba is slow to load, and batch needs none

        options = self.options
        shuffle = options.alpha == "auto" if options.shuffle is None else options.shuffle
        batch_size = options.batch_size if options.method == "minibatch" else 1
        shuffler = np.random.default_rng(options.seed) if shuffle else None
        return Passes(examples, batch_size, shuffler)

    def _curve(self, run: Run) -> dict[str, Any]:
        history, path = run.history, run.path
        return {
            "method": self.options.method,
            "alpha": self.options.alpha,
            "iterations": run.iterations,
            "iteration_limit": self._stop.limit,
            "rows_used": self._rows_used,
            "history": [J for _, J in history],
            "history_iterations": [iteration for iteration, _ in history],
            "path": by_target(self.dataset, np.stack([theta for _, theta in path], axis=1)),
            "path_iterations": [iteration for iteration, _ in path],
        }

    def _progress(self, run: Run) -> dict[str, Any]:
        return self._curve(run) | {"theta": by_target(self.dataset, run.theta), "J": finite(run.J)}


def needs_rows(options: Training) -> bool:
    """Whether the summary is not enough."""
    return options.method in ("sgd", "minibatch") or options.loss != "squared"


def _no_data(message: str) -> Outcome:
    return Outcome({"status": "no_data", "message": message})


def _message(run: Run, diagnosis: str) -> str | None:
    at, advice = f"at iteration {run.iterations}", diagnosis.partition(": ")[2]
    return {
        "converged": None,
        "diverged": f"diverged at iteration {run.rose_at or run.iterations}: {advice}",
        "cancelled": f"cancelled {at}; θ is as it was; train again to finish",
        "stalled": f"J stopped falling {at}, short of the minimum: {advice}",
        "max_iterations": f"stopped {at}, short of the minimum: {advice}",
    }[run.outcome]
