"""A dataset and a θ, as the fields that users read."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from thetastream.core import losses
from thetastream.core.cost import Cost
from thetastream.core.examples import Array
from thetastream.core.inference import Inference
from thetastream.core.quadratic import Quadratic
from thetastream.core.row_cost import NEGLIGIBLE_LOSS, RowCost
from thetastream.core.triangles import column_norms
from thetastream.errors import InputError
from thetastream.learning.dataset import Dataset
from thetastream.schemas.documents import Statistics, finite
from thetastream.tables.layout import Layout

_NAMES_SHOWN = 10


def describe_dataset(dataset: Dataset, theta: Array, J: Cost | None) -> dict[str, Any]:
    """The fields of a Snapshot that follow from the rows, one θ, and J if it is known."""
    fields: dict[str, Any] = {
        "rows": dataset.rows,
        "rejected": dataset.rejected,
        "features": dataset.features,
        "theta": by_target(dataset, theta) if dataset.rows else {},
        "J": None,
        "J_min": None,
        "warnings": [],
        "rejected_by_reason": dataset.reasons,
        **_describe_columns(dataset.layout),
    }
    for column, note in fields["left_out"].items():
        fields["warnings"].append(f'column "{column}" is left out: it holds {note}')
    if not dataset.rows:
        return fields
    unpenalised = isinstance(J, Quadratic) and not J.goal.l2
    intercept = J.goal.intercept if J else True
    plain = (
        J.squared if J and unpenalised else dataset.squared_cost(losses.Goal(intercept=intercept))
    )
    unsettled = plain.solution.constant | plain.solution.collinear
    fields["collinear"] = list(compress(fields["features"], unsettled))
    fields["warnings"] += _warnings(dataset, plain, J)
    if J:
        with np.errstate(all="ignore"):
            cost = J.cost(theta)
            fields.update(J=finite(cost), J_min=min(J.least, cost), J_covers=_coverage(dataset, J))
            if isinstance(J, Quadratic):
                fields["statistics"] = _statistics(dataset, theta, J)
        if J.goal.loss == losses.HUBER:
            fields["huber_delta"] = by_target(dataset, J.deltas)
    return fields


def _describe_columns(layout: Layout) -> dict[str, Any]:
    used = [column for column in layout.columns if column.kind == "number" or column.levels]
    return {
        "inputs": [column.name for column in used],
        "levels": {column.name: column.levels for column in used if column.levels},
        "merged": {column.name: column.merged for column in used if column.merged},
        "means": {column.name: column.mean for column in used if column.mean is not None},
        "left_out": {column.name: column.note for column in layout.columns if column.note},
    }


def by_target(dataset: Dataset, values: Array) -> dict[str, Any]:
    return dict(zip(dataset.targets, (values + 0.0).tolist(), strict=True))  # no −0


def inference(dataset: Dataset, theta: Array, J: Cost | None) -> Inference:
    """The theory behind standard errors and intervals. Raises InputError where it does not hold."""
    if not isinstance(J, Quadratic) or J.goal.l1 or J.goal.l2 or dataset.half_life:
        raise InputError("intervals need squared loss, with no penalty and no half_life")
    if not J.is_near_minimum(J.gap(theta), 1e-6):
        raise InputError("intervals need the least-squares θ: use mode=batch, or train")
    theory = Inference(J, dataset.covered)
    if theory.spare_rows < 1:
        raise InputError("intervals need more rows than parameters")
    return theory


def _statistics(dataset: Dataset, theta: Array, J: Quadratic) -> dict[str, Statistics]:
    rmse = column_norms(J.errors(theta))
    r2 = 1 - rmse**2 / J.variances[J.d :]
    statistics = [
        Statistics(r2=finite(a), rmse=finite(b))
        for a, b in zip(r2.tolist(), rmse.tolist(), strict=True)
    ]
    try:
        theory = inference(dataset, theta, J)
    except InputError:
        pass
    else:
        for each, sigma, errors in zip(
            statistics, theory.residual_std.tolist(), theory.standard_errors().tolist(), strict=True
        ):
            each.residual_std, each.standard_errors = sigma, list(map(finite, errors))
    return dict(zip(dataset.targets, statistics, strict=True))


def _coverage(dataset: Dataset, J: Cost) -> str:
    rows = len(J.examples) if isinstance(J, RowCost) else dataset.covered
    which = "all rows" if rows >= dataset.rows else f"the last {rows} rows"
    return which + (f", with a half-life of {dataset.half_life:g}" if dataset.half_life else "")


def _warnings(dataset: Dataset, plain: Quadratic, J: Cost | None) -> Iterator[str]:
    for chosen, remark in (
        (plain.solution.constant, "these features never vary, so the data gives them no slope"),
        (plain.solution.collinear, "the data cannot tell these features apart, so they share"),
    ):
        if names := list(compress(dataset.features, chosen)) if chosen.any() else []:
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            yield f"{remark}: {', '.join(names[:_NAMES_SHOWN])}{more}"
    if J and J.goal.loss == losses.LOGISTIC and J.least < NEGLIGIBLE_LOSS:
        yield "the features separate yes from no perfectly, so θ has no finite best; add l2"
