"""What `configure` and `train` do to a live model."""

import copy
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any

from thetastream.core.examples import Examples
from thetastream.errors import InputError
from thetastream.learning.learner import Learner
from thetastream.learning.report import describe_dataset
from thetastream.learning.rules import initial_theta
from thetastream.learning.training import Trainer
from thetastream.schemas.options import Dataset, Descent, Objective, Settings, Training
from thetastream.tables.table import Rows

Buffer = Callable[[], Iterator[Rows]]  # the buffered rows, oldest first


def configure(learner: Learner, options: Mapping[str, Any], buffer: Buffer) -> Learner:
    """The model under new settings. If they are refused, `learner` is left as it was."""
    old = learner.settings
    new = Settings.parse({**old.model_dump(), **options})
    changed = {name for name in Settings.model_fields if getattr(old, name) != getattr(new, name)}
    if changed & Dataset.model_fields.keys():
        return _rebuild(learner, new, buffer)

    theta = learner.theta
    if learner.dataset.rows and changed & {"mode", *Descent.model_fields, *Objective.model_fields}:
        diverged = learner.online is not None and learner.online.diverged
        if new.mode == "batch":
            theta = learner.dataset.cost(new).minimum
        elif diverged or "initial" in changed:
            theta = initial_theta(new, theta, new.targets, new.intercept)
        theta[:, 0] *= new.intercept
        learner.serve(theta)
    learner.settings = new
    return learner


def _rebuild(learner: Learner, settings: Settings, buffer: Buffer) -> Learner:
    """Learn the buffered rows afresh, unless that would lose any that the model has learned."""
    rebuilt, layout, found = Learner.new(settings), copy.deepcopy(learner.dataset.layout), 0
    for rows in buffer():
        before = layout.check(rows)
        found += len(before.examples)
        refused_before = {refusal.row for refusal in before.rejections}
        for refusal in rebuilt.learn(rows):
            if learner.dataset.rows and refusal.row not in refused_before:
                raise InputError(
                    "rows that the model has learned would be refused under these settings "
                    f'(column "{refusal.field}": {refusal.reason}); use a new model'
                )
    if found < learner.dataset.rows:
        raise InputError(
            f"these settings need all {learner.dataset.rows} rows again, and only {found} are "
            "still buffered; use a new model, with a larger keep"
        )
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

    def load_examples() -> Examples:
        layout = copy.deepcopy(dataset.layout)
        return Examples.join([layout.check(rows).examples for rows in chain(buffer(), [Rows()])])

    outcome = Trainer(dataset, training, load_examples, carry_on).train(learner.theta)
    if outcome.theta is None:
        return outcome.fields
    learner.serve(outcome.theta)
    return describe_dataset(dataset, outcome.theta, training) | outcome.fields
