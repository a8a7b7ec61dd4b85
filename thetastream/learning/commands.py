"""What `configure` and `train` do to a live model."""

import copy
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from thetastream.core.examples import Examples
from thetastream.errors import InputError
from thetastream.learning.learner import Learner, refits_rows
from thetastream.learning.report import describe_dataset
from thetastream.learning.rules import goal_of, initial_theta
from thetastream.learning.training import Trainer
from thetastream.schemas.options import Dataset, Descent, Objective, Settings, Training
from thetastream.tables.table import Rows

Buffer = Callable[[], Iterator[Rows]]  # the buffered rows, oldest first


def configure(learner: Learner, options: Mapping[str, Any], buffer: Buffer) -> Learner:
    """The model under new settings. If they are refused, `learner` is left as it was."""
    old = learner.settings
    new = Settings.parse({**old.model_dump(), **options})
    if options.get("mode", "null") == "null" and ("mode" in options or old.mode == old.usual_mode):
        keeps_choice = new.loss == old.loss and "mode" not in options
        new = new if keeps_choice else Settings.parse({**new.model_dump(), "mode": new.usual_mode})
    changed = {name for name in Settings.model_fields if getattr(old, name) != getattr(new, name)}
    if _changes_dataset(old, new, changed):
        return _rebuild(learner, new, buffer)

    restarts = learner.dataset.rows and changed & {
        "mode",
        *Descent.model_fields,
        *Objective.model_fields,
    }
    theta, diverged = learner.theta.copy(), learner.online and learner.online.diverged
    if restarts and (diverged or "initial" in changed):
        theta = initial_theta(new, theta, new.targets, new.intercept)
    learner.settings = new
    if changed & {"loss", "huber_delta"}:
        learner.deltas = np.full(len(new.targets), goal_of(new).delta)
    if restarts:
        theta[:, 0] *= new.intercept
        learner.serve(theta)
        if new.mode == "batch":
            learner.serve_minimum()
    return learner


def _changes_dataset(old: Settings, new: Settings, changed: set[str]) -> bool:
    yes_no_changed = "loss" in changed and "logistic" in (old.loss, new.loss)
    return (
        bool(changed & Dataset.model_fields.keys())
        or yes_no_changed
        or refits_rows(old) != refits_rows(new)
    )


def _rebuild(learner: Learner, settings: Settings, buffer: Buffer) -> Learner:
    """Learn the buffered rows afresh, unless that would lose any that should still count."""
    old, rebuilt = learner.dataset, Learner.new(settings)
    layout, found, refused = copy.deepcopy(old.layout), 0, 0
    for rows in buffer():
        before = layout.check(rows)
        found, refused = found + len(before.examples), refused + len(before.rejections)
        refused_before = {refusal.row for refusal in before.rejections}
        for refusal in rebuilt.learn(rows):
            if old.rows and refusal.row not in refused_before:
                raise InputError(
                    "rows that the model has learned would be refused under these settings "
                    f'(column "{refusal.field}": {refusal.reason}); use a new model'
                )
    needed = min(old.rows, rebuilt.dataset.reach)
    if found < needed:
        raise InputError(
            f"these settings need the last {needed:.0f} rows again, and only {found} are "
            "still buffered; use a new model, with a larger keep"
        )
    rebuilt.dataset.rows += max(0, old.rows - found)
    rebuilt.dataset.rejected += max(0, old.rejected - refused)
    return rebuilt


def train(
    learner: Learner,
    options: Mapping[str, Any],
    buffer: Buffer,
    carry_on: Callable[[Callable[[], dict[str, Any]]], bool],
) -> dict[str, Any]:
    """Run, serve the θ found if there is one, and return the reply's own fields."""
    dataset = learner.dataset
    objective = learner.settings.model_dump(include=set(Objective.model_fields))
    training = Training.parse({**objective, **options})
    if (training.loss == "logistic") != (learner.settings.loss == "logistic"):
        raise InputError("logistic loss changes what θ predicts, so set it with configure")

    def load_examples() -> Examples:
        if dataset.window:
            return dataset.window.examples()
        layout = copy.deepcopy(dataset.layout)
        return Examples.join([layout.check(rows).examples for rows in chain(buffer(), [Rows()])])

    outcome = Trainer(dataset, training, load_examples, carry_on).train(learner.theta)
    if outcome.theta is None:
        return outcome.fields
    learner.serve(outcome.theta)
    if (
        outcome.J
        and training.loss == learner.settings.loss == "huber"
        and learner.settings.huber_delta == "auto"
    ):
        learner.deltas = outcome.J.deltas
    return describe_dataset(dataset, outcome.theta, outcome.J) | outcome.fields
