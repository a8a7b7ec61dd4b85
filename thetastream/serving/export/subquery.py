"""Terms as SQL. Inner queries read each column once, and the outer one weighs what they give."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from thetastream.errors import InputError
from thetastream.serving.export import document as doc
from thetastream.serving.export.cells import Reader
from thetastream.serving.export.words import as_number, case, lookup, numeral, total

Table = dict[doc.Cell, float]

_ZERO = numeral(0.0)
_FUNCTIONS = {
    "log": "CASE WHEN {0} > 0 THEN ln({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
    "change": "{0} - {1}",
}


def sum_of_terms(formula: doc.TermsFormula, target: str) -> str:
    if beyond := [term.name for term in formula.terms if not all(map(_fits, term.factors))]:
        raise InputError(
            f"SQL cannot express {', '.join(beyond)}: it has no calendar terms or lags; "
            "export JSON instead"
        )
    values, parts = _Values(formula), [as_number(numeral(formula.intercept[target]))]
    for term in formula.terms:
        axes = [(each, values.of_factor(each)) for each in term.factors]
        parts.append(_weighed(dict(zip(term.cells, term.weights[target], strict=True)), axes))
    parts += (f"0 * {alias}" for alias in values.depths)  # a NULL counts, though it has no weight
    return f"(SELECT {total(parts)}{values.source})"


def _fits(each: doc.Axis | doc.Value) -> bool:
    if isinstance(each, doc.Powers | doc.Points):
        return _fits(each.of)
    if isinstance(each, doc.Computed):
        return each.kind in _FUNCTIONS and all(map(_fits, each.of))
    return isinstance(each, doc.Read | doc.Level)


class _Values:
    """Each is given an alias, in a query around those of the values that it is made from."""

    def __init__(self, formula: doc.TermsFormula) -> None:
        self.depths: dict[str, int] = {}  # by alias
        self._aliases: dict[str, str] = {}  # by expression
        reader = Reader(formula.missing_words, formula.missing_numbers)
        self._columns = {each.name: self._alias(_read(each, reader), 0) for each in formula.columns}

    @property
    def source(self) -> str:
        """LIMIT stops an engine from merging the queries, and so reading a column at every use."""
        source = ""
        for depth in sorted(set(self.depths.values())):
            own = [f"{sql} AS {a}" for sql, a in self._aliases.items() if self.depths[a] == depth]
            listed = ",\n  ".join(["*"] * bool(depth) + own)
            source = f"\nFROM (SELECT {listed}{source} LIMIT 1) AS _layer{depth}"
        return source

    def of_factor(self, factor: doc.Axis) -> str:
        assert not isinstance(factor, doc.Season)
        return (
            self._columns[factor.column] if isinstance(factor, doc.Level) else self._of(factor.of)
        )

    def _of(self, value: doc.Value) -> str:
        if isinstance(value, doc.Read):
            return self._columns[value.name]
        assert isinstance(value, doc.Computed)
        arguments = list(map(self._of, value.of))
        depth = 1 + max(self.depths[each] for each in arguments)
        return self._alias(_FUNCTIONS[value.kind].format(*arguments), depth)

    def _alias(self, sql: str, depth: int) -> str:
        """No column of a model starts with "_", so none is hidden."""
        alias = self._aliases.setdefault(sql, f"_{len(self._aliases) + 1}")
        self.depths[alias] = depth
        return alias


def _read(column: doc.NumberInput | doc.TextInput, reader: Reader) -> str:
    """The number, or the level's part."""
    if isinstance(column, doc.NumberInput):
        return reader.number(column.name, column.missing, column.limit)
    parts = {level: str(part) for part, level in enumerate(column.levels)}
    return reader.level(column.name, parts, str(len(parts)), column.missing, column.by_value)


def _weighed(table: Table, axes: list[tuple[doc.Axis, str]]) -> str:
    """Given each factor that is left, with the alias of its value."""
    if not (table and axes):
        return numeral(table.get((), 0.0))
    (factor, x), *rest = axes
    slices: dict[int, Table] = defaultdict(dict)
    for cell, weight in table.items():
        slices[cell[0]][cell[1:]] = weight
    if isinstance(factor, doc.Level):
        return lookup(x, {str(part): _weighed(each, rest) for part, each in slices.items()}, _ZERO)
    if isinstance(factor, doc.Powers):
        x = _less(x, factor.centre)
        powers = (_weighed(each, rest) + f" * {x}" * (part + 1) for part, each in slices.items())
        return f"({' + '.join(powers)})"
    assert isinstance(factor, doc.Points)
    *lines, last = (
        f"{_weighed(start, rest)} + {_weighed(slope, rest)} * {_less(x, knot)}"
        for knot, start, slope in _pieces(factor.knots, slices)
    )
    ends = (f"{x} < {numeral(knot)}" for knot in factor.knots)
    return case(list(zip(ends, lines, strict=True)), last)


def _pieces(knots: list[float], at: dict[int, Table]) -> Iterator[tuple[float, Table, Table]]:
    """From left to right, each straight piece's knot, its weights there, and their slopes."""
    yield knots[0], at[0], {cell: -weight for cell, weight in at[len(knots)].items()}
    for j, (left, right) in enumerate(pairwise(knots)):
        rises = {c: at[j + 1].get(c, 0.0) - at[j].get(c, 0.0) for c in at[j] | at[j + 1]}
        yield left, at[j], {cell: rise / (right - left) for cell, rise in rises.items()}
    yield knots[-1], at[len(knots) - 1], at[len(knots) + 1]


def _less(x: str, amount: float) -> str:
    return f"({x} - {numeral(amount)})" if amount else x
