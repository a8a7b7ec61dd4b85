"""The factors of a formula. A class's name and fields say how it is written there."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar, NamedTuple

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.design.formula.plan import Plan
from thetastream.ingest.table import Mask, Places
from thetastream.schemas.limits import MAX_CATEGORICAL_LEVELS, MAX_DEGREE, MAX_RECENT_ROWS
from thetastream.schemas.values import seconds_in

BARE_NAME = r"[^\W\d][\w.]*"


@dataclass(frozen=True)
class Inputs:
    """What factors are made from, for n rows."""

    size: int
    columns: Mapping[str, Array]  # numbers, or the numbers of levels, with -1 for an unseen one
    clocks: Array  # local time, in seconds since 1970
    lags: Mapping[str, Array] = field(default_factory=dict)  # by id; NaN where none is known
    shares: Mapping[str, Array] = field(default_factory=dict)  # of each level, for an unseen one

    def only(self, rows: slice | Mask | Places) -> "Inputs":
        columns, lags = (
            {k: v[rows] for k, v in each.items()} for each in (self.columns, self.lags)
        )
        return Inputs(len(clocks := self.clocks[rows]), columns, clocks, lags, self.shares)

    def with_lags(self, lags: Sequence["Lag"], found: Array) -> "Inputs":
        """Given rows × lags."""
        ids = (lag.id for lag in lags)
        return replace(self, lags=dict(zip(ids, np.ascontiguousarray(found.T), strict=True)))


class Basis(NamedTuple):
    """For each row, k different parts and their values. Its other parts are 0."""

    parts: Places  # n × k, or 1 × k if all rows have the same
    values: Array  # n × k


@dataclass(frozen=True)
class Factor:
    functions: ClassVar[dict[str, type["Factor"]]] = {}
    function: ClassVar[str] = ""
    usage: ClassVar[str] = ""
    is_dense: ClassVar[bool] = True  # every row has all its parts
    is_always_shrunk: ClassVar[bool] = False
    needs_time: ClassVar[bool] = False

    def __init_subclass__(cls, usage: str = "") -> None:
        if usage:
            cls.usage, cls.function = usage, usage.partition("(")[0]
            Factor.functions[cls.function] = cls

    @cached_property
    def id(self) -> str:
        given = (v for f in fields(self) if f.compare and (v := getattr(self, f.name)) != f.default)
        return f"{self.function}({', '.join(getattr(each, 'id', str(each)) for each in given)})"

    @property
    def size(self) -> int:
        """Its parts are numbered below this."""
        return 1

    @property
    def degree(self) -> int:
        """The power of a column that it may grow as."""
        return sum(each.degree for each in self.arguments)

    @property
    def arguments(self) -> list["Factor"]:
        return [each for f in fields(self) if isinstance(each := getattr(self, f.name), Factor)]

    def walk(self) -> Iterator["Factor"]:
        """Itself, and all that it is made from in the same row."""
        yield self
        for each in self.arguments:
            yield from each.walk()

    def basis(self, inputs: Inputs, plan: Plan, is_shrunk: bool) -> Basis:
        raise NotImplementedError

    def width(self, plan: Plan) -> int:
        """How many parts its basis gives for a row, at most."""
        return self.size if self.is_dense else len(plan.knots.get(self.id, [0]))

    def stiffness(self, parts: Places, plan: Plan) -> Array:
        """Each part's share of its product's penalty."""
        return np.ones(len(parts))

    def label(self, part: int, plan: Plan, levels: Mapping[str, list[str]]) -> str:
        return self.id


class Scalar(Factor):
    """One number for each row."""

    domain: ClassVar[str] = ""  # what it needs of its argument, if some numbers have no value

    def values(self, inputs: Inputs) -> Array:
        raise NotImplementedError

    def basis(self, inputs: Inputs, plan: Plan, is_shrunk: bool) -> Basis:
        values = self.values(inputs)
        values = values - plan.centres.get(self.id, 0.0) if is_shrunk else values
        return Basis(np.zeros((1, 1), np.int64), values[:, None])


class Categorical(Factor):
    """An indicator for each value."""

    is_dense = False

    def codes(self, inputs: Inputs) -> Places:
        raise NotImplementedError

    def baseline(self, plan: Plan) -> int:
        """The part that needs no feature where a simpler term stands for it."""
        return 0

    def basis(self, inputs: Inputs, plan: Plan, is_shrunk: bool) -> Basis:
        return Basis(self.codes(inputs)[:, None], np.ones((inputs.size, 1)))


@dataclass(frozen=True)
class Column(Scalar):
    name: str
    degree = 1

    @cached_property
    def id(self) -> str:
        is_bare = re.fullmatch(BARE_NAME, self.name) and self.name != "auto"
        return self.name if is_bare else "`{}`".format(self.name.replace("`", "``"))

    def values(self, inputs: Inputs) -> Array:
        return inputs.columns[self.name]

    def label(self, part: int, plan: Plan, levels: Mapping[str, list[str]]) -> str:
        return self.name


@dataclass(frozen=True)
class LevelsOf(Categorical, usage="levels(x)"):
    column: Column
    is_bare: bool = field(default=False, compare=False)  # it was written as the column alone
    size = MAX_CATEGORICAL_LEVELS + 2
    degree = 0

    @cached_property
    def id(self) -> str:
        return self.column.id if self.is_bare else f"levels({self.column.id})"

    def walk(self) -> Iterator[Factor]:
        yield self

    def codes(self, inputs: Inputs) -> Places:
        return inputs.columns[self.column.name].astype(np.int64)

    def basis(self, inputs: Inputs, plan: Plan, is_shrunk: bool) -> Basis:
        """A level that has not been seen counts as the average of those that have."""
        known = super().basis(inputs, plan, is_shrunk)
        if known.parts.min(initial=0) >= 0:
            return known
        parts = np.arange(len(shares := inputs.shares[self.column.name]))[None]
        return Basis(parts, np.where(known.parts < 0, shares, known.parts == parts))

    def label(self, part: int, plan: Plan, levels: Mapping[str, list[str]]) -> str:
        return f"{self.column.name}={levels[self.column.name][part]}"


@dataclass(frozen=True)
class Log(Scalar, usage="log(x)"):
    of: Scalar
    domain = "a value above 0"

    def values(self, inputs: Inputs) -> Array:
        return np.log(np.where((x := self.of.values(inputs)) > 0, x, np.nan))


@dataclass(frozen=True)
class Sqrt(Scalar, usage="sqrt(x)"):
    of: Scalar
    domain = "a value of 0 or more"

    def values(self, inputs: Inputs) -> Array:
        return np.sqrt(np.where((x := self.of.values(inputs)) >= 0, x, np.nan))


@dataclass(frozen=True)
class Change(Scalar, usage="change(x, lag(x, 1))"):
    """The first less the second."""

    to: Scalar
    start: Scalar

    @property
    def degree(self) -> int:
        return max(self.to.degree, self.start.degree)

    def values(self, inputs: Inputs) -> Array:
        return self.to.values(inputs) - self.start.values(inputs)


@dataclass(frozen=True)
class Poly(Factor, usage="poly(x, 3)"):
    of: Scalar
    highest: int

    def __post_init__(self) -> None:
        if self.highest > MAX_DEGREE:
            raise ValueError(f"poly goes up to the power {MAX_DEGREE}; try curve")

    @property
    def size(self) -> int:
        return self.highest

    @property
    def degree(self) -> int:
        return self.highest * self.of.degree

    def basis(self, inputs: Inputs, plan: Plan, is_shrunk: bool) -> Basis:
        parts = np.arange(self.highest)[None]
        return Basis(parts, self.of.basis(inputs, plan, is_shrunk).values ** (parts + 1))

    def label(self, part: int, plan: Plan, levels: Mapping[str, list[str]]) -> str:
        return self.of.label(0, plan, levels) + f"^{part + 1}" * bool(part)


@dataclass(frozen=True)
class Lag(Scalar, usage="lag(y, 1) or lag(y, 24h)"):
    """A column's value that many rows, or that long, before. It has none in a gap."""

    column: Column
    back: int | str
    bridges_gaps: ClassVar[bool] = False
    is_age: ClassVar[bool] = False  # it gives how long before that was, in seconds

    def __post_init__(self) -> None:
        if isinstance(self.back, int) and self.back > MAX_RECENT_ROWS:
            raise ValueError(f"a lag reaches back at most {MAX_RECENT_ROWS:,} rows")

    @cached_property
    def seconds(self) -> float | None:
        return seconds_in(self.back) if isinstance(self.back, str) else None

    def walk(self) -> Iterator[Factor]:
        yield self

    def values(self, inputs: Inputs) -> Array:
        return inputs.lags[self.id]


class Last(Lag, usage="last(y, 1) or last(y, 24h)"):
    """A gap takes the value before it, and rows are counted back from the horizon."""

    bridges_gaps = True
