"""A dataset and a θ, as the fields that users read."""

import math
from typing import Any

import numpy as np

from thetastream.core.examples import Array
from thetastream.learning.dataset import Dataset
from thetastream.schemas.options import Objective


def describe_dataset(dataset: Dataset, theta: Array, objective: Objective) -> dict[str, Any]:
    """The fields of a Snapshot that follow from the rows and one θ."""
    fields: dict[str, Any] = {
        "rows": dataset.rows,
        "rejected": dataset.rejected,
        "features": dataset.features,
        "theta": {},
        "J": None,
        "J_min": None,
        "warnings": [],
    }
    if dataset.rows:
        J = dataset.cost(objective)
        with np.errstate(all="ignore"):
            cost = J.cost(theta)
        fields.update(theta=by_target(dataset, theta), J=finite(cost), J_min=min(J.least, cost))
    return fields


def by_target(dataset: Dataset, theta: Array) -> dict[str, list[float]]:
    return dict(zip(dataset.layout.targets, (theta + 0.0).tolist(), strict=True))  # no −0


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
