"""`train`: one run of one method over the dataset. The worker and `fit` both come here."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from thetastream.core import batch
from thetastream.core.blocks import Blocks
from thetastream.core.cost import Cost
from thetastream.core.descent import Run, Stop, StoppedError, descend
from thetastream.core.diagnosis import diagnose
from thetastream.core.epochs import Passes
from thetastream.core.examples import Array
from thetastream.core.row_cost import RowCost
from thetastream.core.rule import StepRule
from thetastream.errors import InputError
from thetastream.model.dataset import Dataset
from thetastream.model.options import initial_theta, objective_of, rule_of
from thetastream.schemas.documents import Reply
from thetastream.schemas.options import Training

_DEFAULT_PASSES = {"batch": 100_000, "sgd": 100, "minibatch": 100, "exact": 1}


class Found(NamedTuple):
    theta: Array
    J: Cost


@dataclass(frozen=True)
class Trainer:
    dataset: Dataset
    options: Training
    load_rows: Callable[[], Blocks | None]  # called only if the run needs rows

    def train(
        self, current: Array, carry_on: Callable[[Run, Callable[[], Reply]], bool]
    ) -> tuple[Reply, Found | None]:
        dataset, options, objective = self.dataset, self.options, objective_of(self.options)
        if not dataset.rows:
            return Reply(
                status="no_data", message="the model has no rows yet; push some first"
            ), None
        is_stepwise = options.method in ("sgd", "minibatch")
        J: Cost | None = dataset.squared_cost(objective) if objective.loss.is_quadratic else None
        rows = None
        if (needs_rows(options) or not J) and not (rows := self.load_rows()):
            message = "no rows are buffered, and this run needs them; raise keep"
            return Reply(status="no_data", message=message), None
        if options.method == "exact" and not objective.loss.is_quadratic:
            raise InputError(f"{options.loss} loss has no closed form; use method=batch")
        J = RowCost.of(rows, objective, None, dataset.design.shrinkage) if rows and not J else J
        assert J
        used, examples = len(rows) if rows else dataset.covered, rows if is_stepwise else None

        start = initial_theta(options, current, dataset.targets, options.intercept)
        rule = None if options.method == "exact" or options.alpha == "auto" else rule_of(options)
        steps, stable_rate = self._solver(J, start, rule, examples)
        run = descend(
            J, start, steps, self._stop, lambda run: carry_on(run, lambda: self._reply(run, used))
        )

        try:
            limit = stable_rate() if rule and run.outcome != "converged" else math.inf
        except StoppedError:  # in its own pass over the rows
            rule, limit, run.outcome = None, math.inf, "cancelled"
        overshoots = rule and not rule.decay and rule.alpha > limit
        is_exact_bound = not is_stepwise and objective.loss.is_quadratic
        if overshoots and is_exact_bound and run.rose_at and run.outcome != "cancelled":
            run.outcome = "diverged"
        diagnosis = diagnose(run, J.least, rule.alpha if rule else None, limit, noisy=is_stepwise)
        found = None if run.outcome in ("diverged", "cancelled") else Found(run.theta, J)
        return self._reply(run, used, diagnosis), found

    @property
    def _stop(self) -> Stop:
        options = self.options
        if options.method == "exact":
            return Stop(1)
        count = options.iterations or options.epochs
        open_ended = count is None and options.tolerance is None
        return Stop(count or _DEFAULT_PASSES[options.method], options.tolerance, open_ended)

    def _solver(
        self, J: Cost, start: Array, rule: StepRule | None, examples: Blocks | None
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
            examples = examples and examples.scaled(scaling)
        solver = batch if examples is None else self._passes(examples)
        steps = solver.textbook_steps(J, start, rule)
        return map(scaling.to_raw, steps) if scaling else steps, lambda: solver.stable_rate(J, rule)

    def _passes(self, examples: Blocks) -> Any:
        options = self.options
        shuffle = options.alpha == "auto" if options.shuffle is None else options.shuffle
        batch_size = options.batch_size if options.method == "minibatch" else 1
        shuffler = np.random.default_rng(options.seed) if shuffle else None
        return Passes(examples, batch_size, shuffler)

    def _reply(self, run: Run, rows_used: int, diagnosis: str | None = None) -> Reply:
        """With no diagnosis, the run is still under way."""
        curve, path = run.curve, run.path
        thetas = np.stack([theta for _, theta in path], axis=1) + 0.0
        return Reply(
            kind="reply" if diagnosis else "progress",
            status=run.outcome if diagnosis else None,
            message=diagnosis and _message(run, diagnosis),
            diagnosis=diagnosis,
            method=self.options.method,
            alpha=self.options.alpha,
            iterations=run.iterations,
            iteration_limit=self._stop.limit,
            rows_used=rows_used,
            history=[J for _, J in curve],
            history_iterations=[iteration for iteration, _ in curve],
            path=dict(zip(self.dataset.targets, thetas.tolist(), strict=True)),
            path_iterations=[iteration for iteration, _ in path],
        )


def needs_rows(options: Training) -> bool:
    """Whether a summary is not enough."""
    return options.method in ("sgd", "minibatch") or not objective_of(options).loss.is_quadratic


def _message(run: Run, diagnosis: str) -> str | None:
    at, advice = f"at iteration {run.iterations}", diagnosis.partition(": ")[2]
    return {
        "converged": None,
        "diverged": f"diverged at iteration {run.rose_at or run.iterations}: {advice}",
        "cancelled": f"cancelled {at}; θ is as it was; train again to finish",
        "stalled": f"J stopped falling {at}, short of the minimum: {advice}",
        "max_iterations": f"stopped {at}, short of the minimum: {advice}",
    }[run.outcome]
