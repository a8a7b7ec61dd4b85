"""The values over which an effect is drawn, and a factor's parts at each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.formula.calendar import Calendar, Trend, Yearly
from thetastream.design.formula.design import FormulaDesign
from thetastream.design.formula.factors import Change, Column, Factor, Inputs, Lag, LevelsOf, Scalar
from thetastream.design.formula.plan import Plan
from thetastream.design.times.clocks import DAY
from thetastream.pictures.scene import Scene
from thetastream.schemas.documents import Snapshot

_POINTS = 200
_TAIL = 0.02
_TREND_STARTS = 2020


class Scale(NamedTuple):
    name: str
    points: Array
    labels: Sequence[str] = ()  # of each point, if they are levels

    @classmethod
    def of_levels(cls, name: str, labels: Sequence[str]) -> "Scale":
        return cls(name, np.arange(len(labels), dtype=float), labels)


def variable_of(factor: Factor) -> Factor:
    """What it is a function of: `x`, for `curve(log(x))`."""
    inner = getattr(factor, "of", None)
    return variable_of(inner) if inner else factor


class Scales:
    def __init__(self, model: Snapshot, scene: Scene) -> None:
        formula = model.design.get("formula")
        self._plan, self._levels = Plan.of(formula["plan"]) if formula else Plan(), model.levels
        self._seen = _numbers_in(scene)

    def of(self, factors: Sequence[Factor]) -> dict[str, Scale]:
        """By the id of each variable; or none at all, if one's range is not known."""
        variables = {each.id: each for each in map(variable_of, factors)}
        scales = {name: own for name, each in variables.items() if (own := self._of(each, factors))}
        return scales if len(scales) == len(variables) else {}

    def basis(self, factor: Factor, scale: Scale, is_shrunk: bool) -> Array:
        """Points × parts."""
        size = len(scale.points)
        if scale.labels:
            return np.eye(size)
        points = scale.points - _TREND_STARTS * isinstance(variable_of(factor), Trend)
        inputs = Inputs(size, {"": points}, points * DAY)
        with np.errstate(all="ignore"):
            own = factor if isinstance(factor, Yearly) else _reading_the_scale(factor)
            parts, values = own.basis(inputs, self._plan, is_shrunk)
        dense = np.zeros((size, factor.size))
        dense[np.arange(size)[:, None], parts] = values
        return dense

    def _of(self, variable: Factor, factors: Sequence[Factor]) -> Scale | None:
        if isinstance(variable, Calendar):
            return Scale.of_levels(variable.id, variable.names)
        if isinstance(variable, LevelsOf):
            return Scale.of_levels(variable.column.name, self._levels[variable.column.name])
        if isinstance(variable, Yearly):
            return Scale("day of the year", np.linspace(0, 365, _POINTS))
        seen = self._seen.get(variable.id, np.empty(0))
        seen = seen[np.isfinite(seen)]
        if isinstance(variable, Trend):
            first = variable.values(Inputs(1, {}, np.array([self._plan.origin])))
            return _spanning("year", _TREND_STARTS + np.append(first, seen))
        # A series' sample is recent, and a curve's knots span more.
        curves = (each for each in factors if getattr(each, "of", None) == variable)
        known = np.concatenate([seen, *(self._plan.knots.get(each.id, []) for each in curves)])
        name = _name_of(variable)
        return _spanning(name, _without_wild(known)) or _spanning(name, known)


def _name_of(number: Factor) -> str:
    if isinstance(number, Change) and not isinstance(number.start, Change):
        return f"{_name_of(number.to)} − {_name_of(number.start)}"
    if isinstance(number, Lag) and number.is_age:
        return f"{number.id}, in seconds"
    return number.name if isinstance(number, Column) else number.id


def _spanning(name: str, values: Array) -> Scale | None:
    has_range = len(values) and values.min() < values.max()
    return Scale(name, np.linspace(values.min(), values.max(), _POINTS)) if has_range else None


def _without_wild(values: Array) -> Array:
    """They would squeeze the others."""
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL]) if len(values) else (0, 0)
    return values[(2 * low - high <= values) & (values <= 2 * high - low)]


@dataclass(frozen=True)
class _StandIn(Scalar):
    """It has a variable's id, by which knots and centres are found, and the scale's values."""

    name: str

    @property
    def id(self) -> str:
        return self.name

    def values(self, inputs: Inputs) -> Array:
        return inputs.columns[""]


def _reading_the_scale(factor: Factor) -> Factor:
    inner = getattr(factor, "of", None)
    changes = {"of": _reading_the_scale(inner)} if inner else {}
    return replace(factor, **changes) if inner else _StandIn(factor.id)


def _numbers_in(scene: Scene) -> dict[str, Array]:
    """The sampled values of each number, by its id."""
    design = scene.dataset.design
    if not isinstance(design, FormulaDesign):
        return {Column(name).id: x for name, x in zip(design.names, scene.sample.X.T, strict=True)}
    inputs, factors = scene.sampler.inputs(design), design.layout.factors
    return {each.id: each.values(inputs) for each in factors if inputs and isinstance(each, Scalar)}
