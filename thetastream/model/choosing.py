"""Learning under a formula, whose plan is made again at fixed row counts.

Until the last of those the model holds its rows' values. A new plan is a function of them alone,
and they are learned again under it, so the model stays a function of its log.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from thetastream.core.blocks import Blocks
from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.row_cost import RowCost
from thetastream.design.alignment import Aligned
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.plan import Plan
from thetastream.design.planning import next_plan, planning_counts
from thetastream.model.dataset import Dataset
from thetastream.model.learner import Learner
from thetastream.model.modes import Mode, mode_of
from thetastream.model.options import initial_or_zero
from thetastream.model.spooling import HELD_BYTES, spooled

_CHUNK_ROWS = 128  # a held chunk that has so many is never stored again


def learn_by_formula(
    learner: Learner, rows: Aligned, plans: Mapping[int, Callable[[], Plan]]
) -> Learner:
    """`plans` has any that are being made ahead, by their row counts."""
    design, values = _design(learner).read(rows)
    learner, mode, start = learner.redesigned(design), mode_of(learner.settings), design.seen.rows
    counts = [count for count in planning_counts(design) if count > start]
    reached = [count for count in counts if count <= start + len(values)]
    # With no θ to score the rows by, only the last plan matters.
    is_idle = mode.waits_for_train and not learner.theta.any() and values.served is None
    for count in reached[-1:] if is_idle else reached:
        piece, values, start = values[: count - start], values[count - start :], count
        learner = _holding(learner if is_idle else _learn(learner, piece, mode), piece)
        learner = _replanned(learner, plans.get(count), is_behind=is_idle)
    learner = _learn(learner, values, mode)
    return replace(learner, held=[]) if reached == counts else _holding(learner, values)


def _design(learner: Learner) -> FormulaDesign:
    assert isinstance(learner.design, FormulaDesign)
    return learner.design


def _pieces(values: Examples, design: FormulaDesign) -> Iterator[Examples]:
    size = design.layout.rows_at_once
    return (values[start : start + size] for start in range(0, len(values), size))


def _learn(learner: Learner, values: Examples, mode: Mode) -> Learner:
    for piece in _pieces(values, _design(learner)):
        design, examples = _design(learner).expanded(piece)
        wider = FeatureMap.widening(len(learner.design.features), len(design.features))
        after = learner.redesigned(design, wider)
        learner = mode.learn(learner, after, [examples]) if len(examples) else after
    return learner


def _holding(learner: Learner, values: Examples) -> Learner:
    if not len(values):
        return learner
    held, copy = list(learner.held), replace(values[np.arange(len(values))], served=None)
    if held and len(held[-1]) < _CHUNK_ROWS:
        copy = Examples.join([held.pop(), copy])
    return replace(learner, held=[*held, copy])


def _replanned(learner: Learner, made: Callable[[], Plan] | None, is_behind: bool) -> Learner:
    """One that `is_behind` has not learned all that it holds."""
    old, settings, mode = _design(learner), learner.settings, mode_of(learner.settings)
    values = Examples.join(learner.held)
    values = replace(values, Y=np.ascontiguousarray(values.Y))
    plan = made() if made else next_plan(old, values, learner.objective.loss)
    if plan == old.layout.plan and not is_behind:
        return learner
    design, was = old.planned(plan), learner.dataset
    fresh = Learner.on(Dataset.empty(design, was.aging, was.window_size), settings)
    is_tuned = design.layout.is_shrunk or old.layout.is_shrunk or bool(plan.chosen)
    retraces = mode.steps_by_row and not (is_tuned and settings.alpha == "auto")
    fresh = fresh.serving(initial_or_zero(settings, fresh.theta))
    fresh = _learn(fresh, values, mode if retraces else Mode())
    counts = {"departed": was.departed, "refused": was.refused, "traffic": was.traffic}
    dataset = replace(fresh.dataset, **counts)  # type: ignore[arg-type]
    after = replace(learner, dataset=dataset, findings=None, earlier=None).serving(
        fresh.theta, fresh.thresholds
    )
    if retraces or not dataset.rows:
        return replace(after, descent=fresh.descent)
    if not (mode.steps_by_row or mode.waits_for_train):
        return mode.resumed(after, after.theta)
    if mode.waits_for_train and not (is_tuned and learner.theta.any()):
        return after.serving(after.design.map_from(old).theta(learner.theta), learner.thresholds)
    return after.serving(*_minimum(after, values))


def _minimum(learner: Learner, values: Examples) -> tuple[Array, Array | None]:
    """Where a descent goes on from, since its θ was for other features."""
    dataset, objective = learner.dataset, learner.objective
    if objective.loss.is_quadratic:
        J = dataset.squared_cost(objective)
        return J.minimum if J else learner.theta, None

    def examples() -> Iterator[Examples]:
        design = _design(learner).rewound()
        for piece in _pieces(values, design):
            design, some = design.expanded(piece, grows=False)
            yield from [some] * bool(len(some))

    window = dataset.window_rows()
    rows = Blocks.of(window) if window else spooled(examples(), dataset.aging, HELD_BYTES)
    assert rows
    cost = RowCost.of(rows, objective, shrinkage=dataset.design.shrinkage)
    return cost.minimum, cost.thresholds if objective.loss.has_threshold else None
