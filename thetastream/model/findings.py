"""What only a solve can tell. A wide model whose θ needs none pays for one now and then."""

from dataclasses import replace
from itertools import compress

from thetastream.core.objective import Objective
from thetastream.core.outline import Outline
from thetastream.model.dataset import Dataset
from thetastream.model.learner import Learner
from thetastream.model.modes import mode_of
from thetastream.model.stored.format2 import Findings

_SQUARED_FEATURES_A_ROW = 10_000  # a solve costs d³, so that each row's share of it grows as d


def findings_of(dataset: Dataset, objective: Objective, least: float | None) -> Findings:
    """Which features have a slope of their own is judged without the penalties."""
    plain = dataset.squared_cost(
        Objective(intercept=objective.intercept, l1=objective.l1 * (not objective.l2))
    )
    masks = (plain.solution.constant, plain.solution.collinear) if plain else ((), ())
    constant, collinear = ([*compress(range(len(mask)), mask)] for mask in masks)
    return Findings(dataset.learned, least, constant, collinear)


def with_findings(learner: Learner, afresh: bool) -> Learner:
    """They lag by no more rows than came before them."""
    dataset, last, mode = learner.dataset, learner.findings, mode_of(learner.settings)
    if not (mode.steps_by_row or mode.waits_for_train) or not isinstance(dataset.outline, Outline):
        return replace(learner, findings=None) if last else learner
    most = len(dataset.design.features) ** 2 // _SQUARED_FEATURES_A_ROW
    if last and not afresh and 0 <= dataset.learned - last.rows < min(last.rows, most):
        return learner
    J = mode.cost(learner)
    return replace(
        learner, findings=findings_of(dataset, learner.objective, J.least if J else None)
    )
