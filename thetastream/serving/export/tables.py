"""A formula's products as tables of weights, over parts that are simple to work out."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.formula import calendar, domains
from thetastream.design.formula.curves import Curve
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.factors import (
    Change,
    Column,
    Factor,
    Inputs,
    Lag,
    Last,
    LevelsOf,
    Log,
    Poly,
    Scalar,
    Sqrt,
)
from thetastream.design.formula.history import Age, Freshness
from thetastream.design.formula.plan import Plan
from thetastream.design.formula.products import Product
from thetastream.design.levels import Levels
from thetastream.design.terms import Number
from thetastream.errors import InputError
from thetastream.schemas.design import MISSING_LEVEL
from thetastream.schemas.limits import MAX_MAGNITUDE
from thetastream.schemas.values import seconds_in
from thetastream.serving.export import document as doc

Table = dict[doc.Cell, Array]  # a weight for each target

_SEASONS = calendar.Hour, calendar.Weekday, calendar.Weekend, calendar.Month, calendar.Yearly
_COMPUTED = Log, Sqrt, Change, calendar.Trend
_EARLIER = Lag, Last, Age, Freshness
_KNOWN = {Column, LevelsOf, Poly, Curve, *_EARLIER, *_SEASONS, *_COMPUTED}  # and no subclass


def tabulated(
    design: FormulaDesign, theta: dict[str, list[float]], **shared: Any
) -> doc.TermsFormula:
    """`shared` are the fields that every format has."""
    layout, spec = design.layout, design.spec
    if unknown := [each.id for each in layout.factors if type(each) not in _KNOWN]:
        raise InputError(
            f"{', '.join(unknown)} cannot be exported; configure terms without "
            f"{'it' if len(unknown) == 1 else 'them'}"
        )
    slopes = np.array(list(theta.values())).T[1:]
    is_dated = any(each.needs_time for each in layout.factors)
    return doc.TermsFormula(
        **shared,
        intercept={target: own[0] for target, own in theta.items()},
        columns=[_input(t, design) for t in design.terms if isinstance(t, Number | Levels)],
        time=doc.Clock(columns=spec.time, timezone=spec.timezone) if is_dated else None,
        horizon=spec.horizon,
        terms=[_term(each, design, slopes, list(theta)) for each in layout.products],
    )


def _input(term: Number | Levels, design: FormulaDesign) -> doc.NumberInput | doc.TextInput:
    if isinstance(term, Levels):
        return doc.TextInput(
            name=term.column,
            missing=MISSING_LEVEL if term.fills else None,
            levels=term.levels,
            by_value=term.levels[: term.by_value],
        )
    is_auto = design.spec.uses and not design.spec.uses.formula
    degree = domains.AUTO_DEGREE if is_auto else design.layout.degrees.get(term.column) or 1
    gap = term.mean if term.fills else None
    return doc.NumberInput(name=term.column, missing=gap, limit=MAX_MAGNITUDE ** (1 / degree))


def _term(product: Product, design: FormulaDesign, slopes: Array, targets: list[str]) -> doc.Term:
    (parts, places), plan = design.layout.groups[product.id], design.layout.plan
    cells = map(tuple, np.transpose(product.digits(parts)).tolist())
    table: Table = dict(zip(cells, slopes[places], strict=True))
    for axis, factor in enumerate(product.factors):
        if isinstance(factor, Curve):
            table = _along(axis, table, _at_knots(factor, plan))
        elif isinstance(factor, LevelsOf):
            levels = design.terms[design.columns.index(factor.column.name)]
            assert isinstance(levels, Levels)
            table = _along(axis, table, np.c_[np.eye(len(levels.levels)), levels.unseen])
    kept = sorted(cell for cell, weights in table.items() if weights.any())
    return doc.Term(
        name=product.id,
        factors=[_axis(each, plan, product.is_shrunk) for each in product.factors],
        cells=kept,
        weights={y: [table[cell][j] for cell in kept] for j, y in enumerate(targets)},
    )


def _along(axis: int, table: Table, amounts: Array) -> Table:
    """In other parts of one factor. `amounts` is old parts × new ones."""
    changed: Table = defaultdict(lambda: np.zeros(1))
    for cell, weights in table.items():
        for part in np.flatnonzero(own := amounts[cell[axis]]).tolist():
            new = (*cell[:axis], part, *cell[axis + 1 :])
            changed[new] = changed[new] + own[part] * weights
    return changed


def _at_knots(curve: Curve, plan: Plan) -> Array:
    """For each of its parts, the value at each knot, and the slope beyond each end."""
    knots = _knots(curve, plan)
    reach = np.ptp(knots) or abs(knots[0]) or 1.0
    x = np.r_[knots, knots[0] - reach, knots[-1] + reach]
    probe = replace(curve, of=_Probe(curve.of))
    basis = probe.basis(Inputs(len(x), {"": x}, np.zeros(len(x))), plan, is_shrunk=True)
    values = np.zeros((len(x), curve.size))
    np.add.at(values, (np.arange(len(x))[:, None], basis.parts), basis.values)
    values[-2:] = (values[-2:] - values[[0, -3]]) / reach
    return values.T


def _knots(curve: Curve, plan: Plan) -> list[float]:
    return plan.knots.get(curve.id) or [0.0]


@dataclass(frozen=True)
class _Probe(Scalar):
    """It goes by the name of a curve's argument, and takes the values that it is given."""

    argument: Scalar

    @property
    def id(self) -> str:
        return self.argument.id

    def values(self, inputs: Inputs) -> Array:
        return inputs.columns[""]


def _axis(factor: Factor, plan: Plan, is_shrunk: bool) -> doc.Axis:
    if isinstance(factor, Curve):
        return doc.Points(of=_value(factor.of), knots=_knots(factor, plan))
    if isinstance(factor, LevelsOf):
        return doc.Level(column=factor.column.name)
    if isinstance(factor, _SEASONS):
        return doc.Season(kind=factor.function)
    number = factor.of if isinstance(factor, Poly) else factor
    centre = plan.centres.get(number.id, 0.0) if is_shrunk else 0.0
    return doc.Powers(of=_value(number), centre=centre)


def _value(factor: Factor) -> doc.Value:
    if isinstance(factor, Column):
        return doc.Read(name=factor.name)
    if isinstance(factor, Freshness):
        return doc.Fresh(of=_earlier(Age(factor.column)), within=seconds_in(factor.within))
    if isinstance(factor, Lag):
        return _earlier(factor)
    return doc.Computed(kind=factor.function, of=list(map(_value, factor.arguments)))


def _earlier(lag: Lag) -> doc.Earlier:
    return doc.Earlier(kind=lag.function, name=lag.id, column=lag.column.name, back=lag.back)
