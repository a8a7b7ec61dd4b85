"""What `configure` and `train` do to a live model."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from thetastream.core.examples import Array, Examples
from thetastream.errors import InputError
from thetastream.learning.learner import Learner, refits_rows
from thetastream.learning.replay import Buffer, rebuild
from thetastream.learning.report import describe_dataset
from thetastream.learning.rules import initial_or_zero, initial_theta
from thetastream.learning.training import Trainer
from thetastream.schemas.options import (
    Dataset,
    Descent,
    LiveTraining,
    Objective,
    Settings,
    usual_mode,
)

_STEERS_THETA = {"mode", "features", "sources", *Descent.model_fields, *Objective.model_fields}


def settings_after(old: Settings, options: Mapping[str, Any]) -> Settings:
    """The mode follows the loss, unless the user has chosen one."""
    merged = {**old.model_dump(), **options}
    if merged["mode"] == "null" or ("mode" not in options and old.mode == usual_mode(old.loss)):
        merged["mode"] = usual_mode(merged["loss"])
    return Settings.parse(merged)


def configure(learner: Learner, new: Settings, buffer: Buffer) -> Learner:
    """The model under new settings. If they are refused, `learner` is left as it was."""
    old = learner.settings
    changed = {name for name in Settings.model_fields if getattr(old, name) != getattr(new, name)}
    if _changes_dataset(learner, new, changed):
        try:
            return rebuild(learner, new, buffer)
        except InputError:
            if not _only_drops_inputs(learner, new, changed):
                raise
        learner.drop_inputs(new.features or [])

    steered = learner.dataset.rows and changed & _STEERS_THETA
    theta = _theta_to_go_on_from(learner, new, changed) if steered else None
    learner.adopt(new)
    if theta is not None:
        learner.serve(theta)
        if new.mode == "batch":
            learner.serve_minimum()
    return learner


def _theta_to_go_on_from(learner: Learner, new: Settings, changed: set[str]) -> Array:
    leaves_pool = learner.pooled and not new.sources
    theta = np.zeros(learner.dataset.theta_shape) if leaves_pool else learner.theta.copy()
    theta[:, 0] *= new.intercept
    if "initial" in changed:
        return initial_theta(new, theta, new.targets, new.intercept)
    return initial_or_zero(new, theta) if learner.online and learner.online.diverged else theta


def _changes_dataset(learner: Learner, new: Settings, changed: set[str]) -> bool:
    old = learner.settings
    return (
        bool(changed & Dataset.model_fields.keys())
        or ("loss" in changed and "logistic" in (old.loss, new.loss))
        or ("intercept" in changed and learner.dataset.layout.has_levels)
        or refits_rows(old) != refits_rows(new)
    )


def _only_drops_inputs(learner: Learner, new: Settings, changed: set[str]) -> bool:
    """If so, the summary already holds the answer, however few rows are still buffered."""
    inputs = learner.dataset.layout.wanted.inputs
    kept = [name for name in inputs if name in (new.features or ())]
    return changed == {"features"} and new.intercept and new.features == kept


def train(
    learner: Learner,
    options: Mapping[str, Any],
    buffer: Buffer,
    carry_on: Callable[[Callable[[], dict[str, Any]]], bool],
) -> dict[str, Any]:
    """Run, serve the θ found if there is one, and return the reply's own fields."""
    dataset = learner.view
    objective = learner.settings.model_dump(include=set(Objective.model_fields))
    training = LiveTraining.parse({**objective, **options})
    if (training.loss == "logistic") != (learner.settings.loss == "logistic"):
        raise InputError("logistic loss changes what θ predicts, so set it with configure")
    if training.intercept != learner.settings.intercept and dataset.layout.has_levels:
        raise InputError(
            "the intercept decides which levels have features, so set it with configure"
        )

    def load_examples() -> Examples:
        if learner.pooled:
            raise InputError("a pooled model has no rows to step over; use method=batch or exact")
        if dataset.window:
            return dataset.window.examples()
        return dataset.as_examples(dataset.layout.check(rows)[0] for rows in buffer())

    outcome = Trainer(dataset, training, load_examples, carry_on).train(learner.theta)
    if outcome.theta is None:
        return outcome.fields | {"applied": False}
    fields = describe_dataset(dataset, outcome.theta, outcome.J) | outcome.fields
    if not training.apply:
        return fields | {"applied": False}
    learner.serve(outcome.theta)
    if outcome.J and (training.loss, learner.settings.huber_delta) == ("huber", "auto"):
        learner.deltas = outcome.J.deltas
    return fields | {"applied": True, "saved": True, "name": training.name}
