"""A live model, as the fields that users read."""

import math
from collections.abc import Iterator
from typing import Any

from thetastream.core import scores
from thetastream.errors import InputError
from thetastream.learning.learner import Learner
from thetastream.learning.report import by_target, describe_dataset
from thetastream.learning.rules import initial_theta
from thetastream.schemas.documents import DIVERGED, UNTRAINED, Metrics, finite
from thetastream.tables.late import ServedErrors


def describe(learner: Learner, served: ServedErrors) -> dict[str, Any]:
    dataset = learner.view
    J = learner.cost() if dataset.rows else None
    fields = describe_dataset(dataset, learner.theta, J)
    if dataset.rows and not J:
        fields["J"] = finite(learner.scores.mean(scores.LOSS, recent=True))
        fields["J_covers"] = (
            f"about the last {scores.RECENT_ROWS} rows, each just before it was learned, "
            "without penalties"
        )
        if learner.settings.loss == "huber":
            fields["huber_delta"] = by_target(dataset, learner.deltas)
    fields["warnings"] += _warnings(learner)
    return fields | {
        "settings": learner.settings,
        "metrics": _metrics(learner.scores, served),
        "drift": learner.drift,
    }


def _metrics(errors: scores.Scores, served: ServedErrors) -> Metrics:
    figures: dict[str, Any] = {"labels": served.labels}
    if served.labels:
        figures["served_mae"] = finite(served.absolute / served.labels)
        figures["served_rmse"] = finite(math.sqrt(served.squared / served.labels))
    for when, recent in (("", False), ("recent_", True)):
        for whose, absolute, squared in (
            ("", scores.ABSOLUTE, scores.SQUARED),
            ("baseline_", scores.BASELINE_ABSOLUTE, scores.BASELINE_SQUARED),
        ):
            figures[f"{when}{whose}mae"] = finite(errors.mean(absolute, recent))
            figures[f"{when}{whose}rmse"] = finite(math.sqrt(errors.mean(squared, recent)))
    return Metrics(**figures)


def _warnings(learner: Learner) -> Iterator[str]:
    settings = learner.settings
    if learner.pooling_fault:
        yield learner.pooling_fault
    if settings.mode == "manual" and learner.dataset.rows and not learner.theta.any():
        yield f"{UNTRAINED}: in manual mode, only train moves it"
    if learner.online and learner.online.diverged:
        yield (
            f"{DIVERGED}: alpha {settings.alpha} is too large for these rows, and θ has stopped "
            "learning; configure a lower alpha or alpha=auto"
        )
    if settings.initial and learner.dataset.rows:
        try:
            initial_theta(settings, learner.theta, settings.targets, settings.intercept)
        except InputError as error:
            yield f"θ started from zero, because {error}"
