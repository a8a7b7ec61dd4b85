"""A live model, as the fields that users read."""

import math
from collections.abc import Iterator
from typing import Any

from thetastream.core.scores import Scores
from thetastream.errors import InputError
from thetastream.learning.learner import Learner
from thetastream.learning.report import describe_dataset, finite
from thetastream.learning.rules import initial_theta
from thetastream.schemas.documents import Metrics


def describe(learner: Learner) -> dict[str, Any]:
    fields = describe_dataset(learner.dataset, learner.theta, learner.settings)
    fields["warnings"] += _warnings(learner)
    return fields | {"settings": learner.settings, "metrics": _metrics(learner.scores)}


def _metrics(scores: Scores) -> Metrics:
    if not scores.weight:
        return Metrics()
    return Metrics(
        mae=finite(scores.absolute / scores.weight),
        rmse=finite(math.sqrt(scores.squared / scores.weight)),
    )


def _warnings(learner: Learner) -> Iterator[str]:
    settings = learner.settings
    if learner.online and learner.online.diverged:
        yield (
            f"diverged: alpha {settings.alpha} is too large for these rows, and θ has stopped "
            "learning; configure a lower alpha or alpha=auto"
        )
    if settings.initial and learner.dataset.rows:
        try:
            initial_theta(settings, learner.theta, settings.targets, settings.intercept)
        except InputError as error:
            yield f"θ started from zero, because {error}"
