"""A model, as the document that users read."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from thetastream.core import scores
from thetastream.core.aging import Clock
from thetastream.core.cost import Cost
from thetastream.core.examples import Array
from thetastream.core.inference import Inference, Margins
from thetastream.core.outline import Outline
from thetastream.core.quadratic import Quadratic
from thetastream.core.recent_errors import RecentErrors
from thetastream.core.row_cost import RowCost
from thetastream.core.triangles import column_norms
from thetastream.design.design import Design
from thetastream.design.levels import Levels
from thetastream.design.terms import LeftOut, Number
from thetastream.errors import InputError
from thetastream.model.dataset import Dataset
from thetastream.model.effects import effects_of
from thetastream.model.findings import findings_of
from thetastream.model.learner import Learner
from thetastream.model.modes import mode_of
from thetastream.model.options import objective_of
from thetastream.model.state import Model
from thetastream.model.stored.format2 import Findings
from thetastream.model.tally import Tally
from thetastream.model.training import Found
from thetastream.model.warnings import warnings_of
from thetastream.schemas.design import continued
from thetastream.schemas.documents import (
    Drift,
    Learning,
    Metrics,
    Reply,
    Saved,
    Snapshot,
    Statistics,
    finite,
)
from thetastream.serving.predictor import Predictor

_BACK_TO_NORMAL = 1.25  # times the error before a drift
_WHAT_PREDICTS = ("features", "theta", "inputs", "levels", "means", "positive", "terms", "effects")


def describe(model: Model, found: Found | None = None) -> Snapshot:
    """With its latest θ, or with the one that a run found."""
    learner, dataset = model.latest, model.latest.dataset
    lagging = None if found else _lagging(learner)
    has_cost = dataset.rows and not lagging
    theta, J = found or (learner.theta, mode_of(model.settings).cost(learner) if has_cost else None)
    design, objective = dataset.design, J.objective if J else learner.objective
    with np.errstate(all="ignore"):
        cost, statistics = _fit(learner, theta, J)
    findings = lagging or findings_of(dataset, objective, min(J.least, cost) if J else None)
    warnings = list(warnings_of(model, findings, J, is_latest=not found))
    thresholds = J.thresholds if J else learner.thresholds
    numbers, texts = [t for t in design.terms if isinstance(t, Number)], levels_of(design)
    refused, metrics = Tally.sum([dataset.refused, model.labels.unmatched]), _metrics(model)
    snapshot = Snapshot(
        model=model.name,
        version=model.version,
        last_id=model.last_id,
        rows=dataset.learned,
        rejected=refused.count,
        lost=model.lost,
        skipped=model.skipped,
        features=design.names,
        theta=by_target(dataset, theta) if dataset.rows else {},
        J=finite(cost),
        J_min=findings.least,
        J_covers=_coverage(dataset, J, is_exact=bool(J or statistics)),
        solved_as_of=lagging.rows if lagging else None,
        huber_delta=by_target(dataset, thresholds)
        if objective.loss.has_threshold and dataset.rows
        else None,
        statistics=statistics,
        collinear=[design.names[j] for j in sorted(findings.constant + findings.collinear)],
        terms=design.formula,
        effects=effects_of(dataset, theta),
        inputs=design.inputs,
        levels={term.column: term.levels for term in texts},
        merged={term.column: term.merged for term in texts if term.merged},
        means={term.column: mean for term in numbers if (mean := term.mean) is not None},
        positive={y: c.yes or "1" for y, c in zip(dataset.targets, design.classes, strict=False)},
        left_out={term.column: term.holds for term in design.terms if type(term) is LeftOut},
        filled={
            t.column: n
            for t in design.terms
            if t.fills and (n := dataset.traffic.gaps.get(t.column))
        },
        rejected_by_reason=refused.reasons,
        drift=_drift(learner, metrics),
        metrics=metrics,
        settings=model.settings,
        warnings=[text for _, text in warnings],
        warning_codes=[code for code, _ in warnings],
        design={"terms": [], "features": []},
    )
    snapshot.design = dataset.published_design.document  # to validate it would cost d again
    return snapshot


def as_served(model: Model) -> Snapshot:
    """With any pinned θ in the place of the latest."""
    latest = describe(model)
    if not model.history.pinned:
        return latest
    pinned = model.history.pinned.model
    learning = Learning(features=latest.features, theta=latest.theta, J=latest.J)
    about = {
        "pinned": pinned.version,
        "learning": learning,
        "J": _cost_now(pinned, model),
        "statistics": {},
        "design": continued(pinned.design, latest.design),
    }
    return latest.model_copy(
        update={name: getattr(pinned, name) for name in _WHAT_PREDICTS} | about
    )


def with_version_kept(model: Model, reply: Reply) -> Model:
    """Its latest θ goes into the history, with its intervals if it has any."""
    status = reply.status if reply.method else None
    saved = Saved(**vars(describe(model)), name=reply.name, method=reply.method, status=status)
    try:
        margins = margins_of(saved, model.latest)
    except InputError:
        margins = None
    return replace(model, history=model.history.keeping(saved, margins))


def _drift(learner: Learner, metrics: Metrics) -> Drift | None:
    if not learner.drifts:
        return None
    drift = learner.drifts[-1]
    has_passed = (metrics.recent_rmse or math.inf) < _BACK_TO_NORMAL * (drift.rmse_before or 0)
    is_old = learner.dataset.learned > drift.row + scores.RECENT_ROWS
    return None if has_passed and is_old else drift


def _cost_now(pinned: Snapshot, model: Model) -> float | None:
    """J of the pinned θ, if the model still has all its features."""
    learner = model.latest
    if pinned.terms is not None and learner.design.formula is None:
        return None
    J = mode_of(model.settings).cost(learner) if learner.dataset.rows else None
    change = learner.design.map_from(Design.of(pinned.design, learner.design.spec))
    if not J or len(set(change.copies) - {-1}) < len(pinned.features):
        return None
    return finite(J.cost(change.theta(np.array(list(pinned.theta.values())))))


def levels_of(design: Design) -> list[Levels]:
    return [term for term in design.terms if isinstance(term, Levels) and term.levels]


def by_target(dataset: Dataset, values: Array) -> dict[str, Any]:
    return dict(zip(dataset.targets, (values + 0.0).tolist(), strict=True))  # no −0


def inference(dataset: Dataset, theta: Array, J: Cost | None) -> Inference:
    """The theory behind standard errors and intervals. Raises InputError where it does not hold."""
    if not isinstance(J, Quadratic) or J.objective.l1 or J.objective.l2 or dataset.aging.half_life:
        raise InputError("intervals need squared loss, with no penalty and no half_life")
    if theta is not J.minimum and not J.is_near_minimum(J.gap(theta), 1e-6):
        raise InputError("intervals need the least-squares θ: use mode=batch, or train")
    theory = Inference(J, dataset.covered)
    if theory.spare_rows < 1:
        raise InputError("intervals need more rows than parameters")
    return theory


def margins_of(model: Snapshot, learner: Learner) -> Margins | RecentErrors:
    if learner.errors:
        return learner.errors
    objective, dataset = objective_of(model.settings), learner.dataset
    J = dataset.squared_cost(objective) if objective.loss.is_quadratic else None
    return inference(dataset, Predictor(model).theta, J).margins()


def _lagging(learner: Learner) -> Findings | None:
    findings = learner.findings
    return findings if findings and findings.rows != learner.dataset.learned else None


def _fit(learner: Learner, theta: Array, J: Cost | None) -> tuple[float, dict[str, Statistics]]:
    """J of this θ, and its statistics."""
    dataset, objective, d = learner.dataset, learner.objective, theta.shape[1] - 1
    if isinstance(J, Quadratic):
        rmse, variances = column_norms(J.errors(theta)), J.variances[d:]
        return J.cost(theta), _statistics(dataset, rmse, variances, theta, J)
    if J:
        return J.cost(theta), {}
    if objective.loss.is_quadratic and isinstance(outline := dataset.outline, Outline):
        rmse = outline.rmse(theta)
        variances = outline.variances[d:] + outline.mean[d:] ** 2 * (not objective.intercept)
        cost = float(rmse @ rmse) / 2 + objective.penalty(theta[:, 1:])
        cost += dataset.design.shrinkage.penalty(theta[:, 1:]) / outline.weight
        return cost, _statistics(dataset, rmse, variances, theta, None)
    return learner.scores.means_of_terms(recent=True)[scores.LOSS], {}


def _statistics(
    dataset: Dataset, rmse: Array, variances: Array, theta: Array, J: Cost | None
) -> dict[str, Statistics]:
    r2 = 1 - rmse**2 / variances
    sigmas: list[Any] = [None] * len(rmse)
    errors = sigmas
    with suppress(InputError):
        theory = inference(dataset, theta, None if dataset.design.is_shrunk else J)
        sigmas = theory.residual_std.tolist()
        errors = [list(map(finite, each)) for each in theory.standard_errors().tolist()]
    return {
        target: Statistics(
            r2=finite(r2[j]),
            rmse=finite(rmse[j]),
            residual_std=sigmas[j],
            standard_errors=errors[j],
        )
        for j, target in enumerate(dataset.targets)
    }


def _coverage(dataset: Dataset, J: Cost | None, is_exact: bool) -> str:
    if dataset.rows and not is_exact:
        return (
            f"about the last {scores.RECENT_ROWS} rows, each just before it was learned, "
            "without penalties"
        )
    rows = len(J.rows) if isinstance(J, RowCost) else dataset.covered
    aging, which = (
        dataset.aging,
        "all rows" if rows >= dataset.rows + dataset.departed else f"the last {rows} rows",
    )
    if which == "all rows" and (lacking := dataset.design.passed_over):
        which += f" but {lacking} with a lag lacking"
    if isinstance(aging, Clock) and aging.window:
        return f"the {rows} rows of the last {aging.duration}"
    if not (aging.half_life and is_exact):
        return which
    half_life = aging.duration if isinstance(aging, Clock) else f"{aging.half_life:g}"
    return f"{which}, with a half-life of {half_life}"


def _metrics(model: Model) -> Metrics:
    labels, absolute, squared = model.labels.errors
    figures = {"served_": (absolute / labels, squared / labels)} if labels else {}
    for when, recent in (("", False), ("recent_", True)):
        means = model.latest.scores.means_of_terms(recent)
        figures[when] = means[scores.ABSOLUTE], means[scores.SQUARED]
        figures[f"{when}baseline_"] = (
            means[scores.BASELINE_ABSOLUTE],
            means[scores.BASELINE_SQUARED],
        )
    errors = model.latest.errors
    hits = {"coverage": errors.hits, "recent_coverage": errors.recent_hits} if errors else {}
    return Metrics(
        labels=labels,
        **{name: inside / rows for name, (inside, rows) in hits.items() if rows},
        **{f"{whose}mae": finite(absolute) for whose, (absolute, _) in figures.items()},
        **{f"{whose}rmse": finite(math.sqrt(squared)) for whose, (_, squared) in figures.items()},
    )
